package replica

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
	"google.golang.org/grpc"

	"github.com/berth-scheduler/berth/service/internal/engine"
	"github.com/berth-scheduler/berth/service/internal/store/etcd"
)

const (
	// retryPause comes between tries at something that should soon work.
	retryPause = 100 * time.Millisecond
	// handOverTime is how long a replica that is leaving waits for its heirs.
	handOverTime = 15 * time.Second
)

// Config is what a replica needs.
type Config struct {
	Store  *etcd.Store
	Logger *slog.Logger
	// Name is for people. Address is where other replicas reach the listener given to Serve.
	Name, Address string
	// Lease is how long a silent replica keeps its clusters.
	Lease time.Duration
	// CompactEvery is zero if etcd's history is left alone.
	CompactEvery time.Duration
	// EngineConfig returns all of a cluster's engine.Config but the Store.
	EngineConfig func(cluster string) engine.Config
	DialOptions  []grpc.DialOption
}

// Replica implements api.Host. It is safe for concurrent use.
type Replica struct {
	config  Config
	store   *etcd.Store
	logger  *slog.Logger
	peers   *peers
	waiting *semaphore.Weighted // the bytes of the calls that wait for a leader

	updating sync.Mutex
	state    atomic.Pointer[state]
	counts   counts

	stop    context.CancelFunc
	running sync.WaitGroup
}

// A state is what a replica knows at one instant. It never changes.
type state struct {
	*directory
	self    memberID // zero between leases
	leaving bool
	seats   map[string]*seat
	// rollbacks counts the times that etcd's revision has gone backwards.
	rollbacks int
	// stale is closed once there is a state that differs.
	stale chan struct{}
}

// update replaces the state. Its argument reports whether the change is worth waking anyone for.
func (r *Replica) update(change func(*state) bool) {
	r.updating.Lock()
	defer r.updating.Unlock()
	next := *r.state.Load()
	if change(&next) {
		defer close(next.stale)
		next.stale = make(chan struct{})
	}
	r.state.Store(&next)
}

func (r *Replica) setSeat(cluster string, to *seat) {
	r.update(func(s *state) bool {
		if s.seats = maps.Clone(s.seats); to == nil {
			delete(s.seats, cluster)
		} else {
			s.seats[cluster] = to
		}
		return true
	})
}

// New returns a replica that has yet to join the others.
func New(config Config) (*Replica, error) {
	r := &Replica{config: config, store: config.Store, logger: config.Logger, waiting: semaphore.NewWeighted(maxWaitingBytes)}
	r.state.Store(&state{directory: &directory{}, seats: map[string]*seat{}, stale: make(chan struct{})})
	var err error
	if r.peers, err = newPeers(&r.counts, config.DialOptions); err != nil {
		return nil, fmt.Errorf("make a certificate for the other replicas: %w", err)
	}
	return r, nil
}

// Join becomes a member, and begins to take its share of the clusters.
func (r *Replica) Join() error {
	ctx, stop := context.WithCancel(context.Background())
	first, err := r.openSession(ctx)
	if err != nil {
		stop()
		return fmt.Errorf("join the other replicas: %w", err)
	}
	r.stop = stop
	r.running.Go(func() { r.followDirectory(ctx) })
	r.running.Go(func() { r.stayMember(ctx, first) })
	r.startChores(ctx)
	return nil
}

// Serve serves the other replicas, on a server that was made with ServerOptions, until that stops.
func (r *Replica) Serve(server *grpc.Server, listener net.Listener) error {
	return server.Serve(countingListener{listener, &r.counts})
}

// Ready reports whether the replica is a member that means to stay, and none of its clusters is reloading.
func (r *Replica) Ready() bool {
	for _, e := range r.Led() {
		if e.Reloading() {
			return false
		}
	}
	s := r.state.Load()
	return s.self != 0 && !s.leaving
}

// HandOver returns once the replica's clusters have gone to others, or there is no one to take them.
func (r *Replica) HandOver() {
	r.update(func(s *state) bool {
		s.leaving = true
		return true
	})
	late := time.After(handOverTime)
	for s := r.state.Load(); s.hasToHandOver(); s = r.state.Load() {
		select {
		case <-s.stale:
		case <-late:
			r.logger.Warn("stopping before every cluster has been handed over", "waited", handOverTime)
			return
		}
	}
}

func (s *state) hasToHandOver() bool {
	if s.self == 0 {
		return false
	}
	for cluster, o := range s.offices {
		if o.leader == s.self && s.plan[cluster] != 0 {
			return true
		}
	}
	return false
}

// Close closes the replica's engines, and gives up its lease.
func (r *Replica) Close() {
	if r.stop != nil {
		r.stop()
	}
	r.running.Wait()
	r.peers.close()
}

// pause reports whether ctx outlasted it.
func pause(ctx context.Context, length time.Duration) bool {
	select {
	case <-time.After(length):
		return true
	case <-ctx.Done():
		return false
	}
}
