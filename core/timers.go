package core

import (
	"github.com/berth-scheduler/berth/core/internal/heap"
	"github.com/berth-scheduler/berth/core/model"
)

// Advance sets the clock, which never goes backwards, and does what has fallen due. Time alone never
// frees room that a pod holds.
func (s *Scheduler) Advance(now model.Time) {
	s.now = max(s.now, now)
	for s.timers.Len() > 0 {
		p, key := s.timers.Min()
		if model.Time(key.Major) > s.now {
			return
		}
		if p.Record.State == model.Assigned {
			s.amend(p, func(record *model.Pod) { record.Overdue = true })
		} else {
			// A backoff or its wait has ended. Its record stands, but its place in the queue may not.
			s.requeue(p)
		}
	}
}

// Deadline returns when Advance and Schedule next have work to do, or zero if they never will unprompted.
func (s *Scheduler) Deadline() model.Time {
	if s.timers.Len() == 0 {
		return 0
	}
	_, key := s.timers.Min()
	return model.Time(key.Major)
}

func (s *Scheduler) requeue(p *pod) {
	if twins := s.twins(p); twins != p.ticket.Group().Twins {
		s.queue.Remove(&p.ticket)
		s.queue.Add(&p.ticket, p, twins, p.Record.Sequence)
	}
	s.setTimer(p)
}

// setTimer sets a pod's one timer to the first thing that it has to be looked at for.
func (s *Scheduler) setTimer(p *pod) {
	record := p.Record
	var next model.Time
	consider := func(t model.Time) {
		if next == 0 || t < next {
			next = t
		}
	}
	switch {
	case record.State == model.Assigned && !record.Overdue:
		consider(record.AssignedAt.Add(s.settings.ConfirmTimeout))
	case record.State == model.Pending:
		for i := range record.Rejections {
			if end := backoffEnd(record, i); end > s.now {
				consider(end)
			}
		}
		if s.isOutOfTime(record) {
			s.outOfTime = append(s.outOfTime, p)
		} else if record.GiveUpAt != 0 {
			consider(record.GiveUpAt)
		}
	}
	if next == 0 {
		s.timers.Remove(&p.timer)
	} else {
		s.timers.Set(&p.timer, heap.Key{Major: int64(next), Minor: record.Sequence}, p)
	}
}

func (s *Scheduler) isOutOfTime(record *model.Pod) bool {
	return record.State == model.Pending && record.GiveUpAt != 0 && record.GiveUpAt <= max(s.now, 1)
}
