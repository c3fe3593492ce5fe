package berth

import (
	"context"
	"math/rand/v2"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

const (
	firstPause   = 50 * time.Millisecond
	longestPause = 2 * time.Second
)

// retry makes a call, which must be safe to repeat, until it is answered or the server has been
// unavailable for the limit. Overload is no outage, and is waited out for as long as ctx lasts.
func retry[Reply any](ctx context.Context, limit time.Duration, call func() (Reply, error)) (Reply, error) {
	var pause pauses
	var outage time.Time
	for {
		began := time.Now()
		reply, err := call()
		if limit > 0 && err != nil && isOverload(err) {
			if err := pause.wait(ctx, err); err != nil {
				return reply, err
			}
			continue
		}
		if status.Code(err) != codes.Unavailable {
			return reply, err
		}
		// A call that waited for long was being served, so its failure begins a new outage.
		if outage.IsZero() || time.Since(began) > max(limit, connectTimeout+pingTimeout) {
			outage, pause = time.Now(), pauses{}
		}
		if time.Since(outage) >= limit {
			return reply, err
		}
		if err := pause.wait(ctx, err); err != nil {
			return reply, err
		}
	}
}

// pauses is an exponential backoff. Its jitter keeps a fleet from coming back all at once.
type pauses struct{ last time.Duration }

// wait is at least as long as the failure asks for.
func (p *pauses) wait(ctx context.Context, failure error) error {
	p.last = min(max(2*p.last, firstPause), longestPause)
	return sleep(ctx, max(p.last/2+rand.N(p.last/2), askedPause(failure)))
}

func sleep(ctx context.Context, pause time.Duration) error {
	select {
	case <-time.After(pause):
		return nil
	case <-ctx.Done():
		return contextError(ctx)
	}
}

// contextError returns the error of a call whose context has ended, or nil if it has not.
func contextError(ctx context.Context) error {
	return fromStatus(status.FromContextError(ctx.Err()).Err())
}
