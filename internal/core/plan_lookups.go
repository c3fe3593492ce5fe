package core

import (
	"maps"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// LastAssignment returns the latest id that was given to an assignment, an eviction or a resize.
func (s *Scheduler) LastAssignment() int64 { return s.head.LastAssignment }

// NodesWhere returns the names of the nodes that pass a test of the labels that rules see, in the order of ties.
func (s *Scheduler) NodesWhere(test func(model.Labels) bool) (names []string) {
	for n := range s.cluster.Nodes() {
		if test(n.Labels) {
			names = append(names, n.Name)
		}
	}
	return names
}

// PodsPlacedOn returns the pods that hold room on a node, in the order in which they got it.
func (s *Scheduler) PodsPlacedOn(node string) []*model.Pod {
	if n := s.cluster.Node(node); n != nil {
		return recordsOf(s.podsOn(n))
	}
	return nil
}

// PodsInState returns the pods in a state, oldest first. Unless they are evicting or there are none, it
// looks at every pod.
func (s *Scheduler) PodsInState(state model.State) []*model.Pod {
	if state == model.Evicting {
		return recordsOf(slices.SortedFunc(maps.Keys(s.evicting), bySequence))
	}
	found := make([]*pod, 0, s.inState[state])
	for p := range s.pods.All() {
		if len(found) == s.inState[state] {
			break
		} else if p.Record.State == state {
			found = append(found, p)
		}
	}
	slices.SortFunc(found, bySequence)
	return recordsOf(found)
}

func recordsOf(pods []*pod) []*model.Pod {
	records := make([]*model.Pod, len(pods))
	for i, p := range pods {
		records[i] = p.Record
	}
	return records
}
