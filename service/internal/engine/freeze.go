package engine

import (
	"context"

	"github.com/berth-scheduler/berth/internal/core"
)

// Freeze stops the writer until ctx ends or the engine closes, and returns what the cluster holds
// meanwhile. That lets a cluster be deleted only if it is empty, with no write slipping in between.
func (e *Engine) Freeze(ctx context.Context) (core.Counts, error) {
	t := e.term.Load()
	frozen := make(chan core.Counts, 1)
	err := t.send(ctx, &call{done: make(chan struct{}), Work: Work{Apply: func(s *core.Scheduler) {
		frozen <- s.Counts()
		select {
		case <-ctx.Done():
		case <-t.ctx.Done():
		}
	}}})
	if err != nil {
		return core.Counts{}, err
	}
	select {
	case counts := <-frozen:
		return counts, nil
	case <-t.ctx.Done():
		return core.Counts{}, ErrUnavailable
	case <-ctx.Done():
		return core.Counts{}, context.Cause(ctx)
	}
}
