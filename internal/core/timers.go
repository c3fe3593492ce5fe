package core

import (
	"github.com/berth-scheduler/berth/internal/core/internal/heap"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// Advance sets the clock, which never goes backwards, and does what has fallen due. Time alone never
// frees room that a pod holds.
func (s *Scheduler) Advance(now model.Time) {
	s.now = max(s.now, now)
	s.doWhatIsDue()
}

func (s *Scheduler) doWhatIsDue() {
	s.watchNodes()
	// Gangs go first, since one that has become whole again must not be stopped.
	for s.tendGangs(); s.timers.Len() > 0 && firstDue(&s.timers) <= s.now; s.tendGangs() {
		for s.timers.Len() > 0 && firstDue(&s.timers) <= s.now {
			p, _ := s.timers.Min()
			s.attend(p)
		}
	}
}

// Deadline returns when Advance and Schedule next have work to do, or zero if they never will unprompted.
func (s *Scheduler) Deadline() model.Time {
	return earliest(firstDue(&s.timers), firstDue(&s.lookout.timers), s.lookout.nextTurn, firstDue(&s.gangs.timers), s.nextReview())
}

func firstDue[T any](timers *heap.Heap[T]) model.Time {
	if timers.Len() == 0 {
		return 0
	}
	_, key := timers.Min()
	return model.Time(key.Major)
}

// earliest returns the first of the instants that are set, or zero.
func earliest(instants ...model.Time) (first model.Time) {
	for _, t := range instants {
		if t != 0 && (first == 0 || t < first) {
			first = t
		}
	}
	return first
}

// attend looks at a pod whose timer has run out.
func (s *Scheduler) attend(p *pod) {
	record := p.Record
	isDue := func(t model.Time) bool { return t != 0 && t <= s.now }
	switch notice := s.firstNotice(p); {
	case isDue(lapsesAt(record)) && lapsesAt(record) <= firstDue(&s.timers): // in its turn, whatever else has run out
		s.lapse(p)
	case record.State == model.Pending:
		// A backoff or its wait has ended. Its record stands, but its place in the queue may not.
		if g := s.gangOf(record); g != nil && g.ticketed != singly {
			s.neglect(g)
		} else if group := p.ticket.Group(); group != nil && group.Twins != s.twins(p) {
			s.queue.Remove(&p.ticket)
			s.enqueue(p)
		}
		s.setTimer(p)
	case isDue(s.overdueAt(record)) && record.Destination() != nil:
		s.setDestination(p, nil)
	case isDue(s.overdueAt(record)):
		s.amend(p, func(record *model.Pod) { record.Overdue = true })
	case isDue(record.SparedUntil):
		s.amend(p, func(record *model.Pod) { record.SparedUntil = 0 })
	case notice.reason != 0 && notice.due <= s.now:
		s.evict(p, notice.reason, notice.message(record))
	default:
		s.setTimer(p)
	}
}

// setTimer sets a pod's one timer to the first thing that it has to be looked at for.
func (s *Scheduler) setTimer(p *pod) {
	record := p.Record
	var next model.Time
	if record.State == model.Pending {
		next = lapsesAt(record)
		for i := range record.Rejections {
			if end := backoffEnd(record, i); end > s.now {
				next = earliest(next, end)
			}
		}
		if s.isOutOfTime(record) {
			s.outOfTime = append(s.outOfTime, p)
		} else {
			next = earliest(next, giveUpAt(record))
		}
	} else {
		next = earliest(s.overdueAt(record), record.SparedUntil)
		if notice := s.firstNotice(p); notice.reason != 0 {
			next = earliest(next, max(notice.due, 1))
		}
	}
	if next == 0 {
		s.timers.Remove(&p.timer)
	} else {
		s.timers.Set(&p.timer, heap.Key{Major: int64(next), Minor: record.Sequence}, p)
	}
}

// overdueAt returns when the orchestrator will be late with what it was asked to do, or zero.
func (s *Scheduler) overdueAt(record *model.Pod) model.Time {
	switch {
	case record.Overdue:
		return 0
	case record.State == model.Assigned:
		return record.AssignedAt.Add(s.settings.ConfirmTimeout)
	case record.State == model.Evicting:
		return record.Eviction.Deadline
	}
	return 0
}

// lapsesAt returns when a pod's nomination runs out, or zero. Room that is set aside is never let go
// like that, or smaller pods would have it before a review could renew it.
func lapsesAt(record *model.Pod) model.Time {
	if record.Nomination == nil || record.Nomination.SetAside {
		return 0
	}
	return record.Nomination.Until
}

// giveUpAt returns when a pending pod stops waiting, or zero if it never does.
func giveUpAt(record *model.Pod) model.Time {
	if record.WaitDeadline == 0 {
		return record.GiveUpAt
	}
	return earliest(record.GiveUpAt, record.WaitingSince.Add(record.WaitDeadline))
}

func (s *Scheduler) isOutOfTime(record *model.Pod) bool {
	at := giveUpAt(record)
	return record.State == model.Pending && at != 0 && at <= max(s.now, 1)
}
