package core

import (
	"fmt"
	"slices"
	"time"

	"github.com/berth-scheduler/berth/core/model"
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
		s.move(p, unplace)
		return p.changed()
	}
	switch {
	case p.Record.State == model.Running:
		return p.unchanged(nil)
	case p.Record.State == model.Lost && p.Node == nil:
		return p.unchanged(refuse(WrongState, "pod %s is lost with its node %s; register that node again with the same uid, or report the pod stopped",
			report.Key, p.Record.Node))
	}
	s.amend(p, func(record *model.Pod) { s.markRunning(record, 0) })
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
	if record.State == model.Running && !s.settings.AutoConfirm {
		return p.unchanged(refuse(WrongState, "pod %s was reported running, so it cannot be rejected; report it stopped, or release it", record.Key))
	}
	rejection.Node, rejection.At = record.Node, s.now
	rejections := append(slices.Clip(record.Rejections), rejection)
	if requeue && len(rejections) < int(s.settings.MaxAttempts) {
		s.move(p, func(record *model.Pod) {
			unplace(record)
			record.Rejections = rejections
		})
		return p.changed()
	}
	message := "rejected by " + rejection.Node
	if requeue {
		message = fmt.Sprintf("gave up after %d attempts, the last %s", len(rejections), message)
	}
	if rejection.Message != "" {
		message += ": " + rejection.Message
	}
	s.remove(p, RemovalRejected, message)
	p.Record.Rejections = rejections
	s.bury(record.Key, record.UID)
	return Result[model.Pod]{Changed: true}
}

// backoffEnd returns when the node of a pod's i'th rejection may be tried again.
func backoffEnd(record *model.Pod, i int) model.Time {
	return record.Rejections[i].At.Add(min(firstBackoff<<min(i, 8), maxBackoff))
}

// unplace makes a record pending again. It keeps its sequence, and so its place in the queue.
func unplace(record *model.Pod) {
	if record.State == model.Running {
		record.Rejections = nil
	}
	record.Status = model.Status{
		Updated: record.Updated, Sequence: record.Sequence, Rejections: record.Rejections,
		SubmittedAt: record.SubmittedAt, Version: record.Version,
	}
}

// markRunning makes a record say that its pod runs, since the given time if that is known.
func (s *Scheduler) markRunning(record *model.Pod, since model.Time) {
	record.State, record.Overdue, record.NodeUID, record.Rejections = model.Running, false, "", nil
	if since != 0 {
		record.StartedAt = since
	} else if record.StartedAt == 0 {
		record.StartedAt = s.now
	}
}
