package replica

import (
	"context"
	"errors"
	"fmt"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/codec"
	"github.com/berth-scheduler/berth/internal/wire"
	"github.com/berth-scheduler/berth/service/internal/rpc"
)

const (
	// loadTime is how long a call waits for a leader, beyond the lease of one that has crashed.
	loadTime = 5 * time.Second
	// Calls that wait may weigh maxWaitingBytes together, and each weighs callBytes more than its request.
	maxWaitingBytes = 128 << 20
	callBytes       = 8 << 10
)

// errNotTaken means that a call has had no effect, so that it is safe to send it again.
var errNotTaken = errors.New("the call was not taken")

// A journey is one call's way to its cluster's leader.
type journey struct {
	cluster string
	request proto.Message // or a stream's first message; nil if it is not held here
	// here handles the call in this process. The seat is nil for a cluster that does not exist.
	here func(*seat) error
	// there forwards the call. It is nil for one that has been forwarded already, which fails with errNotTaken instead.
	there func(*link) error
}

// weight is about the memory that holding the call takes.
func (j journey) weight() int64 { return int64(callBytes + codec.Size(j.request)) }

// route sees a call to its leader, and waits for a while if there is none.
func (r *Replica) route(ctx context.Context, j journey) error {
	for deadline := time.Now().Add(r.config.Lease + loadTime); ; {
		now := r.state.Load()
		if err := r.attempt(ctx, now, j); !errors.Is(err, errNotTaken) || j.there == nil && !now.isTaking(j.cluster) {
			return err
		}
		weight := j.weight()
		if time.Now().After(deadline) || !r.waiting.TryAcquire(weight) {
			return noLeader(j.cluster)
		}
		select {
		case <-now.stale:
		case <-time.After(retryPause):
		case <-ctx.Done():
		}
		if r.waiting.Release(weight); ctx.Err() != nil {
			return ended(ctx)
		}
	}
}

func (r *Replica) attempt(ctx context.Context, now *state, j journey) error {
	o := now.offices[j.cluster]
	if s := now.seats[j.cluster]; s.stands(o) && s.enter() {
		return j.here(s)
	}
	switch {
	case j.there == nil:
		return errNotTaken
	case o.log == "":
		return r.attemptUnknown(ctx, j)
	case o.leader == now.self:
		return errNotTaken
	}
	if leader := r.peers.link(o.leader); leader != nil {
		return j.there(leader)
	}
	return errNotTaken
}

// attemptUnknown asks etcd first, since another replica may have just made the cluster.
func (r *Replica) attemptUnknown(ctx context.Context, j journey) error {
	if wire.CheckName("cluster", j.cluster) != nil {
		return j.here(nil)
	}
	if exists, err := r.store.Has(ctx, j.cluster); err != nil || exists {
		return errNotTaken
	}
	return j.here(nil)
}

// isTaking reports whether this replica leads a cluster, or is about to.
func (s *state) isTaking(cluster string) bool {
	o := s.offices[cluster]
	return s.self != 0 && o.log != "" && (o.leader == s.self || o.heir == s.self && o.heirReady)
}

func unavailable(format string, args ...any) error {
	return rpc.Error(codes.Unavailable, pb.ErrorReason_ERROR_REASON_UNAVAILABLE, fmt.Sprintf(format, args...))
}

func noLeader(cluster string) error {
	return unavailable("cluster %q has no leader that this replica can reach; nothing was done, so send the same call again, "+
		"and if this lasts, check etcd and the replicas' peer addresses", cluster)
}

// ended is the error of a call whose context has.
func ended(ctx context.Context) error {
	cause := context.Cause(ctx)
	if _, isStatus := status.FromError(cause); isStatus {
		return cause
	} else if errors.Is(cause, context.Canceled) || errors.Is(cause, context.DeadlineExceeded) {
		return status.FromContextError(cause).Err()
	}
	return unavailable("the server is stopping; a write may or may not have happened, so send the same call again")
}
