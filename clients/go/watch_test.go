package berth_test

import (
	"context"
	"fmt"
	"io"
	"iter"
	"strings"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"

	berth "github.com/berth-scheduler/berth/clients/go"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

// watch returns a function that waits for a watch's next update.
func watch(t *testing.T, ctx context.Context, client *berth.Client, cursor string) func() berth.Update[*pb.PlacementEvent] {
	next, stop := iter.Pull2(client.Watch(ctx, nil, cursor))
	t.Cleanup(stop)
	return func() berth.Update[*pb.PlacementEvent] {
		t.Helper()
		update, err, open := next()
		check(t, err)
		if !open {
			t.Fatal("the watch ended without an error")
		}
		return update
	}
}

func eventNames(update berth.Update[*pb.PlacementEvent]) (names []string) {
	for _, event := range update.Events {
		names = append(names, event.GetPlacement().GetName())
	}
	return names
}

// submit adds pods to a cluster that has no nodes, so that each makes one event. It returns their names.
func (s *server) submit(pods ...*pb.PodSpec) (names []string) {
	s.t.Helper()
	results, err := s.dial().Submit(s.ctx, pods...)
	accepted(s.t, results, err)
	for _, pod := range pods {
		names = append(names, pod.GetName())
	}
	return names
}

func TestWatchResumesAcrossRestartsWithNoGapOrRepeat(t *testing.T) {
	s := newServer(t)
	next := watch(t, s.ctx, s.dial(), "")
	if first := next(); !first.Snapshot || first.Cursor == "" {
		t.Fatalf("the watch began with %+v", first)
	}
	var got, want []string
	for round := range 3 {
		want = append(want, s.submit(numbered(fmt.Sprint("before-", round), 20)...)...)
		s.stop()
		s.start()
		want = append(want, s.submit(numbered(fmt.Sprint("after-", round), 20)...)...)
		for len(got) < len(want) {
			update := next()
			if update.Snapshot {
				t.Fatalf("the watch started again, because of %v", update.Reset)
			}
			got = append(got, eventNames(update)...)
		}
		wantNames(t, got, want...)
	}
}

// breakingStream breaks once, after a message that leaves its update unfinished.
type breakingStream struct {
	grpc.ClientStream
	cause      *error
	unfinished bool
}

func (s *breakingStream) RecvMsg(message any) error {
	if cause := *s.cause; s.unfinished && cause != nil {
		*s.cause = nil
		return cause
	}
	err := s.ClientStream.RecvMsg(message)
	s.unfinished = message.(*pb.WatchPlacementsResponse).GetCursor() == ""
	return err
}

func breakMidway(cause *error) berth.Option {
	return berth.WithDialOptions(grpc.WithChainStreamInterceptor(
		func(ctx context.Context, desc *grpc.StreamDesc, conn *grpc.ClientConn, method string, open grpc.Streamer, options ...grpc.CallOption) (grpc.ClientStream, error) {
			stream, err := open(ctx, desc, conn, method, options...)
			return &breakingStream{ClientStream: stream, cause: cause}, err
		}))
}

// bulky returns pods whose events take several messages.
func bulky(prefix string) []*pb.PodSpec {
	pods := numbered(prefix, 30)
	for _, pod := range pods {
		pod.Annotations = map[string]string{"script": strings.Repeat("x", 100<<10)}
	}
	return pods
}

func TestWatchYieldsOnlyWholeUpdates(t *testing.T) {
	s := newServer(t)
	var cause error
	next := watch(t, s.ctx, s.dial(breakMidway(&cause)), "")
	for _, step := range []struct {
		name  string
		cause error
	}{{"snapshot", errCutOff}, {"change", errCutOff}, {"change-through-proxy", io.EOF}} {
		want := s.submit(bulky(step.name)...)
		cause = step.cause
		update := next()
		for len(update.Events) == 0 {
			update = next()
		}
		if cause != nil || update.Snapshot != (step.name == "snapshot") {
			t.Fatalf("%s: the stream broke: %v; the update is a snapshot: %v", step.name, cause == nil, update.Snapshot)
		}
		wantNames(t, eventNames(update), want...)
	}
}

func TestWatchGoesOnFromACursor(t *testing.T) {
	s := newServer(t)
	s.submit(pod("seen", "1"))
	seen := watch(t, s.ctx, s.dial(), "")()
	s.submit(pod("missed", "1"))

	next := watch(t, s.ctx, s.dial(), seen.Cursor)
	update := next()
	for len(update.Events) == 0 {
		update = next()
	}
	wantNames(t, eventNames(update), "missed")
	if update.Snapshot || update.Revision <= seen.Revision {
		t.Errorf("after revision %d came %+v", seen.Revision, update)
	}
}

func TestWatchSaysWhyItStartsAgain(t *testing.T) {
	old, s := newServer(t), newServer(t)
	cursor := watch(t, old.ctx, old.dial(), "")().Cursor
	want := s.submit(bulky("web")...)
	update := watch(t, s.ctx, s.dial(), cursor)()
	if !update.Snapshot || update.Reset != pb.ResetReason_RESET_REASON_OTHER_LOG {
		t.Errorf("got snapshot %v and reset %v", update.Snapshot, update.Reset)
	}
	wantNames(t, eventNames(update), want...)
}

func TestWatchEnds(t *testing.T) {
	endedBy := func(t *testing.T, end func(*server, *berth.Client, context.CancelFunc)) (last error) {
		s := newServer(t)
		client := s.dial()
		ctx, cancel := context.WithCancel(s.ctx)
		defer cancel()
		for _, last = range client.Watch(ctx, nil, "") {
			end(s, client, cancel)
		}
		return last
	}
	for name, end := range map[string]func(*server, *berth.Client, context.CancelFunc){
		"with its context":   func(_ *server, _ *berth.Client, cancel context.CancelFunc) { cancel() },
		"with its client":    func(_ *server, client *berth.Client, _ context.CancelFunc) { _ = client.Close() },
		"with a server away": func(s *server, client *berth.Client, _ context.CancelFunc) { s.stop(); _ = client.Close() },
	} {
		t.Run(name, func(t *testing.T) { wantCode(t, endedBy(t, end), codes.Canceled) })
	}
	t.Run("when refused", func(t *testing.T) {
		s := newServer(t)
		wantCode(t, lastError(s.dial().Watch(s.ctx, nil, "no cursor")), codes.InvalidArgument)
	})
}
