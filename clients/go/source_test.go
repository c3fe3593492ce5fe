package berth_test

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"

	berth "github.com/berth-scheduler/berth/clients/go"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

// An orchestrator has some pods, and a Source that keeps berth in step with them.
type orchestrator struct {
	*berth.Source
	server  *server
	resyncs chan resyncOutcome

	mu   sync.Mutex
	pods map[string]*pb.PodSpec
}

type resyncOutcome struct {
	result *pb.ResyncResult
	err    error
}

func (s *server) orchestrator(names ...string) *orchestrator {
	o := &orchestrator{server: s, resyncs: make(chan resyncOutcome, 1000), pods: map[string]*pb.PodSpec{}}
	for _, name := range names {
		o.pods[name] = identified(name)
	}
	return o
}

func identified(name string) *pb.PodSpec { return &pb.PodSpec{Name: name, Uid: "uid-" + name} }

func (o *orchestrator) start(config berth.SourceConfig, options ...berth.Option) *orchestrator {
	o.server.t.Helper()
	config.OnResync = func(result *pb.ResyncResult, err error) {
		select {
		case o.resyncs <- resyncOutcome{result, err}:
		default:
		}
	}
	if config.List == nil {
		config.List = o.list
	}
	var err error
	o.Source, err = o.server.dial(append(options, berth.WithSource("fleet"))...).StartSource(o.server.ctx, config)
	check(o.server.t, err)
	o.server.t.Cleanup(o.Close)
	return o
}

func (o *orchestrator) list(context.Context) (*pb.Listing, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return &pb.Listing{Pods: slices.Collect(maps.Values(o.pods))}, nil
}

// change adds or removes a pod, and tells nobody.
func (o *orchestrator) change(name string, exists bool) *pb.PodSpec {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.pods[name] = identified(name); !exists {
		delete(o.pods, name)
	}
	return identified(name)
}

func (o *orchestrator) add(names ...string) {
	o.server.t.Helper()
	for _, name := range names {
		check(o.server.t, o.Submit(o.server.ctx, o.change(name, true)))
	}
}

func (o *orchestrator) flush() {
	o.server.t.Helper()
	check(o.server.t, o.Flush(o.server.ctx))
}

func (o *orchestrator) resynced() *pb.ResyncResult {
	o.server.t.Helper()
	outcome := next(o.server, o.resyncs)
	check(o.server.t, outcome.err)
	return outcome.result
}

func next[T any](s *server, from <-chan T) (value T) {
	s.t.Helper()
	select {
	case value = <-from:
	case <-s.ctx.Done():
		s.t.Fatal("nothing came")
	}
	return value
}

func TestASourceStaysInStepAcrossARestart(t *testing.T) {
	s := newServer(t)
	o := s.orchestrator("a", "b").start(berth.SourceConfig{})
	if result := o.resynced(); result.GetMissing() != 2 {
		t.Fatalf("the first resync found %v", result)
	}
	o.add("c")
	o.flush()
	wantNames(t, s.podNames(), "a", "b", "c")

	s.stop()
	o.add("d")
	check(t, o.Release(s.ctx, berth.Ref(o.change("a", false))))
	o.change("b", false)
	s.start()
	if result := o.resynced(); result.GetRedundant() != 1 || result.GetUnchanged() != 2 || result.GetMissing() != 0 {
		t.Fatalf("the second resync found %v, and only b was never told of", result)
	}
	wantNames(t, s.podNames(), "c", "d")
}

func TestASourceResyncsAtItsIntervalFromAFreshRevision(t *testing.T) {
	s := newServer(t)
	o := s.orchestrator("a").start(berth.SourceConfig{Interval: 5 * time.Millisecond})
	o.resynced()
	results, err := s.dial(berth.WithSource("fleet")).Submit(s.ctx, identified("unlisted"))
	accepted(t, results, err)
	for o.resynced().GetRedundant() == 0 {
	}
	wantNames(t, s.podNames(), "a")
}

// Both changes find nothing to do in berth, so only their order protects them.
func TestAListingDoesNotUndoAChangeMadeWhileItWasTaken(t *testing.T) {
	s := newServer(t)
	results, err := s.dial(berth.WithSource("fleet")).Submit(s.ctx, identified("added"))
	accepted(t, results, err)
	o, taken, changed := s.orchestrator("released"), make(chan struct{}), make(chan struct{})
	o.start(berth.SourceConfig{List: func(ctx context.Context) (*pb.Listing, error) {
		listing, err := o.list(ctx)
		close(taken)
		<-changed
		return listing, err
	}})
	next(s, taken)
	o.add("added")
	check(t, o.Release(s.ctx, &pb.PodRef{Name: o.change("released", false).GetName()}))
	wantNames(t, s.podNames(), "added") // time for changes that were not kept back to arrive
	close(changed)
	o.resynced()
	o.flush()
	wantNames(t, s.podNames(), "added")
}

func TestAListingThatWaitsForTheSenderIsGivenUpAndTakenAgain(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	o, listing := s.orchestrator("a"), make(chan struct{}, 2)
	o.mu.Lock()
	o.start(berth.SourceConfig{List: func(ctx context.Context) (*pb.Listing, error) {
		listing <- struct{}{}
		return o.list(ctx)
	}})
	next(s, listing)
	o.pods["b"] = identified("b")
	check(t, o.Submit(s.ctx, o.pods["b"]))
	o.flush()
	o.mu.Unlock()
	if outcome := next(s, o.resyncs); outcome.err == nil || !strings.Contains(outcome.err.Error(), "given up") {
		t.Fatalf("the first resync ended with %v", outcome)
	}
	o.resynced()
	wantNames(t, s.podNames(), "a", "b")
}

func TestAListingThatFailsIsTakenAgain(t *testing.T) {
	s := newServer(t)
	o, errDown, failed := s.orchestrator("a"), errors.New("the database is down"), false
	o.start(berth.SourceConfig{List: func(ctx context.Context) (*pb.Listing, error) {
		if !failed {
			failed = true
			return nil, errDown
		}
		return o.list(ctx)
	}})
	if outcome := next(s, o.resyncs); !errors.Is(outcome.err, errDown) {
		t.Fatalf("the first resync ended with %v", outcome)
	}
	o.resynced()
	wantNames(t, s.podNames(), "a")
}

func TestSendWaitsWhileTooMuchIsUnacknowledged(t *testing.T) {
	s := newServer(t)
	s.stop()
	o := s.orchestrator().start(berth.SourceConfig{MaxUnacknowledged: 2})
	over, cancel := context.WithCancel(s.ctx)
	cancel()
	check(t, o.Submit(over, o.change("a", true), o.change("b", true)))
	for _, err := range []error{o.Submit(over, identified("never")), o.Flush(over)} {
		if !errors.Is(err, context.Canceled) {
			t.Fatalf("got %v from a call that had to wait", err)
		}
	}
	s.start()
	check(t, o.Submit(s.ctx, o.change("c", true), o.change("d", true), o.change("e", true)))
	o.flush()
	wantNames(t, s.podNames(), "a", "b", "c", "d", "e")
}

// shortLivedStream fails after it has received a few messages, as a poor connection would.
type shortLivedStream struct {
	grpc.ClientStream
	left int
}

func (b *shortLivedStream) RecvMsg(message any) error {
	err := b.ClientStream.RecvMsg(message)
	if b.left--; b.left < 0 {
		return errCutOff
	}
	return err
}

func TestChangesWhoseAcknowledgementsWereLostAreSentAgain(t *testing.T) {
	s := newServer(t)
	streams := 0
	breaking := grpc.WithChainStreamInterceptor(
		func(ctx context.Context, desc *grpc.StreamDesc, conn *grpc.ClientConn, method string, open grpc.Streamer, options ...grpc.CallOption) (grpc.ClientStream, error) {
			stream, err := open(ctx, desc, conn, method, options...)
			if streams++; streams > 5 {
				return stream, err
			}
			return &shortLivedStream{stream, streams}, err
		})
	o := s.orchestrator()
	o.start(berth.SourceConfig{MaxUnacknowledged: 8, OnFailure: func(item *pb.StateItem, err *berth.Error) {
		t.Errorf("%v failed: %v", item, err)
	}}, berth.WithDialOptions(breaking))
	var want []string
	for _, pod := range numbered("p", 200) {
		want = append(want, pod.GetName())
	}
	o.add(want...)
	o.flush()
	wantNames(t, s.podNames(), want...)
}

func TestAFailedChangeIsToldOfAndStopsNothing(t *testing.T) {
	s := newServer(t)
	var failed []string
	o := s.orchestrator().start(berth.SourceConfig{OnFailure: func(item *pb.StateItem, err *berth.Error) {
		failed = append(failed, item.GetSubmitPod().GetName()+" "+err.Field)
	}})
	o.resynced()
	if err := o.Submit(s.ctx, identified("unsent"), identified("\xff")); err == nil || !strings.Contains(err.Error(), "change 1 cannot be encoded") {
		t.Fatalf("a name that is no text gave %v", err)
	}
	check(t, o.Submit(s.ctx, identified("a"), pod("bad", "lots"), identified("b")))
	o.flush()
	wantNames(t, failed, "bad requests.cpu")
	wantNames(t, s.podNames(), "a", "b")
}

func TestAReplacedSourceStopsForGood(t *testing.T) {
	s := newServer(t)
	older := s.orchestrator("old").start(berth.SourceConfig{})
	older.resynced()
	newer := s.orchestrator("new").start(berth.SourceConfig{})
	next(s, older.Done())
	for _, err := range []error{older.Err(), older.Submit(s.ctx, identified("late")), older.Flush(s.ctx)} {
		if berth.Reason(err) != pb.ErrorReason_ERROR_REASON_STREAM_REPLACED {
			t.Fatalf("the older source has the error %v", err)
		}
	}
	newer.resynced()
	wantNames(t, s.podNames(), "new")
	check(t, newer.Err())
	if newer.Close(); !errors.Is(newer.Err(), berth.ErrSourceClosed) {
		t.Fatalf("a closed source has the error %v", newer.Err())
	}
}

func TestASourceOfAnUnknownClusterStops(t *testing.T) {
	s := newServer(t)
	o := s.orchestrator().start(berth.SourceConfig{}, berth.WithCluster("other"))
	next(s, o.Done())
	wantCode(t, o.Err(), codes.NotFound)
}

func TestASourceAnswersPlacements(t *testing.T) {
	s := newServer(t)
	o := s.orchestrator().start(berth.SourceConfig{})
	o.resynced()
	client := s.dial()
	results, err := client.RegisterNodes(s.ctx, berth.Node{Name: "n1", CPU: "4"}.Spec())
	accepted(t, results, err)
	// Each answer is given once the pod is in the state that it suits.
	await := func(state pb.PodState, also func(*pb.Pod) bool) *pb.Placement {
		t.Helper()
		for o.flush(); ; time.Sleep(time.Millisecond) {
			job, err := client.GetPod(s.ctx, "", "job")
			if check(t, err); job.GetPlacement().GetState() == state && (also == nil || also(job)) {
				return job.GetPlacement()
			}
		}
	}
	const assigned, running, evicting = pb.PodState_POD_STATE_ASSIGNED, pb.PodState_POD_STATE_RUNNING, pb.PodState_POD_STATE_EVICTING

	check(t, o.Submit(s.ctx, pod("job", "4")))
	check(t, o.Reject(s.ctx, pb.RejectionCause_REJECTION_CAUSE_NODE_BUSY, "no image", await(assigned, nil)))
	check(t, o.Confirm(s.ctx, await(assigned, func(job *pb.Pod) bool { return job.GetLastRejection() == "no image" })))
	shrink := &pb.PodUpdate{Pod: berth.Ref(await(running, nil)), SetRequests: map[string]string{"cpu": "3"}}
	check(t, o.Send(s.ctx, &pb.StateItem{Item: &pb.StateItem_UpdatePod{UpdatePod: shrink}}))
	check(t, o.Resized(s.ctx, await(running, nil)))
	await(running, func(job *pb.Pod) bool { return job.GetPlacement().GetResize() == nil })
	check(t, o.Submit(s.ctx, berth.Pod{Name: "urgent", CPU: "4", Priority: 1}.Spec()))
	check(t, o.Refuse(s.ctx, await(evicting, nil)))
	check(t, o.Stopped(s.ctx, await(running, nil)))
	await(pb.PodState_POD_STATE_PENDING, nil)
}
