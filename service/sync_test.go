package service

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

// A stateStream is a call of StreamState that numbers its messages.
type stateStream struct {
	t        *testing.T
	call     pb.SyncService_StreamStateClient
	stop     context.CancelFunc
	sequence int64 // of the next message
	revision int64 // of the last acknowledgement
}

func (r *rig) unopenedStream(conn *grpc.ClientConn) *stateStream {
	r.t.Helper()
	ctx, stop := context.WithCancel(r.ctx)
	r.t.Cleanup(stop)
	call, err := pb.NewSyncServiceClient(conn).StreamState(ctx)
	check(r.t, err)
	return &stateStream{t: r.t, call: call, stop: stop}
}

func (r *rig) stream(source string) *stateStream {
	r.t.Helper()
	s := r.unopenedStream(r.conn)
	s.do(&pb.OpenStream{Source: source})
	return s
}

// send sends an OpenStream, a step of a resync, or items.
func (s *stateStream) send(body any) error {
	message := &pb.StreamStateRequest{Sequence: s.sequence}
	switch body := body.(type) {
	case *pb.OpenStream:
		message.Message = &pb.StreamStateRequest_Open{Open: body}
	case []*pb.StateItem:
		message.Message = &pb.StreamStateRequest_Items{Items: &pb.StateItems{Items: body}}
	case *pb.ResyncOptions:
		message.Message = &pb.StreamStateRequest_ResyncBegin{ResyncBegin: body}
	case *pb.Listing:
		message.Message = &pb.StreamStateRequest_ResyncChunk{ResyncChunk: body}
	case *pb.ResyncCommit:
		message.Message = &pb.StreamStateRequest_ResyncCommit{ResyncCommit: body}
	}
	s.sequence++
	return s.call.Send(message)
}

// do sends messages, and returns their acknowledgements as one.
func (s *stateStream) do(bodies ...any) *pb.StreamStateResponse {
	s.t.Helper()
	for _, body := range bodies {
		check(s.t, s.send(body))
	}
	var failures []*pb.ItemFailure
	for {
		ack, err := s.call.Recv()
		check(s.t, err)
		if failures = append(failures, ack.GetFailures()...); ack.GetSequence() == s.sequence-1 {
			ack.Failures, s.revision = failures, ack.GetRevision()
			return ack
		}
	}
}

// end returns the error that the stream ends with, and the last message that was acknowledged before it.
func (s *stateStream) end() (acknowledged int64, err error) {
	for {
		ack, err := s.call.Recv()
		if err != nil {
			return acknowledged, err
		}
		acknowledged = ack.GetSequence()
	}
}

// flood sends messages in the background until the stream ends, and counts them.
func (s *stateStream) flood(body func(sequence int64) any) *atomic.Int64 {
	var sent atomic.Int64
	go func() {
		for s.send(body(s.sequence)) == nil {
			sent.Add(1)
		}
	}()
	return &sent
}

func submitting(pods ...*pb.PodSpec) []*pb.StateItem {
	return each(pods, func(p *pb.PodSpec) *pb.StateItem { return &pb.StateItem{Item: &pb.StateItem_SubmitPod{SubmitPod: p}} })
}

func nthPod(n int64) any { return submitting(smallPod(fmt.Sprintf("p-%07d", n))) }

func describeFailure(f *pb.ItemFailure) string {
	reason := strings.TrimPrefix(f.GetError().GetReason().String(), "ERROR_REASON_")
	return strings.TrimSpace(fmt.Sprintf("%d.%d %s %s", f.GetSequence(), f.GetIndex(), reason, f.GetError().GetField()))
}

func TestAStreamCarriesEveryKindOfWrite(t *testing.T) {
	r := newRig(t)
	s := r.stream("fleet")
	beating, owned := node("n", "4"), smallPod("owned")
	beating.Heartbeats, owned.Owners = true, []string{"job"}
	ack := s.do([]*pb.StateItem{
		{Item: &pb.StateItem_RegisterNode{RegisterNode: beating}},
		{Item: &pb.StateItem_RegisterNode{RegisterNode: node("gone", "4")}},
		{Item: &pb.StateItem_RemoveNode{RemoveNode: &pb.NodeRemoval{Node: &pb.NodeRef{Name: "gone"}}}},
		{Item: &pb.StateItem_UpdateNode{UpdateNode: &pb.NodeUpdate{Node: &pb.NodeRef{Name: "n"}, SetLabels: labels{"rack": "7"}}}},
		{Item: &pb.StateItem_Heartbeat{Heartbeat: &pb.NodeHeartbeat{Node: &pb.NodeRef{Name: "n"}, Numbers: map[string]float64{"load": 2}}}},
	}, submitting(smallPod("kept"), smallPod("released"), owned))
	equal(t, "failures", ack.GetFailures(), nil)
	ack = s.do([]*pb.StateItem{
		{Item: &pb.StateItem_ReportPod{ReportPod: reportOf(r.pod("kept").GetPlacement(), pb.Outcome_OUTCOME_RUNNING)}},
		{Item: &pb.StateItem_UpdatePod{UpdatePod: &pb.PodUpdate{Pod: named("kept"), SetLabels: labels{"app": "web"}}}},
		{Item: &pb.StateItem_ReleasePod{ReleasePod: &pb.PodRelease{Pod: named("released")}}},
		{Item: &pb.StateItem_ReleaseOwner{ReleaseOwner: &pb.OwnerRef{Name: "job"}}},
	})
	equal(t, "failures", ack.GetFailures(), nil)

	n, kept := r.node("n"), r.pod("kept")
	equal(t, "nodes", r.counts().GetNodes(), 1)
	equal(t, "the node", []any{n.GetSource(), n.GetOverrides().GetLabels()["rack"], n.GetLiveNumbers()["load"]}, []any{"fleet", "7", 2.0})
	equal(t, "pods", r.podNames(&pb.ListPodsRequest{}), []string{"kept"})
	equal(t, "the pod", []any{kept.GetSource(), kept.GetPlacement().GetState(), kept.GetPlacement().GetLabels()["app"]},
		[]any{"fleet", pb.PodState_POD_STATE_RUNNING, "web"})
	equal(t, "revision", ack.GetRevision(), kept.GetPlacement().GetVersion())
}

func TestItemsOfAStreamFailAlone(t *testing.T) {
	r := newRig(t)
	ack := r.stream("fleet").do(submitting(smallPod("a"), pod("bad", "lots")), append(submitting(pod("a", "2"), smallPod("b")), &pb.StateItem{}))
	equal(t, "failures", each(ack.GetFailures(), describeFailure), []string{"1.1 INVALID_FIELD requests.cpu", "2.0 POD_EXISTS", "2.2 INVALID_FIELD item"})
	equal(t, "pods", r.podNames(&pb.ListPodsRequest{}), []string{"a", "b"})
}

func TestEveryFailureIsToldInRepliesThatFitAMessage(t *testing.T) {
	r := newRig(t)
	long := strings.Repeat("x", 500)
	items := numbered(long, 5000, func(name string) *pb.StateItem {
		return &pb.StateItem{Item: &pb.StateItem_UpdatePod{UpdatePod: &pb.PodUpdate{Pod: &pb.PodRef{Namespace: long, Name: name}}}}
	})
	equal(t, "failures", len(r.stream("fleet").do(items, items).GetFailures()), 10_000)
}

func TestABadMessageEndsTheStreamAfterThoseBeforeIt(t *testing.T) {
	r := newRig(t)
	open, readOnly := &pb.OpenStream{Source: "fleet"}, &pb.OpenStream{Source: "fleet", ReadOnly: true}
	good, begin := submitting(smallPod("a")), &pb.ResyncOptions{SinceRevision: 1}
	for _, c := range []struct {
		field  string
		bodies []any
	}{
		{"open", []any{good}},
		{"open.source", []any{&pb.OpenStream{}}},
		{"open", []any{open, good, open}},
		{"message", []any{open, good, nil}},
		{"items.items", []any{open, submitting(numbered("p", 5001, smallPod)...)}},
		{"resync_begin.since_revision", []any{open, &pb.ResyncOptions{}}},
		{"resync_chunk", []any{open, good, &pb.Listing{}}},
		{"resync_commit", []any{open, begin, &pb.ResyncCommit{}, &pb.ResyncCommit{}}},
		{"items", []any{readOnly, good}},
		{"resync_begin.dry_run", []any{readOnly, begin}},
	} {
		s := r.unopenedStream(r.conn)
		for _, body := range c.bodies {
			check(t, s.send(body))
		}
		acknowledged, err := s.end()
		wantStatus(t, err, codes.InvalidArgument, "INVALID_FIELD", c.field)
		equal(t, c.field+": acknowledged", acknowledged, max(0, s.sequence-2))
	}

	s := r.stream("fleet")
	s.sequence++
	check(t, s.send(submitting(smallPod("after-a-gap"))))
	_, err := s.end()
	wantStatus(t, err, codes.InvalidArgument, "INVALID_FIELD", "sequence")
	equal(t, "pods", r.podNames(&pb.ListPodsRequest{}), []string{"a"})
}

func TestManyMessagesShareASyncAndAHalfCloseWaitsForThem(t *testing.T) {
	var syncs atomic.Int64
	slowDisk := errorfs.InjectorFunc(func(op errorfs.Op) error {
		if op.Kind == errorfs.OpFileSync || op.Kind == errorfs.OpFileSyncData {
			syncs.Add(1)
			time.Sleep(5 * time.Millisecond)
		}
		return nil
	})
	const messages = 2000
	r := newTunedRig(t, tuning{files: errorfs.Wrap(vfs.Default, slowDisk)})
	s, before := r.stream("fleet"), syncs.Load()
	for n := range int64(messages) {
		check(t, s.send(nthPod(n)))
	}
	check(t, s.call.CloseSend())
	acknowledged, err := s.end()
	equal(t, "the end", []any{acknowledged, errors.Is(err, io.EOF)}, []any{int64(messages), true})
	if count := syncs.Load() - before; count == 0 || count > messages/4 {
		t.Fatalf("%d messages took %d syncs", messages, count)
	}
}

func TestAStopLeavesAPrefixWithAllThatWasAcknowledged(t *testing.T) {
	r := newRig(t)
	s := r.stream("fleet")
	s.flood(nthPod)
	r.eventually("some pods came", func() bool { return r.counts().GetPendingPods() > 100 })
	r.restart()
	acknowledged, err := s.end()
	equal(t, "code", status.Code(err), codes.Unavailable)
	names := r.podNames(&pb.ListPodsRequest{PageSize: 5000})
	if int64(len(names)) < acknowledged || names[len(names)-1] != fmt.Sprintf("p-%07d", len(names)) {
		t.Fatalf("%d pods were acknowledged, and %d are left, up to %s", acknowledged, len(names), names[len(names)-1])
	}
}

func TestNothingOfAReplacedStreamFollowsItsSuccessor(t *testing.T) {
	r := newRig(t)
	r.register(node("n", "4"))
	other := r.stream("other")
	for round, older := 0, r.stream("fleet"); round < 10; round++ {
		before := r.node("n").GetVersion()
		older.flood(func(sequence int64) any {
			update := &pb.NodeUpdate{Node: &pb.NodeRef{Name: "n"}, SetLabels: labels{"by": fmt.Sprint(round, "-", sequence)}}
			return []*pb.StateItem{{Item: &pb.StateItem_UpdateNode{UpdateNode: update}}}
		})
		r.eventually("the older stream wrote", func() bool { return r.node("n").GetVersion() > before })
		newer := r.stream("fleet")
		_, err := older.end()
		wantStatus(t, err, codes.Aborted, "STREAM_REPLACED")
		if version := r.node("n").GetVersion(); version > newer.revision {
			t.Fatalf("the newer stream opened at revision %d, and the older wrote at %d", newer.revision, version)
		}
		older = newer
	}
	equal(t, "failures of another source", other.do(submitting(smallPod("a"))).GetFailures(), nil)
}

func TestASenderThatNeverReadsIsHeldBackAndCanBeReplaced(t *testing.T) {
	r := newRig(t)
	s := r.unopenedStream(dial(t, r.server.Addr(), grpc.WithStaticStreamWindowSize(64<<10)))
	s.do(&pb.OpenStream{Source: "fleet"})
	// Each message is 1 MB, and has failures that fill the caller's window.
	failing := submitting(numbered(strings.Repeat("x", 200), 4999, func(name string) *pb.PodSpec { return &pb.PodSpec{Name: name + " "} })...)
	sent := s.flood(func(n int64) any { return append(nthPod(n).([]*pb.StateItem), failing...) })

	// Another stream is not delayed, and gives the flood the time to show any lack of a bound.
	other := r.stream("other")
	for quiet, last := 0, int64(0); quiet < 4; quiet++ {
		other.do(failing)
		if now := sent.Load(); now > 20 {
			t.Fatalf("%d messages were taken, with no acknowledgement read", now)
		} else if now != last {
			quiet, last = 0, now
		}
	}
	r.stream("fleet")
	_, err := s.end()
	wantStatus(t, err, codes.Aborted, "STREAM_REPLACED")
}
