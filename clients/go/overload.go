package berth

import (
	"cmp"
	"context"
	"math/rand/v2"
	"time"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/status"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

// longestAskedPause cuts a long wait short, since the cluster's rate may be raised meanwhile.
const longestAskedPause = 2 * time.Second

func isOverload(err error) bool { return Reason(err) == pb.ErrorReason_ERROR_REASON_OVERLOADED }

// askedPause returns how long the server said to stay away, and a little more, so that those it turned
// away together do not come back together.
func askedPause(err error) time.Duration {
	for _, detail := range status.Convert(err).Details() {
		if info, ok := detail.(*errdetails.RetryInfo); ok {
			delay := min(max(info.GetRetryDelay().AsDuration(), time.Millisecond), longestAskedPause)
			return delay + rand.N(delay/2)
		}
	}
	return 0
}

// untilAdmitted makes a call again for as long as it is refused for overload. Nothing was done, so that
// is safe for any call.
func (r retryPolicy) untilAdmitted(ctx context.Context, call func() error) error {
	for {
		err := call()
		if err == nil || !isOverload(err) {
			return err
		}
		if err := r.pause(ctx, err, cmp.Or(askedPause(err), firstPause)); err != nil {
			return err
		}
	}
}
