package core

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// RestoreWithLimits is Restore with other bounds, so that small tests can reach them.
func RestoreWithLimits(from Snapshot, cacheBytes, fewPriorities int) (*Scheduler, error) {
	s, err := restore(from, cacheBytes)
	if err == nil {
		s.queue.FewPriorities = fewPriorities
	}
	return s, err
}

// SetReview makes it seem that the last review was left so.
func (s *Scheduler) SetReview(last Review) { s.head.Review = last }

// CacheBytes returns about how much memory the caches take.
func (s *Scheduler) CacheBytes() int { return s.cluster.CacheBytes() }

// FitsWithout reports whether the plain scan would pass a pod on a node if some other pods were gone,
// and the node were not busy.
func (s *Scheduler) FitsWithout(key model.Key, node string, gone []*model.Pod) bool {
	p := s.pods.Get(key)
	request := s.request(p.Record, p.Class)
	for _, other := range gone {
		defer s.without(s.pods.Get(other.Key))()
	}
	return slices.ContainsFunc(s.searcher.Scan(request.Patiently()).Verdicts, func(v model.Verdict) bool {
		return v.Node == node && v.RejectedBy == ""
	})
}
