package berth

import (
	"context"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"
)

const (
	firstPause   = 50 * time.Millisecond
	longestPause = 2 * time.Second
)

// retryPolicy says for how long an outage is waited out, and who hears of it.
type retryPolicy struct {
	limit   time.Duration
	onRetry func(error) // may be nil
}

// pause waits before the next try.
func (r retryPolicy) pause(ctx context.Context, failure error, length time.Duration) error {
	if r.onRetry != nil && ctx.Err() == nil {
		r.onRetry(failure)
	}
	return sleep(ctx, length)
}

// retry makes a call, which must be safe to repeat, until it is answered or the server has been
// unavailable for the limit. Overload is no outage, and is waited out for as long as ctx lasts.
func retry[Reply any](ctx context.Context, policy retryPolicy, call func() (Reply, error)) (Reply, error) {
	var backoff pauses
	var outage time.Time
	for {
		began := time.Now()
		reply, err := call()
		if policy.limit > 0 && err != nil && isOverload(err) {
			if err := policy.pause(ctx, err, backoff.next(err)); err != nil {
				return reply, err
			}
			continue
		}
		if status.Code(err) != codes.Unavailable {
			return reply, err
		}
		// A call that waited for long was being served, so its failure begins a new outage.
		if outage.IsZero() || time.Since(began) > max(policy.limit, connectTimeout+pingTimeout) {
			outage, backoff = time.Now(), pauses{}
		}
		if time.Since(outage) >= policy.limit {
			return reply, err
		}
		if err := policy.pause(ctx, err, backoff.next(err)); err != nil {
			return reply, err
		}
	}
}

// patientConn waits out overload for every unary call, and outages for those that only read.
type patientConn struct {
	grpc.ClientConnInterface
	retries retryPolicy
}

func (c patientConn) Invoke(ctx context.Context, method string, request, reply any, options ...grpc.CallOption) error {
	call := func() error { return c.ClientConnInterface.Invoke(ctx, method, request, reply, options...) }
	if !onlyReads(method) || slices.Contains(options, grpc.WaitForReady(false)) {
		return c.retries.untilAdmitted(ctx, call)
	}
	_, err := retry(ctx, c.retries, func() (any, error) { return nil, call() })
	return err
}

// onlyReads asks the protos about a method, which gRPC names as /SERVICE/METHOD.
func onlyReads(method string) bool {
	name := strings.ReplaceAll(strings.TrimPrefix(method, "/"), "/", ".")
	found, err := protoregistry.GlobalFiles.FindDescriptorByName(protoreflect.FullName(name))
	if err != nil {
		return false
	}
	options, _ := found.Options().(*descriptorpb.MethodOptions)
	return options.GetIdempotencyLevel() == descriptorpb.MethodOptions_NO_SIDE_EFFECTS
}

// pauses is an exponential backoff. Its jitter keeps a fleet from coming back all at once.
type pauses struct{ last time.Duration }

// next is at least as long as the failure asks for.
func (p *pauses) next(failure error) time.Duration {
	p.last = min(max(2*p.last, firstPause), longestPause)
	return max(p.last/2+rand.N(p.last/2), askedPause(failure))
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
