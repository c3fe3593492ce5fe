package core

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// RestoreWithCache is Restore with another bound on the caches, so that tests can force evictions.
var RestoreWithCache = restore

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
