package core

import (
	"reflect"
	"slices"

	"github.com/berth-scheduler/berth/core/internal/rules"
	"github.com/berth-scheduler/berth/core/model"
)

// Submit queues a pod, and takes over the value. Its Status must be zero, unless it runs already:
// then it has the state Running, a Node and perhaps Grants and StartedAt, and is adopted as it is.
// Submitting the same pod again changes nothing.
func (s *Scheduler) Submit(record *model.Pod) Result[model.Pod] {
	p := s.pods[record.Key]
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
	case !sameSubmission(p.Record, record):
		return p.unchanged(otherSpec(record.Key))
	}
	return p.unchanged(nil)
}

// admit checks a submission against all but the spec of the name's present holder, which may be nil.
func (s *Scheduler) admit(record *model.Pod, holder *pod) *Error {
	switch {
	case s.profile(record.Spec.Profile) == nil:
		return s.unknownProfile("profile", record.Spec.Profile)
	case s.tombstones.has(record.Key, record.UID):
		return refuse(PodReleased, "pod %s with uid %q is gone for good; give it a new uid to run it again", record.Key, record.UID)
	case holder == nil && len(s.pods) >= maxPods:
		return refuse(LimitReached, "the cluster holds %d pods, which is its limit; release some", maxPods)
	case holder != nil && record.UID != "" && record.UID != holder.Record.UID:
		return refuse(PodExists, "pod %s exists with another uid; release it first, or choose another name", record.Key)
	}
	return nil
}

func otherSpec(key model.Key) *Error {
	return refuse(PodExists, "pod %s exists with another spec; release it first, or choose another name", key)
}

// sameSubmission reports whether a submission repeats the one that made a pod. Once the pod has been
// updated, what updates can change is not compared, so that a late retry is still recognised.
func sameSubmission(have, again *model.Pod) bool {
	spec := *again.Spec
	if have.Updated {
		spec.Labels = have.Spec.Labels
	}
	return reflect.DeepEqual(have.Spec, &spec) && have.Requeue == again.Requeue && slices.Equal(have.Annotations, again.Annotations) &&
		slices.Equal(have.PreferredNodes, again.PreferredNodes) && slices.Equal(have.AvoidNodes, again.AvoidNodes)
}

// resubmitRunning takes in the fact that a known pod runs on some node.
func (s *Scheduler) resubmitRunning(p *pod, fact *model.Pod) Result[model.Pod] {
	have := p.Record
	switch {
	case have.State == model.Pending || have.State == model.Lost && have.Node != fact.Node:
		s.move(p, func(record *model.Pod) {
			uid, status := record.UID, record.Status
			*record = *fact
			record.UID, record.Status = uid, status
			s.adopt(record, fact.Status)
		})
	case !sameSubmission(have, fact):
		return p.unchanged(otherSpec(fact.Key))
	case have.Node != fact.Node:
		return p.unchanged(refuse(PodExists, "pod %s is placed on %s; stop the copy on %s, or release the pod and submit it again",
			fact.Key, have.Node, fact.Node))
	case have.State == model.Running && (fact.Grants == nil || slices.Equal(have.Grants, fact.Grants)):
		return p.unchanged(nil)
	default:
		s.move(p, func(record *model.Pod) {
			if fact.Grants != nil {
				record.Grants = fact.Grants
			}
			s.markRunning(record, fact.StartedAt)
		})
	}
	return p.changed()
}

// adopt makes the record of a pod that is not counted anywhere say that it runs as reported.
func (s *Scheduler) adopt(record *model.Pod, fact model.Status) {
	s.head.LastAssignment++
	record.Node, record.Grants, record.Assignment = fact.Node, fact.Grants, s.head.LastAssignment
	record.AssignedAt, record.StartedAt, record.GiveUpAt = s.now, 0, 0
	s.markRunning(record, fact.StartedAt)
	if n := s.cluster.Node(fact.Node); n != nil && fact.Grants == nil {
		record.Grants = rules.GrantDevices(record.Spec.Devices, n)
	}
}

// Place queues a pod whose caller waits for the answer, or finds it if this is a retry. If the pod is
// then pending, the answer comes as a PodChange: with a node, or with a Removal.
func (s *Scheduler) Place(request PlaceRequest) Result[model.Pod] {
	record := request.Pod
	// An instant of zero would mean never, and the clock may well be frozen there.
	giveUpAt := max(s.now.Add(request.Wait), 1)
	record.GiveUpAt = giveUpAt
	result := s.Submit(record)
	if result.Err != nil || result.Created {
		return result
	}
	p := s.pods[record.Key]
	if reject := request.Reject; reject.Assignment != 0 && !wasRejected(p.Record, reject.Assignment) {
		if err := checkAssignment(p.Record, reject.Assignment); err != nil {
			return p.unchanged(err)
		}
		if result = s.reject(p, reject, true); result.Err != nil {
			return result
		}
		if result.Object == nil {
			result.Err = refuse(AttemptsExhausted, "pod %s was rejected %d times, and is gone", record.Key, s.settings.MaxAttempts)
			return result
		}
	}
	switch {
	case p.Record.State == model.Lost:
		return p.unchanged(refuse(WrongState, "pod %s was placed on %s, which has since been removed; release it", record.Key, p.Record.Node))
	case p.Record.State == model.Pending && p.Record.GiveUpAt < giveUpAt:
		s.amend(p, func(record *model.Pod) { record.GiveUpAt = giveUpAt })
	}
	result.Object = p.Record
	return result
}

// Withdraw drops a pod that Place queued, if it still waits. It leaves no trace, so the caller may
// try again with the same uid.
func (s *Scheduler) Withdraw(ref PodRef) Result[model.Pod] {
	p, err := s.find(ref)
	if err != nil || p.Record.State != model.Pending || p.Record.GiveUpAt == 0 {
		return p.unchanged(nil)
	}
	s.remove(p, RemovalNotPlaced, "its caller went away")
	return Result[model.Pod]{Changed: true}
}

// UpdatePod changes a pod's labels.
func (s *Scheduler) UpdatePod(update PodUpdate) Result[model.Pod] {
	p, err := s.find(update.PodRef)
	if err != nil {
		return p.unchanged(err)
	}
	spec := *p.Record.Spec
	spec.Labels = spec.Labels.Without(update.RemoveLabels...).With(update.SetLabels...)
	switch {
	case slices.Equal(spec.Labels, p.Record.Spec.Labels):
		return p.unchanged(nil)
	case len(spec.Labels) > maxLabels:
		return p.unchanged(invalid("set_labels", "the pod would have %d labels, and may have %d; remove some", len(spec.Labels), maxLabels))
	}
	s.move(p, func(record *model.Pod) { record.Spec, record.Updated = &spec, true })
	return p.changed()
}

// Release forgets a pod and frees its room. Its uid is remembered, even if there is no such pod.
func (s *Scheduler) Release(ref PodRef) Result[model.Pod] {
	p, err := s.find(ref)
	switch {
	case err == nil:
		s.remove(p, RemovalReleased, "")
		s.bury(ref.Key, p.Record.UID)
		s.bury(ref.Key, ref.UID)
		return Result[model.Pod]{Changed: true}
	case err.Reason == VersionMismatch:
		return p.unchanged(err)
	}
	s.bury(ref.Key, ref.UID)
	return p.unchanged(nil)
}
