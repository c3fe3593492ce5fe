package berth_test

import (
	"context"
	"net"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"

	berth "github.com/berth-scheduler/berth/clients/go"
)

// lateTimer has a deadline, but never ends for it.
type lateTimer struct {
	context.Context
	deadline time.Time
}

func (c lateTimer) Deadline() (time.Time, bool) { return c.deadline, true }

func TestACallTimesOutEvenIfTheServersResetBeatsTheTimer(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	// gRPC resets a call that is still unanswered at its deadline.
	mute := grpc.NewServer(grpc.UnknownServiceHandler(func(any, grpc.ServerStream) error {
		<-t.Context().Done()
		return nil
	}))
	go func() { _ = mute.Serve(listener) }()
	t.Cleanup(mute.Stop)
	client := dial(t, listener.Addr().String(), berth.WithOnRetry(func(err error) { t.Errorf("tried again after %v", err) }))
	soon := func() context.Context { return lateTimer{t.Context(), time.Now().Add(50 * time.Millisecond)} }

	_, err = client.GetPod(soon(), "", "web")
	wantCode(t, err, codes.DeadlineExceeded)
	_, err = client.Submit(soon(), pod("web", "1"))
	wantCode(t, err, codes.DeadlineExceeded)
	wantCode(t, lastError(client.Watch(soon(), nil, "")), codes.DeadlineExceeded)
	_, err = client.StartMirror(soon(), nil)
	wantCode(t, err, codes.DeadlineExceeded)
}
