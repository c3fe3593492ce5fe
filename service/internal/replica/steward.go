package replica

import (
	"errors"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/berth-scheduler/berth/service/internal/engine"
	"github.com/berth-scheduler/berth/service/internal/store"
	"github.com/berth-scheduler/berth/service/internal/store/etcd"
)

const (
	// rebalancePause comes before a move that only evens the counts out, so that those are gradual.
	rebalancePause = time.Second
	maxRetryPause  = 5 * time.Second
)

// A steward does a replica's part of the plan for one cluster, one step at a time.
type steward struct {
	*session
	cluster string
	paused  bool // the pause before a rebalancing move is over

	// What has been read of the cluster so far, if anything.
	standby  *engine.Standby
	follower *etcd.Follower
}

// run returns once the replica has no more part in the cluster.
func (w *steward) run() {
	delay := retryPause
	for w.ctx.Err() == nil {
		done, err := w.step(w.state.Load())
		if done {
			return
		} else if err == nil || w.ctx.Err() != nil {
			continue
		}
		w.standby, w.follower = nil, nil
		if !errors.Is(err, etcd.ErrOvertaken) && !errors.Is(err, store.ErrNotFound) {
			w.logger.Warn("cannot take or pass on a cluster; trying again", "cluster", w.cluster, "error", err, "after", delay)
			pause(w.ctx, delay)
			delay = min(2*delay, maxRetryPause)
		} else {
			pause(w.ctx, retryPause) // the cluster has changed meanwhile, which is no fault
		}
	}
}

func (w *steward) step(now *state) (done bool, err error) {
	o, planned := now.offices[w.cluster], now.plan[w.cluster] == w.id
	heirUnchanged := []clientv3.Cmp{unchanged(w.heirKey(), o.heirSince)}
	switch {
	case o.leader == w.id:
		return false, w.lead(o)
	case !planned && o.heir == w.id:
		return false, w.change(heirUnchanged, clientv3.OpDelete(w.heirKey()))
	case !planned:
		return true, nil
	case o.leader == 0:
		return false, w.change([]clientv3.Cmp{unchanged(w.leaderKey(), 0)}, w.appoint(w.id)...)
	case o.heir != w.id && !w.paused && !now.members[o.leader].Leaving:
		w.paused = true
		w.await(now, rebalancePause, func(later *state) bool { return later.offices[w.cluster] != o || later.members[o.leader].Leaving })
		return false, nil
	case o.heir != w.id:
		return false, w.change(heirUnchanged, clientv3.OpPut(w.heirKey(), "", clientv3.WithLease(w.id)))
	case !o.heirReady:
		// A damaged cluster has to move like any other.
		if err := w.readAhead(); errors.Is(err, store.ErrDamaged) {
			w.standby, w.follower = nil, nil
		} else if err != nil {
			return false, err
		}
		return false, w.change(heirUnchanged, clientv3.OpPut(w.heirKey(), heirReady, clientv3.WithLease(w.id)))
	default:
		w.await(now, maxRetryPause, func(later *state) bool { return later != now })
		return false, nil
	}
}

// await returns once a state will do, or the time is up.
func (w *steward) await(now *state, limit time.Duration, enough func(*state) bool) {
	for late := time.After(limit); !enough(now); now = w.state.Load() {
		select {
		case <-now.stale:
		case <-late:
			return
		case <-w.ctx.Done():
			return
		}
	}
}

func (w *steward) leaderKey() string { return w.key(leadersFolder, w.cluster) }
func (w *steward) heirKey() string   { return w.key(heirsFolder, w.cluster) }

func (w *steward) appoint(leader memberID) []clientv3.Op {
	return []clientv3.Op{clientv3.OpPut(w.leaderKey(), "", clientv3.WithLease(leader)), clientv3.OpDelete(w.heirKey())}
}

// readAhead reads the cluster, and then what its leader has added meanwhile.
func (w *steward) readAhead() (err error) {
	if w.follower == nil {
		w.standby = engine.NewStandby(w.config.EngineConfig(w.cluster))
		if w.follower, err = w.store.Follow(w.ctx, w.cluster, w.standby); err != nil {
			return err
		}
	}
	return w.follower.CatchUp(w.ctx)
}
