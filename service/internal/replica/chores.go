package replica

import (
	"context"
	"time"
)

// sweepEvery is how long a cluster that is being written may make no progress, and not be taken for abandoned.
const sweepEvery = 5 * time.Minute

func (r *Replica) startChores(ctx context.Context) {
	janitor := r.store.Janitor()
	r.running.Go(func() { r.repeat(ctx, sweepEvery, janitor.Sweep) })
	if r.config.CompactEvery > 0 {
		r.running.Go(func() { r.repeat(ctx, r.config.CompactEvery, janitor.Compact) })
	}
}

// repeat does a chore at intervals, whenever this is the member with the lowest id.
func (r *Replica) repeat(ctx context.Context, interval time.Duration, chore func(context.Context) error) {
	for pause(ctx, interval) {
		if !r.state.Load().isFirstMember() {
			continue
		}
		if err := chore(ctx); err != nil && ctx.Err() == nil {
			r.logger.Warn("cannot free space in etcd", "error", err)
		}
	}
}

func (s *state) isFirstMember() bool {
	for id := range s.members {
		if id < s.self {
			return false
		}
	}
	return s.self != 0
}
