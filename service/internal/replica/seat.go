package replica

import (
	"context"
	"errors"
	"sync"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/berth-scheduler/berth/service/internal/engine"
	"github.com/berth-scheduler/berth/service/internal/store"
	"github.com/berth-scheduler/berth/service/internal/store/etcd"
)

// drainTime is how long the calls under way get to finish before a handover.
const drainTime = 300 * time.Millisecond

// A seat is a replica's lead of one cluster, under one writing of the leader key.
type seat struct {
	office office
	store  *etcd.Store    // changes the cluster only while the key stands
	engine *engine.Engine // nil if the cluster is damaged
	end    context.CancelFunc

	mu       sync.Mutex
	draining bool
	calls    sync.WaitGroup
}

// stands reports whether the seat is still the cluster's, as far as an office tells.
func (s *seat) stands(o office) bool {
	return s != nil && o.since == s.office.since && o.log == s.office.log
}

// enter admits a call, which must then leave, unless the seat is being handed over.
func (s *seat) enter() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.draining {
		s.calls.Add(1)
	}
	return !s.draining
}

func (s *seat) leave() { s.calls.Done() }

func (s *seat) drain() {
	s.mu.Lock()
	s.draining = true
	s.mu.Unlock()
	ctx, drained := context.WithCancel(context.Background())
	defer drained()
	go func() {
		s.calls.Wait()
		drained()
	}()
	pause(ctx, drainTime)
}

// stop ends the seat's calls and streams.
func (s *seat) stop() {
	if s.engine != nil {
		s.engine.Stop() // first, so that it takes the end of its store for no failure
	}
	s.end()
}

// lead serves the cluster for as long as it is this replica's, and then passes the key on or gives it up.
func (w *steward) lead(o office) error {
	tenure := unchanged(w.leaderKey(), o.since)
	resign := func() error { return w.change([]clientv3.Cmp{tenure}, clientv3.OpDelete(w.leaderKey())) }
	if o.log == "" {
		return resign()
	}
	ctx, end := context.WithCancel(w.ctx)
	defer end()
	s, began := &seat{office: o, store: w.store.During(ctx, tenure), end: end}, time.Now()
	var err error
	switch s.engine, err = w.load(s.store); {
	case errors.Is(err, store.ErrDamaged):
		// No other replica would fare better, and the seat lets the cluster be restored or deleted.
		w.logger.Error("cluster unavailable", "cluster", w.cluster, "error", err)
	case err != nil:
		return errors.Join(err, resign())
	default:
		s.engine.Start()
		w.logger.Info("leading a cluster", "cluster", w.cluster, "took", time.Since(began).Round(time.Millisecond))
	}

	w.counts.leadershipChanges.Add(1)
	w.setSeat(w.cluster, s)
	next := w.hold(ctx, s)
	if next.heir != 0 {
		s.drain()
	}
	w.vacate(s)
	if next.heir != 0 {
		// This fails if the heir has withdrawn. The key then stands, and the next step leads again.
		return w.change([]clientv3.Cmp{tenure, unchanged(w.heirKey(), next.heirSince)}, w.appoint(next.heir)...)
	}
	return resign()
}

func (w *steward) load(from *etcd.Store) (*engine.Engine, error) {
	defer func() { w.standby, w.follower, w.paused = nil, nil, false }()
	if w.follower == nil {
		config := w.config.EngineConfig(w.cluster)
		config.Store = from
		return engine.Load(config)
	}
	log, err := from.TakeOver(w.follower)
	if err != nil {
		return nil, err
	}
	return w.standby.Promote(from, log)
}

// hold returns an office whose heir is ready, or the zero one if the seat has ended otherwise.
func (w *steward) hold(ctx context.Context, s *seat) office {
	for ctx.Err() == nil {
		now := w.state.Load()
		if o := now.offices[w.cluster]; !s.stands(o) {
			break
		} else if o.heirReady && now.plan[w.cluster] == o.heir {
			return o
		}
		select {
		case <-now.stale:
		case <-ctx.Done():
		}
	}
	return office{}
}

func (w *steward) vacate(s *seat) {
	w.setSeat(w.cluster, nil)
	if s.stop(); s.engine != nil {
		s.engine.Close()
	}
	w.counts.leadershipChanges.Add(1)
	w.logger.Info("no longer leading a cluster", "cluster", w.cluster)
}
