package kube

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/berth-scheduler/berth/clients/cli/internal/files/intake"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/wire"
)

// A fleetNode is what decides whether a node gets a DaemonSet's pod.
type fleetNode struct {
	name   string
	labels model.Labels
	taints []model.Taint
}

// withDaemonTolerations adds those that the DaemonSet controller does, so that a node in trouble keeps
// its daemons. They replace the pod's own for the same taints, which may have a time limit.
func withDaemonTolerations(own []*pb.Toleration, hostNetwork bool) []*pb.Toleration {
	tolerations := slices.Clone(own)
	add := func(effect pb.TaintEffect, conditions ...string) {
		for _, condition := range conditions {
			t := &pb.Toleration{Key: nodeTaintPrefix + condition, AnyValue: true, Effect: effect}
			if i := slices.IndexFunc(own, func(o *pb.Toleration) bool { return o.Key == t.Key && o.AnyValue && o.Effect == effect }); i >= 0 {
				tolerations[i] = t
			} else {
				tolerations = append(tolerations, t)
			}
		}
	}
	add(pb.TaintEffect_TAINT_EFFECT_NO_EXECUTE, "not-ready", "unreachable")
	add(pb.TaintEffect_TAINT_EFFECT_NO_SCHEDULE, "disk-pressure", "memory-pressure", "pid-pressure", "unschedulable")
	if hostNetwork {
		add(pb.TaintEffect_TAINT_EFFECT_NO_SCHEDULE, "network-unavailable")
	}
	return tolerations
}

// tieToNode makes a Pod of the files part of its node, so that drains leave it. One that is still
// pending is tied by the node affinity that its controller gave it.
func tieToNode(pod *pb.PodSpec, t *template) {
	pod.NodeName, pod.Tolerations = pod.Running.GetNode(), withDaemonTolerations(pod.Tolerations, t.hostNetwork)
}

func (r *Reader) expandDaemonSet(w *workload) {
	if err := r.loadFleet(); err != nil {
		r.out.Failf(w.origin, "cannot list the server's nodes, to give each a pod: %v", err)
		return
	}
	sample := w.newPod(w.Name, map[string]string{labelRevisionHash: w.hash})
	sample.Tolerations = withDaemonTolerations(sample.Tolerations, w.template.hostNetwork)
	only := sample.Running.GetNode()
	sample.Running = nil
	if !r.admit(w.origin, sample, w.template, nil) {
		return
	}
	checked := r.out.CheckPod(w.origin, sample)
	if checked == nil {
		return
	}
	have, eligible := r.ownedBy(w.reference), 0
	for _, node := range r.fleet {
		_, blocked := checked.Spec.Tolerations.Blocker(node.taints)
		if blocked || !checked.Spec.SelectsNode(node.name, node.labels) || only != "" && only != node.name {
			continue
		}
		if eligible++; have.nodes[node.name] {
			continue
		}
		pod := intake.ShallowCopy(sample)
		pod.Name, pod.NodeName = w.Name+"-"+node.name, node.name
		if r.isTaken(model.Key{Namespace: pod.Namespace, Name: pod.Name}) {
			r.addReplicas(w.origin, pod, w.template, 1)
		} else if !r.add(w.origin, pod, w.template) {
			return
		}
	}
	if eligible == 0 {
		r.out.Warn(w.origin, "no node is eligible, so it has no pods")
	}
}

// loadFleet lists the nodes of the files, and then the server's others. What operators have set on a
// node outlives its registration, so it also holds for a node that is in both.
func (r *Reader) loadFleet() error {
	if r.fleet != nil {
		return nil
	}
	r.fleet = []fleetNode{}
	var nodes []model.Node
	positions := map[string]int{}
	for i, item := range r.out.Nodes() {
		nodes, positions[item.Model.Name] = append(nodes, model.Node{NodeSpec: *item.Model}), i
	}
	var others []*pb.Node
	if r.server.Nodes != nil {
		var err error
		if others, err = r.server.Nodes(); err != nil {
			return err
		}
	}
	for _, other := range others {
		name, overrides := other.GetSpec().GetName(), other.GetOverrides()
		spec, specErr := wire.NodeSpecFromProto(other.GetSpec())
		set, setErr := wire.NodeSpecFromProto(&pb.NodeSpec{Name: name, Labels: overrides.GetLabels(), Taints: overrides.GetTaints()})
		if err := cmp.Or(specErr, setErr); err != nil {
			return fmt.Errorf("node %q: %w", name, err)
		}
		i, inFiles := positions[name]
		if !inFiles {
			i, nodes = len(nodes), append(nodes, model.Node{NodeSpec: *spec})
		}
		nodes[i].Overrides = model.NodeOverrides{Labels: set.Labels, Taints: set.Taints}
	}
	for i := range nodes {
		r.fleet = append(r.fleet, fleetNode{nodes[i].Name, nodes[i].AllLabels(), nodes[i].AllTaints()})
	}
	return nil
}
