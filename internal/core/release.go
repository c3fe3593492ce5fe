package core

import "github.com/berth-scheduler/berth/internal/core/model"

// Release forgets a pod and frees its room. Its uid is remembered, even if there is no such pod.
func (s *Scheduler) Release(ref PodRef) Result[model.Pod] {
	p, err := s.find(ref)
	if err != nil && err.Reason == VersionMismatch {
		return p.unchanged(err)
	}
	result := p.unchanged(nil)
	if err == nil {
		s.remove(p, RemovalReleased, "", true)
		result = Result[model.Pod]{Changed: true}
	}
	if ref.UID != "" && ref.OnlyOnNode == "" {
		s.bury(ref.Key, ref.UID)
	}
	return result
}

// ReleaseOwner releases every pod that has this among its owners, and returns how many there were.
func (s *Scheduler) ReleaseOwner(owner model.Key) int {
	if s.byOwner == nil {
		s.byOwner = podIndex[model.Key]{}
		for p := range s.pods.All() {
			s.fileUnderOwners(p, +1)
		}
	}
	pods := s.byOwner.sorted(owner)
	for _, p := range pods {
		s.remove(p, RemovalReleased, "with its owner "+owner.Name, true)
	}
	return len(pods)
}

// fileUnderOwners leaves out strays, whose room only a report about themselves may free.
func (s *Scheduler) fileUnderOwners(p *pod, sign int) {
	if record := p.Record; s.byOwner != nil && record.CopyOf == "" {
		for _, owner := range record.Owners {
			s.byOwner.put(model.Key{Namespace: record.Namespace, Name: owner}, p, sign)
		}
	}
}
