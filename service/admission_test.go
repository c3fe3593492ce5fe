package service

import (
	"context"
	"strings"
	"testing"
	"time"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/wire"
)

func wantOverloaded(t *testing.T, err error, why string) {
	t.Helper()
	wantStatus(t, err, codes.ResourceExhausted, "OVERLOADED")
	contains(t, err, why)
	for _, detail := range status.Convert(err).Details() {
		if info, ok := detail.(*errdetails.RetryInfo); ok && info.GetRetryDelay().AsDuration() > 0 {
			return
		}
	}
	t.Fatalf("%v does not say when to try again", err)
}

func TestTheRateHoldsBackWorkButNotHeartbeatsOrTheOperator(t *testing.T) {
	r := newRig(t)
	r.createCluster("other", nil)
	r.register(node("n", "1"))
	r.configure(&pb.ClusterSettings{MaxItemsPerSecond: new(int32(1))})
	r.restart()

	// Far beyond the burst, this passes, and is owed for longer than the test may take.
	r.submit(numbered("p", 1000, smallPod)...)
	late := &pb.SubmitPodsRequest{Pods: []*pb.PodSpec{smallPod("late")}}
	wantOverloaded(t, failure(r, r.SubmitPods, late), "max_items_per_second")
	wantOverloaded(t, failure(r, r.PlacePods, toPlace(time.Second, smallPod("late"))), "max_items_per_second")
	wantOverloaded(t, failure(r, r.ListPods, &pb.ListPodsRequest{}), "max_items_per_second")

	beat := &pb.NodeHeartbeat{Node: &pb.NodeRef{Name: "n"}}
	call(r, r.Heartbeat, &pb.HeartbeatRequest{Heartbeats: []*pb.NodeHeartbeat{beat}})
	call(r, r.SubmitPods, &pb.SubmitPodsRequest{Cluster: "other", Pods: late.GetPods()})
	s := r.stream("east")
	s.do([]*pb.StateItem{{Item: &pb.StateItem_Heartbeat{Heartbeat: beat}}})

	// A stream is not refused, but waits until the rate is lifted.
	check(t, s.send(&pb.ResyncOptions{SinceRevision: s.revision}))
	_, err := s.call.Recv()
	check(t, err)
	check(t, s.send(&pb.Listing{Pods: []*pb.PodSpec{smallPod("listed")}}))
	acknowledged := make(chan error, 1)
	go func() { _, err := s.call.Recv(); acknowledged <- err }()
	select {
	case err := <-acknowledged:
		t.Fatalf("the stream was not held back: %v", err)
	case <-time.After(50 * time.Millisecond):
	}
	r.configure(&pb.ClusterSettings{MaxItemsPerSecond: new(int32(0))})
	check(t, <-acknowledged)
	wantOutcomes(t, call(r, r.SubmitPods, late).GetResults(), "created")
}

func TestARefusalForTheRateGivesTheWholeWait(t *testing.T) {
	r := newRig(t)
	r.configure(&pb.ClusterSettings{MaxItemsPerSecond: new(int32(1))})
	const owed = 1000 * time.Second
	r.submit(numbered("p", 1000, smallPod)...)
	err := failure(r, r.ListPods, &pb.ListPodsRequest{})
	wantOverloaded(t, err, "max_items_per_second")
	for _, detail := range status.Convert(err).Details() {
		if info, ok := detail.(*errdetails.RetryInfo); ok {
			delay := info.GetRetryDelay().AsDuration()
			if delay < owed-patience || delay > owed {
				t.Errorf("told to wait %v, want about %v", delay, owed)
			}
			contains(t, err, "try again in "+delay.Round(time.Millisecond).String())
		}
	}
}

func TestStreamsAreLimitedForEachCluster(t *testing.T) {
	r := newRig(t)
	r.createCluster("other", nil)
	r.configure(&pb.ClusterSettings{MaxStreams: new(int32(2))})
	r.stream("east")
	w := r.watch(nil, "")
	w.wantSnapshot(askedFor)

	wantOverloaded(t, r.watch(nil, "").end(), "max_streams")
	s := r.unopenedStream(r.conn)
	check(t, s.send(&pb.OpenStream{Source: "west"}))
	_, err := s.end()
	wantOverloaded(t, err, "max_streams")
	r.watchCluster("other", "").wantSnapshot(askedFor)
	r.backup("")

	w.stop()
	r.eventually("the watch's place was free", func() bool {
		_, err := r.watch(nil, "").stream.Recv()
		return err == nil
	})
}

// freeze stops the default cluster's writer.
func (r *rig) freeze() (thaw func()) {
	r.t.Helper()
	e, err := r.server.host.Engine("default")
	check(r.t, err)
	frozen, thaw := context.WithCancel(r.ctx)
	r.t.Cleanup(thaw)
	_, err = e.Freeze(frozen)
	check(r.t, err)
	return thaw
}

func TestWorkThatWasGivenUpKeepsItsRoomWhileItIsQueued(t *testing.T) {
	r := newRig(t)
	thaw := r.freeze()
	request := &pb.RemoveNamespacesRequest{Names: make([]string, wire.MaxBatchItems)}
	r.eventually("impatient calls filled the cluster's room", func() bool {
		brief, cancel := context.WithTimeout(r.ctx, 20*time.Millisecond)
		defer cancel()
		_, err := r.RemoveNamespaces(brief, request)
		return status.Code(err) == codes.ResourceExhausted
	})
	thaw()
	r.eventually("the room was free", func() bool { return failure(r, r.RemoveNamespaces, request) == nil })
}

func TestAStuckClusterTakesABoundedLoadAndStallsNoOther(t *testing.T) {
	for name, c := range map[string]struct {
		request *pb.RemoveNamespacesRequest
		fit     int
	}{
		"items": {&pb.RemoveNamespacesRequest{Names: numbered("ns", wire.MaxBatchItems, strings.Clone)}, 13},
		"bytes": {&pb.RemoveNamespacesRequest{Names: []string{strings.Repeat("x", 15<<20)}}, 4},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.createCluster("other", nil)
			thaw := r.freeze()

			const excess = 2
			outcomes := make(chan error)
			for range c.fit + excess {
				go func() { outcomes <- failure(r, r.RemoveNamespaces, c.request) }()
			}
			for range excess {
				wantOverloaded(t, <-outcomes, "too many calls under way")
			}
			call(r, r.SubmitPods, &pb.SubmitPodsRequest{Cluster: "other", Pods: []*pb.PodSpec{smallPod("p")}})
			beaten := begin(r.ctx, r.Heartbeat, &pb.HeartbeatRequest{Heartbeats: numbered("n", wire.MaxBatchItems, func(name string) *pb.NodeHeartbeat {
				return &pb.NodeHeartbeat{Node: &pb.NodeRef{Name: name}}
			})})

			thaw()
			for range c.fit {
				check(t, <-outcomes)
			}
			_, err := beaten()
			check(t, err)
			call(r, r.RemoveNamespaces, c.request)
		})
	}
}
