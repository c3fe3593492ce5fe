package core_test

import (
	"maps"
	"slices"
	"testing"

	"github.com/berth-scheduler/berth/core"
	"github.com/berth-scheduler/berth/core/model"
)

// ledger is what a store would hold: a cluster's state, built from nothing but its committed changes.
type ledger struct {
	head       core.Head
	settings   model.Settings
	namespaces map[string]*model.Namespace
	nodes      map[string]*model.Node
	pods       map[model.Key]*model.Pod
	tombstones []model.Tombstone
}

func newLedger() *ledger {
	empty := core.Empty(0)
	return &ledger{
		head: empty.Head, settings: empty.Settings,
		namespaces: map[string]*model.Namespace{}, nodes: map[string]*model.Node{}, pods: map[model.Key]*model.Pod{},
	}
}

func (l *ledger) apply(t testing.TB, c *core.Changes) {
	t.Helper()
	if c == nil {
		return
	}
	if c.Head.Revision != l.head.Revision+1 {
		t.Fatalf("revision %d follows %d", c.Head.Revision, l.head.Revision)
	}
	l.head = c.Head
	if c.Settings != nil {
		l.settings = *c.Settings
	}
	applyChanges(t, l.namespaces, c.Namespaces, func(ns *model.Namespace) string { return ns.Name })
	applyChanges(t, l.nodes, c.Nodes, func(n *model.Node) string { return n.Name })
	for _, change := range c.Pods {
		if l.pods[change.After.Key] != change.Before {
			t.Fatalf("pod %s: the change starts from %+v, not %+v", change.After.Key, change.Before, l.pods[change.After.Key])
		}
		if l.pods[change.After.Key] = change.After; change.Removal != 0 {
			delete(l.pods, change.After.Key)
		}
	}
	l.tombstones = append(l.tombstones, c.Tombstones...)[c.ExpiredTombstones:]
}

func applyChanges[T any](t testing.TB, objects map[string]*T, changes []core.Change[T], name func(*T) string) {
	t.Helper()
	for _, change := range changes {
		if change.Before != nil {
			if objects[name(change.Before)] != change.Before {
				t.Fatalf("%s: the change starts from another value", name(change.Before))
			}
			delete(objects, name(change.Before))
		}
		if change.After != nil {
			objects[name(change.After)] = change.After
		}
	}
}

// snapshot lists the objects in map order, which no decision may depend on.
func (l *ledger) snapshot() core.Snapshot {
	return core.Snapshot{
		Head: l.head, Settings: l.settings, Tombstones: l.tombstones,
		Namespaces: slices.Collect(maps.Values(l.namespaces)),
		Nodes:      slices.Collect(maps.Values(l.nodes)),
		Pods:       slices.Collect(maps.Values(l.pods)),
	}
}

// holders returns the pods that hold room on a node.
func (l *ledger) holders(node *model.Node) (pods []*model.Pod) {
	for _, p := range l.pods {
		if p.Node == node.Name && (p.NodeUID == "" || p.NodeUID == node.UID) {
			pods = append(pods, p)
		}
	}
	return pods
}

// checkRoom fails unless all that a pod was just given is its alone, by arithmetic of its own.
func (l *ledger) checkRoom(t testing.TB, pod *model.Pod) {
	t.Helper()
	node := l.nodes[pod.Node]
	holders := l.holders(node)
	if limit, ok := node.Allocatable.Get(model.Pods); ok && int64(len(holders)) > limit {
		t.Fatalf("%s makes %d pods on %s, which takes %d", pod.Key, len(holders), node.Name, limit)
	}
	for _, r := range pod.Spec.Requests {
		free, _ := node.Allocatable.Get(r.Name)
		for _, other := range holders {
			amount, _ := other.Spec.Requests.Get(r.Name)
			free -= amount
		}
		if r.Amount > 0 && free < 0 {
			t.Fatalf("%s over-assigns %s on %s by %d", pod.Key, r.Name, node.Name, -free)
		}
	}
	for _, other := range holders {
		for _, port := range pod.Spec.Ports {
			if other != pod && slices.ContainsFunc(other.Spec.Ports, port.Conflicts) {
				t.Fatalf("%s and %s both hold %s on %s", pod.Key, other.Key, port, node.Name)
			}
		}
	}
	checkGrants(t, pod, node, holders)
}

func checkGrants(t testing.TB, pod *model.Pod, node *model.Node, holders []*model.Pod) {
	t.Helper()
	held := map[string]int32{}
	for _, other := range holders {
		for _, grant := range other.Grants {
			held[grant.ID] += grant.Share
		}
	}
	grants, seen := pod.Grants, map[string]bool{}
	for _, request := range pod.Spec.Devices {
		for _, grant := range grants[:request.Count] {
			at := slices.IndexFunc(node.Devices, func(d model.Device) bool { return d.ID == grant.ID })
			if seen[grant.ID] || grant.Share != request.Share || held[grant.ID] > model.WholeDevice || !request.Accepts(&node.Devices[at]) {
				t.Fatalf("%s was wrongly granted %+v on %s, where %v is held", pod.Key, grant, node.Name, held)
			}
			seen[grant.ID] = true
		}
		grants = grants[request.Count:]
	}
	if len(grants) > 0 {
		t.Fatalf("%s was granted %v beyond its requests", pod.Key, grants)
	}
}
