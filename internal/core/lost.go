package core

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/core/internal/cluster"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// losePods marks the pods on a node as lost with it, and returns them. They still count on it.
func (s *Scheduler) losePods(n *cluster.Node) []*pod {
	for _, p := range s.reservations.byNode.sorted(n.Name) {
		s.cancelNomination(p)
	}
	for _, p := range s.reservations.arriving.sorted(n.Name) {
		s.setDestination(p, nil)
	}
	pods := s.podsOn(n)
	for _, p := range pods {
		if p.Record.State != model.Lost || p.Record.NodeUID != n.Record.UID {
			s.move(p, func(record *model.Pod) {
				record.State, record.NodeUID, record.NodeCIDRs = model.Lost, n.Record.UID, n.Record.PodCIDRs
				record.Overdue, record.Eviction = false, nil
			})
		}
	}
	return pods
}

// settlePods makes just those pods count on a node that belong to its present holder. Then it picks
// devices for the adopted ones that did not say which they hold.
func (s *Scheduler) settlePods(n *cluster.Node) {
	for _, p := range s.podsNaming(n.Name) {
		if belongs := sameHolder(p.Record.NodeUID, n.Record.UID); belongs != (p.Node != nil) {
			s.leave(p)
			s.enter(p)
		}
	}
	for _, p := range s.podsOn(n) {
		if p.Grants != nil {
			continue
		}
		if grants := s.guessDevices(p.Record, n); grants != nil {
			s.move(p, func(record *model.Pod) { record.Grants = grants })
		}
	}
}

// podsNaming returns the pods whose records name a node, whether or not they count on it.
func (s *Scheduler) podsNaming(node string) []*pod {
	pods := s.homeless.sorted(node)
	if n := s.cluster.Node(node); n != nil {
		return append(s.podsOn(n), pods...)
	}
	return pods
}

// podsOn returns the pods that count on a node, but not its nominees, in the order in which they were placed.
func (s *Scheduler) podsOn(n *cluster.Node) []*pod {
	pods := make([]*pod, 0, len(n.Pods))
	for _, p := range n.Pods {
		if !p.Is(cluster.Reserved) {
			pods = append(pods, s.pods.Get(p.Record.Key))
		}
	}
	slices.SortFunc(pods, byAssignment)
	return pods
}
