package search

import (
	"github.com/berth-scheduler/berth/internal/core/internal/cluster"
	"github.com/berth-scheduler/berth/internal/core/internal/rules"
)

// Obstacle returns the first filter that keeps a pod off one node, or nil. Only those that it is to heed are asked.
func (s *Searcher) Obstacle(r *Request, n *cluster.Node, heed func(rules.Filter) bool) rules.Filter {
	for _, filter := range r.filters(s.plan(r)) {
		if heed(filter) && !s.admits(filter, n) {
			return filter
		}
	}
	return nil
}

// admits asks a peer filter through its indexes, since its plain form needs a survey of every pod.
func (s *Searcher) admits(filter rules.Filter, n *cluster.Node) bool {
	if _, ok := filter.(rules.PeerFilter); !ok {
		return filter.Admits(n)
	}
	s.cluster.All(&s.feasible)
	filter.Narrow(&s.feasible)
	return s.feasible.Has(n.Slot)
}
