package service

import (
	"strings"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/proto"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

type nodeWatcher struct {
	t      *testing.T
	stream pb.NodeService_WatchNodesClient
}

func (r *rig) watchNodes(selector *pb.LabelSelector, cursor string) nodeWatcher {
	r.t.Helper()
	return nodeWatcher{r.t, call(r, r.WatchNodes, &pb.WatchNodesRequest{Selector: selector, Cursor: cursor})}
}

// want checks that just these events come next, and returns their messages, merged.
func (w nodeWatcher) want(events ...string) *pb.WatchNodesResponse {
	w.t.Helper()
	all := &pb.WatchNodesResponse{}
	for whole := false; !whole || len(all.GetEvents()) < len(events); {
		message, err := w.stream.Recv()
		check(w.t, err)
		if size := proto.Size(message); size > 1<<20 {
			w.t.Fatalf("a message has %d bytes", size)
		}
		proto.Merge(all, message)
		whole = message.GetCursor() != ""
	}
	equal(w.t, "events", each(all.GetEvents(), func(e *pb.NodeEvent) string {
		switch name := e.GetNode().GetSpec().GetName(); e.GetRemoval() {
		case pb.RemovalReason_REMOVAL_REASON_NO_LONGER_MATCHES:
			return name + " unmatched"
		case pb.RemovalReason_REMOVAL_REASON_REMOVED:
			return name + " gone"
		default:
			return name
		}
	}), events)
	return all
}

func pooledNode(name, pool string) *pb.NodeSpec {
	return &pb.NodeSpec{Name: name, Labels: labels{"pool": pool}}
}

func TestAWatchOfNodesFollowsItsSelectorAndResumesAfterARestart(t *testing.T) {
	r := newRig(t)
	r.register(pooledNode("a", "gpu"), pooledNode("b", "gpu"), pooledNode("other", "cpu"))
	w := r.watchNodes(selecting("pool", "gpu"), "")
	snapshot := w.want("a", "b")
	equal(t, "is a snapshot", snapshot.GetSnapshot(), true)

	r.register(pooledNode("c", "gpu"))
	r.submit(&pb.PodSpec{Name: "changes-only-usage"})
	r.cordon("other")
	r.cordon("c")
	call(r, r.UpdateNodes, &pb.UpdateNodesRequest{Updates: []*pb.NodeUpdate{{Node: &pb.NodeRef{Name: "a"}, SetLabels: labels{"pool": "spare"}}}})
	r.remove("other", "b")
	changes := []string{"c", "c", "a unmatched", "b gone"}
	live := w.want(changes...)
	equal(t, "cordoned", live.GetEvents()[1].GetNode().GetOverrides().GetCordoned(), true)

	r.restart()
	equal(t, "after a restart", r.watchNodes(selecting("pool", "gpu"), snapshot.GetCursor()).want(changes...), live)
}

func TestAWatchOfNodesIsResetAndSplitLikeOneOfPods(t *testing.T) {
	r := newTunedRig(t, tuning{window: smallWindow})
	cursor := r.watchNodes(nil, "").want().GetCursor()
	names := numbered("n", smallWindow.Changes+40, strings.Clone)
	images := []*pb.Image{{Names: numbered(strings.Repeat("x", 500), 64, strings.Clone)}}
	r.register(each(names, func(name string) *pb.NodeSpec { return &pb.NodeSpec{Name: name, Images: images} })...)
	r.cordon(names[0])
	equal(t, "reset reason", r.watchNodes(nil, cursor).want(names...).GetResetReason(), tooOld)
}

func TestACursorSuitsOnlyItsOwnKindOfWatch(t *testing.T) {
	r := newRig(t)
	ofPods := r.watch(nil, "").unit().GetCursor()
	_, err := r.watchNodes(nil, ofPods).stream.Recv()
	wantStatus(t, err, codes.InvalidArgument, "INVALID_FIELD", "cursor")
	wantStatus(t, r.watch(&pb.PodFilter{Owner: "job"}, ofPods).end(), codes.InvalidArgument, "INVALID_FIELD", "cursor")
}

func TestAWatchPicksPodsByOwner(t *testing.T) {
	r := newRig(t)
	w := r.watch(&pb.PodFilter{Owner: "deployment"}, "")
	w.wantSnapshot(askedFor)
	r.submit(&pb.PodSpec{Name: "other", Owners: []string{"job"}}, &pb.PodSpec{Name: "owned", Owners: []string{"set", "deployment"}})
	w.want("owned PENDING")
}
