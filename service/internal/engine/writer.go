package engine

import (
	"time"

	"github.com/berth-scheduler/berth/internal/core/model"
)

const (
	// MaxBatchCost is where the writer stops adding calls to a batch.
	MaxBatchCost = 4096

	// A batch schedules in slices until it has made maxSteps decisions or used maxScheduleTime, so
	// neither a long queue nor slow decisions keep calls waiting.
	sliceSteps      = 64
	maxSteps        = 8192
	maxScheduleTime = 20 * time.Millisecond

	// maxSleep bounds how late a deadline is met after the wall clock jumps.
	maxSleep = time.Minute
)

func (t *term) now() model.Time { return model.Time(t.config.Now().UnixNano()) }

func (t *term) writeLoop() error {
	alarm := time.NewTimer(0) // pods may be waiting from the term before
	defer alarm.Stop()
	var calls []*call
	for more := false; t.ctx.Err() == nil; {
		if !more {
			select {
			case c := <-t.calls:
				calls = append(calls, c)
			case <-alarm.C:
			case <-t.ctx.Done():
				return nil
			}
		}
		calls = t.takeWaiting(calls)

		var b batch
		if b, more = t.makeBatch(calls); t.ctx.Err() == nil && (b.changes != nil || len(b.calls) > 0) {
			select {
			case t.batches <- b:
			case <-t.ctx.Done():
			}
		}
		clear(calls)
		calls = calls[:0]

		if deadline := t.scheduler.Deadline(); deadline != 0 {
			alarm.Reset(min(time.Duration(deadline-t.now()), maxSleep))
		} else {
			alarm.Stop()
		}
	}
	return nil
}

// takeWaiting adds waiting calls until there are none, or the batch is full.
func (t *term) takeWaiting(calls []*call) []*call {
	for cost, counted := 0, 0; ; {
		for ; counted < len(calls); counted++ {
			cost += max(1, calls[counted].Cost)
		}
		if cost >= MaxBatchCost || len(t.calls) == 0 {
			return calls
		}
		calls = append(calls, <-t.calls)
	}
}

// makeBatch makes one revision, and reports whether more pods are ready to be scheduled.
func (t *term) makeBatch(calls []*call) (b batch, more bool) {
	s := t.scheduler
	s.Advance(t.now())
	for _, c := range calls {
		if c.Apply != nil {
			c.Apply(s)
		}
		if !c.held {
			t.answered = append(t.answered, c)
		}
	}
	more = t.schedule()
	if b.changes = s.Commit(); b.changes != nil {
		t.head = b.changes.Head
		t.answerWaiters(b.changes.Pods)
	}

	b.calls, t.answered = t.answered, nil
	for _, c := range b.calls {
		if c.Read != nil {
			c.Read(s)
		}
		c.revision = s.Revision()
	}
	return b, more
}

func (t *term) schedule() (more bool) {
	began := time.Now()
	for steps := sliceSteps; t.scheduler.Schedule(sliceSteps); steps += sliceSteps {
		if steps >= maxSteps || time.Since(began) >= maxScheduleTime {
			return true
		}
	}
	return false
}
