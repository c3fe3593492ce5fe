package replica

import (
	"context"
	"errors"
	"iter"
	"maps"
	"slices"

	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/service/internal/api"
	"github.com/berth-scheduler/berth/service/internal/engine"
	"github.com/berth-scheduler/berth/service/internal/store"
)

// seatKey finds, in a call's context, the seat that admitted it.
type seatKey struct{}

// Engine implements api.Host.
func (r *Replica) Engine(name string) (*engine.Engine, error) {
	now := r.state.Load()
	if !now.has(name) {
		return nil, store.ErrNotFound
	} else if s := now.seats[name]; s.stands(now.offices[name]) && s.engine != nil {
		return s.engine, nil
	}
	return nil, engine.ErrUnavailable
}

// Led yields the clusters that this replica leads.
func (r *Replica) Led() iter.Seq2[string, *engine.Engine] {
	return func(yield func(string, *engine.Engine) bool) {
		for name, s := range r.state.Load().seats {
			if s.engine != nil && !yield(name, s.engine) {
				return
			}
		}
	}
}

// Create implements api.Host.
func (r *Replica) Create(ctx context.Context, name string, from core.Snapshot, replace bool) error {
	return r.alter(ctx, name, func(in store.Store) error { return engine.Create(ctx, in, name, from, replace) })
}

// Delete implements api.Host.
func (r *Replica) Delete(ctx context.Context, name string) error {
	return r.alter(ctx, name, func(in store.Store) error { return in.Delete(ctx, name) })
}

// alter makes, replaces or deletes a cluster. The caller may have found the cluster empty, which
// holds only while its seat does. So the change is made under that seat, and ends it: even one that
// seems to have failed may yet land.
func (r *Replica) alter(ctx context.Context, name string, change func(store.Store) error) error {
	in := r.store
	s, seated := ctx.Value(seatKey{}).(*seat)
	if seated {
		in = s.store
	}
	err := change(in)
	switch {
	case errors.Is(err, store.ErrExists), errors.Is(err, store.ErrNotFound):
		return err
	case err == nil:
		_ = r.refresh(ctx) // the watch would tell the same a moment later
	case ctx.Err() == nil:
		r.logger.ErrorContext(ctx, "cannot create, replace or delete a cluster", "cluster", name, "error", err)
		err = errors.Join(engine.ErrUnavailable, err)
	}
	if seated {
		s.stop()
	}
	return err
}

// List implements api.Host.
func (r *Replica) List(ctx context.Context) (entries []api.ClusterEntry, _ error) {
	if err := r.refresh(ctx); err != nil {
		return nil, errors.Join(engine.ErrUnavailable, err)
	}
	now := r.state.Load()
	for _, name := range slices.Sorted(maps.Keys(now.offices)) {
		if now.has(name) {
			entries = append(entries, api.ClusterEntry{Name: name, Leader: now.members[now.offices[name].leader].Name})
		}
	}
	return entries, nil
}
