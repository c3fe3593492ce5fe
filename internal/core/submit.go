package core

import (
	"cmp"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// Submit queues a pod, and takes over the value. Its Status must be zero, unless it runs already:
// then it has the state Running, a Node and perhaps Grants, DynamicPorts, NotReady and StartedAt,
// and is adopted as it is. Submitting the same pod again changes nothing.
func (s *Scheduler) Submit(record *model.Pod) Result[model.Pod] {
	p := s.pods.Get(record.Key)
	if err := s.admit(record, p); err != nil {
		return p.unchanged(err)
	}
	switch {
	case p == nil:
		if record.State == model.Running {
			s.adopt(record, record.Status)
		}
		return Result[model.Pod]{Object: s.create(record).Record, Changed: true, Created: true}
	case record.State == model.Running:
		return s.resubmitRunning(p, record)
	}
	return p.unchanged(s.checkRepeat(p, record))
}

// admit checks a submission against all but the spec of the name's present holder, which may be nil.
func (s *Scheduler) admit(record *model.Pod, holder *pod) *Error {
	switch {
	case s.profile(record.Spec.Profile) == nil:
		return s.unknownProfile("profile", record.Spec.Profile)
	case s.tombstones.has(record.Key, record.UID):
		return refuse(PodReleased, "pod %s with uid %q is gone for good; give it a new uid to run it again", record.Key, record.UID)
	case holder == nil && s.pods.Len() >= limit(s.settings.MaxPods, maxPods):
		return refuse(LimitReached, "the cluster holds %d pods, which is its limit; release some", s.pods.Len())
	case holder != nil && holder.Record.CopyOf != "":
		return refuse(PodExists, "pod %s is a stray copy of %s; stop it and report that, or choose another name", record.Key, holder.Record.CopyOf)
	case holder != nil && !holder.answersTo(record.UID):
		return refuse(PodExists, "pod %s exists with another uid; release it first, or choose another name", record.Key)
	case holder == nil && record.State == model.Pending:
		return cmp.Or(s.checkQueue(record.Spec.Queue), s.checkMember(record))
	}
	return nil
}

// Place queues a pod whose caller waits for the answer, or finds it if this is a retry. If the pod is
// then pending, the answer comes as a PodChange: with a node, or with a Removal.
func (s *Scheduler) Place(request PlaceRequest) Result[model.Pod] {
	record := request.Pod
	if request.Reject.Assignment != 0 && s.pods.Get(record.Key) == nil && !s.tombstones.has(record.Key, record.UID) {
		// This is a retry. Making the pod afresh would forget the rejection, and could give that node again.
		return Result[model.Pod]{Err: refuse(NoNodeFits, "pod %s found no other node and is gone; to try again, place it without a rejection", record.Key)}
	}
	// An instant of zero would mean never, and the clock may well be frozen there.
	until := max(s.now.Add(request.Wait), 1)
	record.GiveUpAt = until
	result := s.Submit(record)
	if result.Err != nil || result.Created {
		return result
	}
	p := s.pods.Get(record.Key)
	// A pod that was submitted to wait for ever is not this caller's to give up on.
	mayGiveUp := p.Record.GiveUpAt != 0 || p.Record.State != model.Pending
	if reject := request.Reject; reject.Assignment != 0 && !wasRejected(p.Record, reject.Assignment) {
		if err := checkAssignment(p.Record, reject.Assignment); err != nil {
			return p.unchanged(err)
		}
		if result = s.reject(p, reject, true); result.Err != nil {
			return result
		}
		if result.Object == nil {
			result.Err = refuse(AttemptsExhausted, "pod %s has used up its attempts (max_attempts is %d), and is gone", record.Key, s.settings.MaxAttempts)
			return result
		}
	}
	switch {
	case p.Record.State == model.Lost:
		return p.unchanged(refuse(WrongState, "pod %s was placed on %s, which has since been removed; release it", record.Key, p.Record.Node))
	case p.Record.State == model.Pending && mayGiveUp && p.Record.GiveUpAt < until:
		s.amend(p, func(record *model.Pod) { record.GiveUpAt = until })
	}
	result.Object = p.Record
	return result
}

// Withdraw drops a pod that Place queued, if it still waits. The caller may try again
// with the same uid.
func (s *Scheduler) Withdraw(ref PodRef) Result[model.Pod] {
	p, err := s.find(ref)
	if err != nil || p.Record.State != model.Pending || p.Record.GiveUpAt == 0 {
		return p.unchanged(nil)
	}
	s.remove(p, RemovalNotPlaced, "its caller went away", false)
	return Result[model.Pod]{Changed: true}
}
