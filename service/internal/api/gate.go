package api

import (
	"cmp"
	"fmt"
	"sync"
	"time"

	"golang.org/x/time/rate"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/types/known/durationpb"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/wire"
	"github.com/berth-scheduler/berth/service/internal/rpc"
)

const (
	// Callers are told to come back after busyDelay if a lane is full. A stream that waits for the rate
	// looks again after longestDelay at most, since it may have been raised.
	busyDelay     = 100 * time.Millisecond
	shortestDelay = 10 * time.Millisecond
	longestDelay  = 2 * time.Second
)

// A lane is a kind of call with room of its own, so that a flood of one kind shuts out no other.
type lane int

const (
	workLane lane = iota
	// Waiting calls stay for long, and must not keep out the releases that they wait for.
	waitingLane
	// No rate applies to heartbeats, since refusing them would make healthy nodes silent.
	heartbeatLane
	// Nor to the calls with which an operator mends an overload.
	controlLane
	// Plans wait for their turn, and must not fill the room for work meanwhile.
	planLane
	backupLane
	streamLane
	laneCount
)

// A load is what is in flight.
type load struct{ calls, items, bytes int }

// Each room takes the largest call. That of work is also how much can be ahead of a heartbeat at the writer.
var lanes = [laneCount]struct {
	name  string
	room  load
	rated bool
	delay time.Duration
}{
	workLane:      {"calls under way", load{8192, 1 << 16, 4 * wire.MaxRequestBytes}, true, busyDelay},
	waitingLane:   {"calls that wait for room", load{20_000, 1 << 18, 8 * wire.MaxRequestBytes}, true, longestDelay / 2},
	heartbeatLane: {"heartbeats under way", load{20_000, 1 << 16, 2 * wire.MaxRequestBytes}, false, busyDelay},
	controlLane:   {"calls about its settings under way", load{1024, 1024, 2 * wire.MaxRequestBytes}, false, busyDelay},
	planLane:      {"plans under way", load{64, 1 << 16, 2 * wire.MaxRequestBytes}, false, longestDelay / 2},
	backupLane:    {"backups and restores under way", load{4, 4, 0}, false, longestDelay},
	streamLane:    {"streams open (max_streams)", load{wire.DefaultMaxStreams, wire.DefaultMaxStreams, 0}, false, longestDelay},
}

// A gate keeps count of what one cluster is taking.
type gate struct {
	mu       sync.Mutex
	inFlight [laneCount]load
	bucket   *rate.Limiter
}

// enter admits a call, which must then leave, or says when to come back.
func (g *gate) enter(l lane, call load, settings *model.Settings) (leave func(), _ error) {
	room := lanes[l].room
	if l == streamLane {
		room.calls = cmp.Or(int(settings.MaxStreams), room.calls)
		room.items = room.calls
	}
	leave = func() { g.add(l, call, -1) }
	if total := g.add(l, call, +1); total.calls > room.calls || total.items > room.items || total.bytes > room.bytes {
		leave()
		return nil, overloaded(lanes[l].delay, "the cluster has too many "+lanes[l].name)
	}
	if lanes[l].rated {
		if delay := g.spend(call.items, settings.MaxItemsPerSecond); delay > 0 {
			leave()
			return nil, overloaded(delay, fmt.Sprintf("the cluster takes %d items a second (max_items_per_second)", settings.MaxItemsPerSecond))
		}
	}
	return leave, nil
}

func (g *gate) add(l lane, call load, sign int) load {
	g.mu.Lock()
	defer g.mu.Unlock()
	total := &g.inFlight[l]
	*total = load{total.calls + sign*call.calls, total.items + sign*call.items, total.bytes + sign*call.bytes}
	return *total
}

// spend takes items from the rate and returns zero, or returns how long to wait before asking again.
//
// One token lets any batch in, and the rest is owed. Were a batch to need all its tokens at once, one
// beyond the burst could never pass, and small calls would starve large ones.
func (g *gate) spend(items int, perSecond int32) time.Duration {
	if perSecond <= 0 {
		return 0
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	burst, now := int(perSecond), time.Now()
	if g.bucket == nil || g.bucket.Burst() != burst {
		g.bucket = rate.NewLimiter(rate.Limit(perSecond), burst)
	}
	if owed := 1 - g.bucket.TokensAt(now); owed > 0 {
		return max(time.Duration(owed/float64(perSecond)*float64(time.Second)), shortestDelay)
	}
	for ; items > 0; items -= burst {
		g.bucket.ReserveN(now, min(items, burst))
	}
	return 0
}

func overloaded(delay time.Duration, why string) error {
	return rpc.Error(codes.ResourceExhausted, pb.ErrorReason_ERROR_REASON_OVERLOADED,
		fmt.Sprintf("%s; nothing was done, so try again in %v", why, delay.Round(time.Millisecond)),
		&errdetails.RetryInfo{RetryDelay: durationpb.New(delay)})
}
