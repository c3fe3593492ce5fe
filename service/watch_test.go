package service

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/proto"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/service/internal/watch"
)

type watcher struct {
	t      *testing.T
	stream pb.PlacementService_WatchPlacementsClient
	stop   context.CancelFunc
	// These are of the last whole unit.
	cursor   string
	revision int64
}

func (r *rig) watch(filter *pb.PodFilter, cursor string) *watcher {
	r.t.Helper()
	return r.watchOn(r.conn, filter, cursor)
}

func (r *rig) watchOn(conn *grpc.ClientConn, filter *pb.PodFilter, cursor string) *watcher {
	r.t.Helper()
	ctx, stop := context.WithCancel(r.ctx)
	r.t.Cleanup(stop)
	stream, err := pb.NewPlacementServiceClient(conn).WatchPlacements(ctx, &pb.WatchPlacementsRequest{Filter: filter, Cursor: cursor})
	check(r.t, err)
	return &watcher{t: r.t, stream: stream, stop: stop}
}

// unit returns the messages up to the next cursor, merged.
func (w *watcher) unit() *pb.WatchPlacementsResponse {
	w.t.Helper()
	unit := &pb.WatchPlacementsResponse{}
	for first := true; unit.GetCursor() == ""; first = false {
		message, err := w.stream.Recv()
		check(w.t, err)
		if size := proto.Size(message); size > 1<<20 {
			w.t.Fatalf("a message has %d bytes", size)
		}
		if !first && (message.GetSnapshot() != unit.GetSnapshot() || message.GetResetReason() != 0) {
			w.t.Fatal("a unit changed its kind half way")
		}
		proto.Merge(unit, message)
	}
	w.cursor, w.revision = unit.GetCursor(), unit.GetRevision()
	return unit
}

// wantSnapshot checks that a snapshot comes next, and returns its events.
func (w *watcher) wantSnapshot(reason pb.ResetReason) []string {
	w.t.Helper()
	unit := w.unit()
	equal(w.t, "is a snapshot", unit.GetSnapshot(), true)
	equal(w.t, "reset reason", unit.GetResetReason(), reason)
	return each(unit.GetEvents(), describe)
}

// want checks that just these changes come next.
func (w *watcher) want(events ...string) {
	w.t.Helper()
	var got []string
	for len(got) < len(events) {
		unit := w.unit()
		equal(w.t, "is a snapshot", unit.GetSnapshot(), false)
		got = append(got, each(unit.GetEvents(), describe)...)
	}
	equal(w.t, "events", got, events)
}

// end returns the error that the stream ends with.
func (w *watcher) end() error {
	for {
		if _, err := w.stream.Recv(); err != nil {
			return err
		}
	}
}

func describe(e *pb.PlacementEvent) string {
	p := e.GetPlacement()
	if e.GetRemoval() != 0 {
		return p.GetName() + " " + strings.TrimPrefix(e.GetRemoval().String(), "REMOVAL_REASON_")
	}
	return strings.TrimSpace(p.GetName() + " " + strings.TrimPrefix(p.GetState().String(), "POD_STATE_") + " " + p.GetNode())
}

const (
	askedFor = pb.ResetReason_RESET_REASON_UNSPECIFIED
	tooOld   = pb.ResetReason_RESET_REASON_CURSOR_TOO_OLD
	otherLog = pb.ResetReason_RESET_REASON_OTHER_LOG
)

// Scenario 9.
func TestAWatchResumesWithNoGapAndNoRepeat(t *testing.T) {
	r := newRig(t)
	r.register(node("n", "4"))
	a := r.place(pod("a", "1"))
	w := r.watch(nil, "")
	equal(t, "snapshot", w.wantSnapshot(askedFor), []string{"a ASSIGNED n"})
	r.place(pod("b", "1"))
	w.want("b ASSIGNED n")
	w.stop()

	r.report(reportOf(a, pb.Outcome_OUTCOME_RUNNING))
	r.release("b")
	w = r.watch(nil, w.cursor)
	w.want("a RUNNING n", "b RELEASED")

	r.remove("n")
	r.restart()
	r.submit(pod("c", "1"))
	w = r.watch(nil, w.cursor)
	w.want("a LOST n", "c PENDING")
}

// Scenario 9.
func TestADefaultClientReadsASnapshotOf50MiB(t *testing.T) {
	r := newRig(t)
	pods := numbered("p", 50<<20/bulkBytes, bulkyPod)
	for batch := range slices.Chunk(pods, 128) {
		r.submit(batch...)
	}
	events := r.watch(nil, "").unit().GetEvents()
	equal(t, "events", len(events), len(pods))
	for i, event := range events {
		equal(t, "name", event.GetPlacement().GetName(), pods[i].GetName())
		equal(t, "bytes", len(event.GetPlacement().GetAnnotations()["script"]), bulkBytes)
	}
}

func TestALargeChangeSpansMessagesUnderOneCursor(t *testing.T) {
	r := newRig(t)
	w := r.watch(nil, "")
	w.wantSnapshot(askedFor)
	r.submit(numbered("p", 30, bulkyPod)...)
	unit := w.unit()
	for len(unit.GetEvents()) == 0 {
		unit = w.unit()
	}
	equal(t, "events", len(unit.GetEvents()), 30)
}

func TestAnEventHasAllThatStartingAPodTakes(t *testing.T) {
	r := newRig(t)
	n, p := node("n", "4"), pod("p", "500m")
	n.Devices = []*pb.Device{{Id: "gpu-0"}}
	p.Labels, p.Annotations, p.Devices = labels{"app": "web"}, labels{"command": "serve"}, []*pb.DeviceRequest{{}}
	p.Ports = []*pb.HostPort{{Port: 53, Protocol: pb.Protocol_PROTOCOL_UDP}}
	r.register(n)
	placed := r.place(p)
	equal(t, "placement", r.watch(nil, "").unit().GetEvents()[0].GetPlacement(), &pb.Placement{
		Namespace: "default", Name: "p", Uid: "uid-p", State: pb.PodState_POD_STATE_ASSIGNED, Node: "n",
		AssignmentId: placed.GetAssignmentId(), Version: placed.GetVersion(),
		Devices: []*pb.DeviceGrant{{Id: "gpu-0", ShareMilli: 1000}},
		Ports:   p.GetPorts(), Labels: p.GetLabels(), Requests: p.GetRequests(), Annotations: p.GetAnnotations(),
	})
}

func TestAFilterSeesItsPodsAndWhyTheyLeave(t *testing.T) {
	r := newRig(t)
	r.register(node("n1", "4"))
	byNode := r.watch(&pb.PodFilter{Node: "n1"}, "")
	byLabel := r.watch(&pb.PodFilter{Selector: selecting("app", "web")}, "")
	byNamespace := r.watch(&pb.PodFilter{Namespace: "other"}, "")
	for _, w := range []*watcher{byNode, byLabel, byNamespace} {
		w.wantSnapshot(askedFor)
	}

	first := r.place(pod("p", "1"))
	r.relabel("p", labels{"app": "web"})
	r.register(node("n2", "4"))
	r.cordon("n1")
	r.report(reportOf(first, pb.Outcome_OUTCOME_STOPPED))
	r.relabel("p", labels{"app": "db"})
	r.release("p")
	rejected, big := pod("rejected", "1"), pod("big", "8")
	rejected.Namespace, big.Namespace = "other", "other"
	r.report(reportOf(r.place(rejected), pb.Outcome_OUTCOME_REJECTED))
	call(r, r.PlacePods, toPlace(0, big))

	byNode.want("p ASSIGNED n1", "p ASSIGNED n1", "p MOVED_AWAY")
	byLabel.want("p ASSIGNED n1", "p ASSIGNED n2", "p NO_LONGER_MATCHES")
	byNamespace.want("rejected ASSIGNED n2", "rejected REJECTED", "big NOT_PLACED")

	r.place(pod("q", "1"))
	equal(t, "snapshot of n1", r.watch(&pb.PodFilter{Node: "n1"}, "").wantSnapshot(askedFor), nil)
	equal(t, "snapshot of n2", r.watch(&pb.PodFilter{Node: "n2"}, "").wantSnapshot(askedFor), []string{"q ASSIGNED n2"})
}

func TestANodesSnapshotHasItsLostPodsAndACursorThatResumes(t *testing.T) {
	r := newRig(t)
	r.register(node("n", "4"))
	r.place(pod("b", "1"))
	r.place(pod("a", "1"))
	r.remove("n")
	r.restart() // the snapshot is then of a revision from an earlier term
	ofNode := &pb.PodFilter{Node: "n"}
	w := r.watch(ofNode, "")
	equal(t, "snapshot", w.wantSnapshot(askedFor), []string{"a LOST n", "b LOST n"})
	equal(t, "list", r.podNames(&pb.ListPodsRequest{Filter: ofNode, PageSize: 1}), []string{"a", "b"})
	w.stop()

	r.release("a")
	r.watch(ofNode, w.cursor).want("a RELEASED")
}

func TestAMangledOrMisusedCursorIsRefused(t *testing.T) {
	r := newRig(t)
	cursor := r.watch(nil, "").unit().GetCursor()
	wantStatus(t, r.watch(nil, cursor[1:]).end(), codes.InvalidArgument, "INVALID_FIELD", "cursor")
	wantStatus(t, r.watch(&pb.PodFilter{Node: "n"}, cursor).end(), codes.InvalidArgument, "INVALID_FIELD", "cursor")
}

var smallWindow = watch.Window{Changes: 8, Bytes: 64 << 20}

func (r *rig) submitOneByOne(pods []*pb.PodSpec) {
	r.t.Helper()
	for _, p := range pods {
		wantOutcomes(r.t, r.submit(p), "created")
	}
}

func TestACursorIsGoodUntilItLeavesTheWindow(t *testing.T) {
	r := newTunedRig(t, tuning{window: smallWindow})
	cursor := r.watch(nil, "").unit().GetCursor()
	r.submitOneByOne(numbered("p", smallWindow.Changes, smallPod))
	r.watch(nil, cursor).want(numbered("p", smallWindow.Changes, func(name string) string { return name + " PENDING" })...)

	r.submit(smallPod("one-more"))
	w := r.watch(nil, cursor)
	equal(t, "pods", len(w.wantSnapshot(tooOld)), smallWindow.Changes+1)
	r.release("one-more")
	w.want("one-more RELEASED")
}

func TestACursorFromAnotherLogGetsAReset(t *testing.T) {
	r := newRig(t)
	r.submit(smallPod("p"))
	cursor := newRig(t).watch(nil, "").unit().GetCursor()
	equal(t, "snapshot", r.watch(nil, cursor).wantSnapshot(otherLog), []string{"p PENDING"})
}

func TestARestoredCopyRepeatsNoAssignmentAndResetsLaterCursors(t *testing.T) {
	r := newRig(t)
	r.register(node("n", "4"))
	shared := r.watch(nil, "").unit().GetCursor()
	backup := filepath.Join(t.TempDir(), "backup")
	check(t, os.CopyFS(backup, os.DirFS(r.dir))) // sound, as the server is idle
	r.stop()
	r.start() // so that the lost history has had more terms than the copy, within one second
	lost := r.place(pod("lost", "1"))
	later := r.watch(nil, "").unit().GetCursor()

	r.stop()
	r.dir = backup
	r.start()
	r.watch(nil, later).wantSnapshot(otherLog)
	equal(t, "the id grew", r.place(pod("new", "1")).GetAssignmentId() > lost.GetAssignmentId(), true)
	// The copy has now made the cursor's revision too, but it is another.
	equal(t, "snapshot", r.watch(nil, later).wantSnapshot(otherLog), []string{"new ASSIGNED n"})
	r.watch(nil, shared).want("new ASSIGNED n")
}

func TestAQuietWatchGetsCheckpoints(t *testing.T) {
	r := newTunedRig(t, tuning{quietWatch: 5 * time.Millisecond})
	w := r.watch(nil, "")
	w.wantSnapshot(askedFor)
	revision := r.register(node("n", "1"))[0].GetVersion()
	for range 3 {
		for ok := false; !ok; ok = w.revision == revision {
			unit := w.unit()
			equal(t, "checkpoint", unit, &pb.WatchPlacementsResponse{Cursor: w.cursor, Revision: w.revision})
		}
	}
}

func TestAnIdleFilterInABusyClusterKeepsItsCursorFresh(t *testing.T) {
	r := newTunedRig(t, tuning{window: smallWindow, quietWatch: time.Hour})
	filter := &pb.PodFilter{Namespace: "idle"}
	w := r.watch(filter, "")
	w.wantSnapshot(askedFor)
	for _, p := range numbered("p", smallWindow.Changes, smallPod) {
		r.submit(p)
		r.release(p.GetName())
		w.unit()
	}
	equal(t, "is a snapshot", r.watch(filter, w.cursor).unit().GetSnapshot(), false)
}

func TestAStalledWatcherDelaysNobodyAndIsReset(t *testing.T) {
	r := newTunedRig(t, tuning{window: smallWindow})
	// Fixed windows stop gRPC from buffering for a client that does not read.
	narrow := dial(t, r.server.Addr(), grpc.WithInitialWindowSize(64<<10), grpc.WithInitialConnWindowSize(64<<10))
	stalled, prompt := r.watchOn(narrow, nil, ""), r.watch(nil, "")
	stalled.wantSnapshot(askedFor)
	prompt.wantSnapshot(askedFor)

	pods := numbered("p", 4*smallWindow.Changes, bulkyPod)
	for _, p := range pods {
		r.submit(p)
		prompt.want(p.GetName() + " PENDING")
	}

	unit := stalled.unit()
	for !unit.GetSnapshot() {
		unit = stalled.unit()
	}
	equal(t, "reset reason", unit.GetResetReason(), tooOld)
	equal(t, "pods", len(unit.GetEvents()), len(pods))
}
