package core

import (
	"github.com/berth-scheduler/berth/core/internal/queue"
	"github.com/berth-scheduler/berth/core/model"
)

const waitingItsTurn = "it fits, and is waiting for its turn"

// WhyPending says in a sentence why a pod waits now. It returns "" if the pod is not pending.
func (s *Scheduler) WhyPending(key model.Key) string {
	p := s.pods[key]
	if p == nil || p.Record.State != model.Pending {
		return ""
	}
	reason, _ := s.whyPending(p)
	return reason
}

// whyPending also reports whether the pod fits nowhere. The answer is shared among twins until the
// cluster changes.
func (s *Scheduler) whyPending(p *pod) (reason string, stuck bool) {
	group := p.ticket.Group()
	if now := s.cluster.Version(); group.Note.Reason == "" || group.Note.AsOf != now {
		group.Note = queue.Note{Reason: waitingItsTurn, AsOf: now}
		request := s.request(p.Record, p.Class)
		if diagnosis := s.searcher.Diagnose(&request); diagnosis != nil {
			group.Note.Reason = diagnosis.String()
		}
	}
	return group.Note.Reason, group.Note.Reason != waitingItsTurn
}

// Explain judges a pod against every node. One that has a node is judged as if it were to be placed again.
func (s *Scheduler) Explain(ref PodRef) (*model.Explanation, *Error) {
	p, err := s.find(ref)
	if err != nil {
		return nil, err
	}
	if n := p.Node; n != nil {
		s.cluster.Uncount(&p.Pod)
		defer s.cluster.Count(&p.Pod, n)
	}
	request := s.request(p.Record, p.Class)
	return s.searcher.Scan(&request), nil
}

// ExplainNew judges a pod that has not been submitted.
func (s *Scheduler) ExplainNew(record *model.Pod) (*model.Explanation, *Error) {
	if s.profile(record.Spec.Profile) == nil {
		return nil, s.unknownProfile("profile", record.Spec.Profile)
	}
	class := s.cluster.UseClass(record.Namespace, record.Spec)
	defer s.cluster.ReleaseClass(class)
	request := s.request(record, class)
	return s.searcher.Scan(&request), nil
}
