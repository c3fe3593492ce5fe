package core

import (
	"fmt"

	"github.com/berth-scheduler/berth/core/model"
)

// Restore returns the scheduler whose state the snapshot is. Nodes and pods may be in any order. It
// keeps the objects, and never changes them.
func Restore(from Snapshot) (*Scheduler, error) { return restore(from, cacheBytes) }

func restore(from Snapshot, cacheBytes int) (*Scheduler, error) {
	s := newScheduler(from, cacheBytes)
	if s.profile(from.Settings.Profile) == nil {
		return nil, fmt.Errorf("the cluster has the unknown profile %q", from.Settings.Profile)
	}
	for _, ns := range from.Namespaces {
		s.namespaces[ns.Name] = ns
		s.cluster.SetNamespace(ns.Name, ns.Labels)
	}
	for _, node := range from.Nodes {
		if node.Slot < 0 || node.Slot >= maxNodes || s.cluster.At(int(node.Slot)) != nil || s.cluster.Node(node.Name) != nil {
			return nil, fmt.Errorf("node %q in slot %d clashes with another, or is out of range", node.Name, node.Slot)
		}
		s.cluster.PutNode(node)
	}
	for _, record := range from.Pods {
		if s.pods[record.Key] != nil || record.State > model.Lost || record.Version > from.Head.Revision || s.profile(record.Spec.Profile) == nil {
			return nil, fmt.Errorf("pod %q is listed twice, or has a state, version or profile that cannot be", record.Key)
		}
		p := &pod{}
		p.Record, p.Class = record, s.cluster.UseClass(record.Namespace, record.Spec)
		s.pods[record.Key] = p
		s.enter(p)
	}
	for _, t := range from.Tombstones {
		s.tombstones.add(t)
	}
	return s, nil
}
