package core_test

import (
	"cmp"
	"slices"
	"testing"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// checkRoom fails unless all that a pod was just given is its alone, by arithmetic of its own.
func (l *ledger) checkRoom(t testing.TB, pod *model.Pod) {
	t.Helper()
	node := l.nodes[pod.Node]
	holders := append(l.holders(node), l.nominees(node, pod.Spec)...)
	if limit, ok := node.Allocatable.Get(model.Pods); ok && int64(len(holders)) > limit {
		t.Fatalf("%s makes %d pods on %s, which takes %d", pod.Key, len(holders), node.Name, limit)
	}
	for _, r := range pod.Spec.Requests {
		free, _ := node.Allocatable.Get(r.Name)
		if ratio, ok := l.settings.Overcommit.Get(r.Name); ok {
			free = free * ratio / 1000
		}
		for _, other := range holders {
			amount, _ := other.Spec.Requests.Get(r.Name)
			free -= amount
		}
		if r.Amount > 0 && free < 0 {
			t.Fatalf("%s over-assigns %s on %s by %d", pod.Key, r.Name, node.Name, -free)
		}
	}
	for _, other := range holders {
		if other != pod && (pod.Spec.Exclusive && !other.Spec.BelongsToNode() || other.Spec.Exclusive && !pod.Spec.BelongsToNode()) {
			t.Fatalf("%s and %s share %s, though one is exclusive", pod.Key, other.Key, node.Name)
		}
		for _, port := range pod.Ports() {
			if port.Port == 0 || other != pod && slices.ContainsFunc(other.Ports(), port.Conflicts) {
				t.Fatalf("%s and %s both hold %s on %s", pod.Key, other.Key, port, node.Name)
			}
		}
	}
	checkGrants(t, pod, node, holders)
	l.checkVolumes(t, pod, node, holders)
}

// nominees returns the pods whose room on a node is kept from one with this spec, as if they were there.
func (l *ledger) nominees(node *model.Node, from *model.PodSpec) (pods []*model.Pod) {
	for _, p := range l.pods {
		if n := cmp.Or(p.Nomination, p.Destination()); n != nil && n.Node == node.Name && (n.Hold != 0 || p.Spec.Priority >= from.Priority || p.Replaces != "" && from.NeverPreempts) {
			there := *p
			there.Node, there.Grants, there.DynamicPorts = n.Node, n.Grants, n.DynamicPorts
			pods = append(pods, &there)
		}
	}
	return pods
}

func (l *ledger) checkVolumes(t testing.TB, pod *model.Pod, node *model.Node, holders []*model.Pod) {
	t.Helper()
	attached := map[model.VolumeKey]bool{}
	for _, other := range holders {
		for _, v := range other.Spec.Volumes {
			attached[v.VolumeKey] = true
		}
	}
	for _, mine := range pod.Spec.Volumes {
		if limit, ok := node.VolumeLimits.Get(mine.Driver); ok && int64(len(attached)) > limit {
			t.Fatalf("%s makes %d volumes on %s, which takes %d", pod.Key, len(attached), node.Name, limit)
		}
		for _, other := range l.pods {
			for _, theirs := range other.Spec.Volumes {
				shareable := mine.Access == model.Shared && theirs.Access == model.Shared ||
					mine.Access != model.SinglePod && theirs.Access != model.SinglePod && slices.Contains(holders, other)
				if other != pod && other.State != model.Pending && mine.VolumeKey == theirs.VolumeKey && !shareable {
					t.Fatalf("%s was given volume %s, which %s holds", pod.Key, mine.ID, other.Key)
				}
			}
		}
	}
}
