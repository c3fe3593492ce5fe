package engine

import (
	"context"

	"github.com/berth-scheduler/berth/internal/core"
)

// Copy returns a scheduler of the caller's own that has the latest durable state, and whose clock is set.
// It is made on the caller's goroutine, and shares the writer's immutable objects.
func (e *Engine) Copy(ctx context.Context) (*core.Scheduler, error) {
	view, err := e.View(ctx)
	if err != nil {
		return nil, err
	}
	// Tombstones only turn away late retries, and there may be more of them than of pods.
	living := *view
	living.tombstones = nil
	s, err := core.Restore(living.Snapshot())
	if err != nil {
		return nil, err
	}
	s.Advance(e.term.Load().now())
	return s, ctx.Err()
}
