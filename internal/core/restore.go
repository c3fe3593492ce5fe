package core

import (
	"fmt"

	"github.com/berth-scheduler/berth/internal/core/internal/share"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// Restore returns the scheduler whose state the snapshot is. Nodes and pods may be in any order. It
// keeps the objects, and never changes them.
func Restore(from Snapshot) (*Scheduler, error) { return restore(from, cacheBytes) }

func restore(from Snapshot, cacheBytes int) (*Scheduler, error) {
	s := newScheduler(from, cacheBytes)
	var err error
	if s.profiles, err = compileProfiles(from.Settings.Profiles); err != nil {
		return nil, err
	}
	s.cluster.SetPolicy(policyOf(&from.Settings))
	if s.profile(from.Settings.Profile) == nil {
		return nil, fmt.Errorf("the cluster has the unknown profile %q", from.Settings.Profile)
	}
	for _, ns := range from.Namespaces {
		s.namespaces[ns.Name] = ns
		s.cluster.SetNamespace(ns.Name, ns.Labels)
		s.books.SetQuota(ns.Name, ns.Quota)
	}
	if err := s.restoreQueues(from.Queues); err != nil {
		return nil, err
	}
	s.books.SetPool(from.Settings.Resources)
	for _, group := range from.Groups {
		if s.gangs.byKey[group.Key] != nil {
			return nil, fmt.Errorf("group %q is listed twice", group.Key)
		}
		s.addGang(group)
	}
	for _, budget := range from.Budgets {
		if s.cluster.Budget(budget.Key) != nil {
			return nil, fmt.Errorf("budget %q is listed twice", budget.Key)
		}
		s.cluster.AddBudget(budget)
	}
	for _, node := range from.Nodes {
		if node.Slot < 0 || node.Slot >= maxNodes || s.cluster.At(int(node.Slot)) != nil || s.cluster.Node(node.Name) != nil {
			return nil, fmt.Errorf("node %q in slot %d clashes with another, or is out of range", node.Name, node.Slot)
		}
		s.trackNode(s.cluster.PutNode(node), nil, node)
	}
	for _, record := range from.Pods {
		if !s.canHold(record) {
			return nil, fmt.Errorf("pod %q has a state, version or profile that cannot be", record.Key)
		}
		if s.pods.Get(record.Key) != nil {
			return nil, fmt.Errorf("pod %q is listed twice", record.Key)
		}
		s.add(s.newPod(record))
	}
	for _, t := range from.Tombstones {
		s.tombstones.add(t)
	}
	return s, nil
}

func (s *Scheduler) restoreQueues(queues []*model.Queue) error {
	edit := share.Edit{}
	for _, queue := range queues {
		if edit[queue.Name] != nil {
			return fmt.Errorf("queue %q is listed twice", queue.Name)
		}
		edit[queue.Name] = queue
	}
	if fault := s.books.Check(edit); fault != nil {
		return fmt.Errorf("queue %q: %s", fault.Queue, fault.Message)
	}
	s.books.Apply(edit)
	return nil
}

func (s *Scheduler) canHold(record *model.Pod) bool {
	nomination := record.Nomination
	return record.Version <= s.head.Revision && s.profile(record.Spec.Profile) != nil &&
		record.State <= model.Evicting && (record.State == model.Evicting) == (record.Eviction != nil) &&
		(record.Destination() == nil || s.cluster.Node(record.Destination().Node) != nil) &&
		(nomination == nil || record.State == model.Pending && s.cluster.Node(nomination.Node) != nil)
}
