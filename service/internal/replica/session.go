package replica

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"sync"
	"time"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"
)

const (
	rejoinPause = time.Second
	// revokeTime is short, since a lease that is not revoked runs out anyway.
	revokeTime = time.Second
)

// A session is a replica's membership under one lease. All that it leads ends with it.
type session struct {
	*Replica
	id  memberID
	ctx context.Context
	end context.CancelFunc
}

func (r *Replica) openSession(ctx context.Context) (*session, error) {
	granting, cancel := context.WithTimeout(ctx, r.config.Lease)
	defer cancel()
	lease, err := r.store.Client().Grant(granting, int64(math.Ceil(r.config.Lease.Seconds())))
	if err != nil {
		return nil, fmt.Errorf("get a lease from etcd: %w", err)
	}
	s := &session{Replica: r, id: lease.ID}
	s.ctx, s.end = context.WithCancel(ctx)
	r.running.Go(s.keepLease)
	if err := s.announce(r.state.Load().leaving); err != nil {
		s.close()
		return nil, err
	}
	r.update(func(now *state) bool {
		now.self = s.id
		return true
	})
	return s, nil
}

// keepLease ends the session once the lease has run out, or must be taken to have.
func (s *session) keepLease() {
	expiry := time.AfterFunc(s.config.Lease, s.end)
	defer expiry.Stop()
	for s.ctx.Err() == nil {
		s.renew(expiry)
		pause(s.ctx, retryPause)
	}
}

// renew renews the lease through one member of etcd, for as long as that answers promptly. The
// client's own KeepAlive would wait on a member that hangs until the lease was gone.
func (s *session) renew(expiry *time.Timer) {
	interval, patience := s.config.Lease/5, s.config.Lease/3
	ctx, giveUp := context.WithCancel(clientv3.WithRequireLeader(s.ctx))
	defer giveUp()
	watchdog := time.AfterFunc(patience, giveUp)
	defer watchdog.Stop()
	stream, err := etcdserverpb.NewLeaseClient(s.store.Client().ActiveConnection()).LeaseKeepAlive(ctx)
	if err != nil {
		return
	}
	for ctx.Err() == nil {
		runsOut := time.Now().Add(s.config.Lease)
		if stream.Send(&etcdserverpb.LeaseKeepAliveRequest{ID: int64(s.id)}) != nil {
			return
		}
		if answer, err := stream.Recv(); err != nil {
			return
		} else if answer.TTL <= 0 {
			s.end()
			return
		}
		expiry.Reset(time.Until(runsOut))
		watchdog.Reset(interval + patience)
		pause(ctx, interval)
	}
}

func (s *session) announce(leaving bool) error {
	record, err := json.Marshal(member{Name: s.config.Name, Address: s.config.Address, Fingerprint: s.peers.fingerprint, Leaving: leaving})
	if err != nil {
		return err
	}
	key := s.key(membersFolder, fmt.Sprintf("%x", s.id))
	var conditions []clientv3.Cmp
	if !leaving { // lest a late copy of this request undo the notice
		conditions = append(conditions, unchanged(key, 0))
	}
	return s.change(conditions, clientv3.OpPut(key, string(record), clientv3.WithLease(s.id)))
}

// change writes to the directory if the conditions hold, and in either case reads what came of it.
func (s *session) change(conditions []clientv3.Cmp, writes ...clientv3.Op) error {
	if _, err := s.store.Commit(s.ctx, conditions, writes); err != nil {
		return err
	}
	return s.refresh(s.ctx)
}

// unchanged is the condition that a key was last written at a revision, or is missing if that is zero.
func unchanged(key string, revision int64) clientv3.Cmp {
	return clientv3.Compare(clientv3.ModRevision(key), "=", revision)
}

// stayMember runs one session after another.
func (r *Replica) stayMember(ctx context.Context, s *session) {
	for {
		s.run()
		if ctx.Err() != nil {
			return
		}
		r.logger.Error("lost the lease in etcd, and with it every cluster that this replica led; joining again")
		lost := s
		if s = r.rejoin(ctx); s == nil {
			return
		}
		lost.close() // once more, since an etcd that comes back gives old leases a new life
		r.logger.Info("joined the other replicas again")
	}
}

// rejoin returns nil only once ctx has ended.
func (r *Replica) rejoin(ctx context.Context) *session {
	for {
		s, err := r.openSession(ctx)
		if err == nil || !pause(ctx, rejoinPause) {
			return s
		}
		r.logger.Warn("cannot join the other replicas yet", "error", err)
	}
}

// run gives a steward to each cluster that the replica has a part in, until the session ends.
func (s *session) run() {
	var stewards sync.WaitGroup
	busy, finished := map[string]bool{}, make(chan string)
	for s.ctx.Err() == nil {
		now := s.state.Load()
		if m, ok := now.members[s.id]; !ok || now.self != s.id {
			break
		} else if now.leaving && !m.Leaving {
			if s.announce(true) != nil {
				pause(s.ctx, retryPause)
			}
			continue
		}
		for cluster, o := range now.offices {
			if !busy[cluster] && (now.plan[cluster] == s.id || o.leader == s.id || o.heir == s.id) {
				busy[cluster] = true
				stewards.Go(func() {
					(&steward{session: s, cluster: cluster}).run()
					select {
					case finished <- cluster:
					case <-s.ctx.Done():
					}
				})
			}
		}
		select {
		case cluster := <-finished:
			delete(busy, cluster)
		case <-now.stale:
		case <-s.ctx.Done():
		}
	}
	s.end()
	s.update(func(now *state) bool {
		now.self = 0
		return true
	})
	stewards.Wait()
	s.close()
}

// close gives up the lease, so that no one has to wait for it to run out.
func (s *session) close() {
	s.end()
	ctx, cancel := context.WithTimeout(context.Background(), revokeTime)
	defer cancel()
	_, _ = s.store.Client().Revoke(ctx, s.id)
}
