package core

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// A node that rejected a pod is off limits to it for a while that doubles with each rejection. Without
// that, a pod that fits only one busy node would use up its attempts in a moment.
const (
	firstBackoff = time.Second
	maxBackoff   = time.Minute
)

// Report takes in what became of an assignment. One about an assignment that no longer stands is refused.
func (s *Scheduler) Report(report Report) Result[model.Pod] {
	p, err := s.find(report.PodRef)
	switch {
	case p == nil && report.Outcome == Rejected, err == nil && report.Outcome == Rejected && wasRejected(p.Record, report.Assignment):
		return p.unchanged(nil) // a retry
	case p == nil:
		err.Message += "; if a copy is running, stop it"
	case err != nil:
		err = refuse(StaleAssignment, "pod %s is now another pod of that name; stop the copy with uid %q", report.Key, report.UID)
	default:
		err = checkAssignment(p.Record, report.Assignment)
	}
	if err != nil {
		return p.unchanged(err)
	}

	switch report.Outcome {
	case Rejected:
		return s.reject(p, model.Rejection{Assignment: report.Assignment, Cause: report.Cause, Message: report.Message}, p.Record.Requeue)
	case Stopped:
		return s.stop(p)
	case Refused:
		return s.refuseEviction(p, report.Eviction)
	case Resized:
		return s.confirmResize(p, report.Resize)
	}
	return s.confirm(p, report.NotReady)
}

func (s *Scheduler) confirm(p *pod, notReady bool) Result[model.Pod] {
	switch record := p.Record; {
	case record.State == model.Lost && p.Node == nil && s.Node(record.Node) != nil:
		return p.unchanged(refuse(WrongState, "pod %s is lost with its node %s, which has been replaced; stop it, and report that", record.Key, record.Node))
	case record.State == model.Lost && p.Node == nil:
		return p.unchanged(refuse(WrongState, "pod %s is lost with its node %s; register that node again with the same uid, or report the pod stopped",
			record.Key, record.Node))
	case record.State != model.Lost && record.Confirmed && record.NotReady == notReady:
		return p.unchanged(nil)
	case !record.Confirmed && p.Node != nil:
		s.creditNode(p.Node)
	}
	s.amend(p, func(record *model.Pod) { s.markRunning(record, model.Status{NotReady: notReady}) })
	return p.changed()
}

// stop makes a pod wait for a node again. A stray has no need of one.
func (s *Scheduler) stop(p *pod) Result[model.Pod] {
	if p.Record.CopyOf != "" {
		s.remove(p, RemovalReleased, "", false)
		return Result[model.Pod]{Changed: true}
	}
	s.move(p, func(record *model.Pod) {
		if record.StartedAt != 0 {
			record.Rejections = nil
		}
		if e := record.Eviction; e != nil && (e.Reason == model.Tainted || e.Reason == model.NodePressure) {
			// It may tolerate the cause well enough to be sent straight back, and be evicted again.
			record.Rejections = []model.Rejection{{Assignment: record.Assignment, Node: record.Node, Message: e.Message, At: s.now}}
		}
		s.requeue(record)
		record.WaitingSince = s.now
	})
	return p.changed()
}

func checkAssignment(record *model.Pod, assignment int64) *Error {
	if record.State == model.Pending || record.Assignment != assignment {
		return refuse(StaleAssignment, "assignment %d of pod %s no longer stands; stop that copy", assignment, record.Key)
	}
	return nil
}

func wasRejected(record *model.Pod, assignment int64) bool {
	return slices.ContainsFunc(record.Rejections, func(r model.Rejection) bool { return r.Assignment == assignment })
}

// reject undoes a pod's assignment. The pod waits again if it may and has attempts left.
func (s *Scheduler) reject(p *pod, rejection model.Rejection, requeue bool) Result[model.Pod] {
	record := p.Record
	if record.Confirmed {
		return p.unchanged(refuse(WrongState, "pod %s was reported running, so it cannot be rejected; report it stopped, or release it", record.Key))
	}
	if rejection.Cause == model.NodeFault && p.Node != nil {
		s.blameNode(p.Node, rejection.Message)
	}
	rejection.Node, rejection.At = record.Node, s.now
	rejections := append(slices.Clip(record.Rejections), rejection)
	if requeue && len(rejections) < int(s.settings.MaxAttempts) {
		s.move(p, func(record *model.Pod) {
			s.requeue(record)
			record.Rejections = rejections
		})
		return p.changed()
	}
	message := "rejected by " + rejection.Node
	if requeue && len(rejections) > 1 {
		message = fmt.Sprintf("gave up after %d attempts, the last %s", len(rejections), message)
	}
	if rejection.Message != "" {
		message += ": " + rejection.Message
	}
	s.remove(p, RemovalRejected, message, true)
	p.Record.Rejections = rejections
	return Result[model.Pod]{Changed: true}
}

// backoffEnd returns when the node of a pod's i'th rejection may be tried again.
func backoffEnd(record *model.Pod, i int) model.Time {
	return record.Rejections[i].At.Add(min(firstBackoff<<min(i, 8), maxBackoff))
}

// unplace makes a record pending again. It keeps its sequence, and so its place in the queue.
func unplace(record *model.Pod) {
	finishResize(record)
	record.Status = model.Status{
		Original: record.Original, Sequence: record.Sequence, Rejections: record.Rejections,
		SubmittedAt: record.SubmittedAt, WaitingSince: record.WaitingSince, Version: record.Version,
	}
}

// markRunning makes a record say that its pod runs, and takes in as much as is known of how. That does
// not call off an eviction.
func (s *Scheduler) markRunning(record *model.Pod, fact model.Status) {
	if record.State != model.Evicting {
		record.State, record.Overdue = model.Running, false
	}
	record.Confirmed, record.NotReady = true, fact.NotReady
	record.NodeUID, record.NodeCIDRs, record.Rejections = "", nil, nil
	record.StartedAt = cmp.Or(fact.StartedAt, record.StartedAt, s.now)
	if fact.Grants != nil {
		record.Grants = fact.Grants
	}
	if fact.DynamicPorts != nil {
		record.DynamicPorts = fact.DynamicPorts
	}
}
