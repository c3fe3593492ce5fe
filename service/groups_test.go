package service

import (
	"slices"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/types/known/durationpb"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/wire"
)

func inRack(name, cpu, rack string) *pb.NodeSpec {
	n := node(name, cpu)
	n.Labels = labels{"rack": rack}
	return n
}

func members(group *pb.GroupSpec, count int, cpu string) []*pb.PodSpec {
	return numbered(group.GetName(), count, func(name string) *pb.PodSpec {
		p := pod(name, cpu)
		p.Group = group
		return p
	})
}

func wantAllOutcomes(t *testing.T, results []*pb.PodResult, want string) {
	t.Helper()
	equal(t, "outcomes", slices.Compact(each(results, func(r *pb.PodResult) string { return outcome(r) })), []string{want})
}

func (r *rig) group(name string) *pb.Group {
	r.t.Helper()
	groups := call(r, r.ListGroups, &pb.ListGroupsRequest{}).GetGroups()
	return groups[slices.IndexFunc(groups, func(g *pb.Group) bool { return g.GetSpec().GetName() == name })]
}

func TestTheLargestCallPlacesAGroupWholeOrNotAtAll(t *testing.T) {
	r := newRig(t)
	const size = wire.MaxBatchItems
	r.register(numbered("n", size/100-1, func(name string) *pb.NodeSpec { return inRack(name, "100", "a") })...)
	r.register(inRack("last", "99", "a"), inRack("elsewhere", "100", "b"))
	group := members(&pb.GroupSpec{Name: "train", MinSize: size, RequiredTopology: "rack"}, size, "1")
	for _, wait := range []time.Duration{0, 10 * time.Millisecond} {
		results := call(r, r.PlacePods, toPlace(wait, group...)).GetResults()
		wantAllOutcomes(t, results, "NO_NODE_FITS")
		for _, result := range results {
			contains(t, result.GetError().GetMessage(), "4999")
		}
		equal(t, "what is left", r.counts(), &pb.ClusterCounts{Nodes: size/100 + 1})
	}

	answer := begin(r.ctx, r.PlacePods, toPlace(time.Minute, group...))
	r.awaitPending(size)
	w := r.watch(&pb.PodFilter{Group: "train"}, "")
	equal(t, "members in the snapshot", len(w.wantSnapshot(askedFor)), size)
	r.place(pod("bystander", "0"))
	r.register(inRack("last", "100", "a"))
	reply, err := answer()
	check(t, err)
	wantAllOutcomes(t, reply.GetResults(), "created")

	unit := w.unit()
	for len(unit.GetEvents()) == 0 {
		unit = w.unit()
	}
	equal(t, "assignments in one unit", len(unit.GetEvents()), size)
	versions := each(unit.GetEvents(), func(e *pb.PlacementEvent) int64 { return e.GetPlacement().GetVersion() })
	equal(t, "their revisions", slices.Compact(versions), []int64{reply.GetRevision()})
	equal(t, "the domain", r.group("train").GetDomain(), labels{"rack": "a"})
	wantAllOutcomes(t, call(r, r.PlacePods, toPlace(0, group...)).GetResults(), "unchanged")
}

func TestOneBadMemberPlacesNone(t *testing.T) {
	r := newRig(t)
	r.register(node("n", "8"))
	group := members(&pb.GroupSpec{Name: "g", MinSize: 3}, 3, "1")
	group[1].Requests["cpu"] = "plenty"
	wantOutcomes(t, call(r, r.PlacePods, toPlace(0, group...)).GetResults(), "NO_NODE_FITS", "INVALID_FIELD pod.requests.cpu", "NO_NODE_FITS")
	equal(t, "what is left", r.counts(), &pb.ClusterCounts{Nodes: 1})
}

func TestARefusedMemberKeepsNoOtherWaiting(t *testing.T) {
	r := newRig(t)
	r.register(node("n", "8"))
	short, ample := members(&pb.GroupSpec{Name: "short", MinSize: 2}, 2, "1"), members(&pb.GroupSpec{Name: "ample", MinSize: 2}, 3, "1")
	for _, taken := range []*pb.PodSpec{short[1], ample[2]} {
		r.submit(&pb.PodSpec{Name: taken.GetName(), Uid: "another"})
	}
	results := call(r, r.PlacePods, toPlace(time.Hour, append(short, ample...)...)).GetResults()
	wantOutcomes(t, results, "NO_NODE_FITS", "POD_EXISTS", "created", "created", "POD_EXISTS")
	contains(t, results[0].GetError().GetMessage(), "without short-0001, which was refused")
	equal(t, "what is left of the group", len(r.podNames(&pb.ListPodsRequest{Filter: &pb.PodFilter{Group: "short"}})), 0)
}

func TestAGroupThatCanNeverBePlacedIsRefusedWhole(t *testing.T) {
	r := newRig(t)
	r.register(node("n", "8"))
	r.setQueues(&pb.QueueSpec{Name: "small", Limit: labels{"cpu": "4"}})
	// Its first members alone would pass.
	group := inQueue("small", members(&pb.GroupSpec{Name: "g", MinSize: 3}, 3, "1")...)
	group[2].Requests["cpu"] = "3"
	const refused = "INVALID_FIELD group.min_size"

	wantOutcomes(t, r.submit(append(group, pod("alone", "1"))...), refused, refused, refused, "created")
	wantAllOutcomes(t, call(r, r.PlacePods, toPlace(0, group...)).GetResults(), refused)
	items := each(group, func(p *pb.PodSpec) *pb.StateItem { return &pb.StateItem{Item: &pb.StateItem_SubmitPod{SubmitPod: p}} })
	equal(t, "failures in a stream", len(r.stream("east").do(items).GetFailures()), 3)
	equal(t, "pods", r.podNames(&pb.ListPodsRequest{}), []string{"alone"})
}

func TestGroupsAreListedAndExplained(t *testing.T) {
	r := newRig(t)
	r.register(node("n", "2"))
	for _, name := range []string{"c", "a", "b"} {
		r.submit(members(&pb.GroupSpec{Name: name, MinSize: 3}, 3, "1")...)
	}
	var names []string
	for request := (&pb.ListGroupsRequest{Namespace: "default", PageSize: 2}); names == nil || request.GetPageToken() != ""; {
		page := call(r, r.ListGroups, request)
		names = append(names, each(page.GetGroups(), func(g *pb.Group) string { return g.GetSpec().GetName() })...)
		request.PageToken = page.GetNextPageToken()
	}
	equal(t, "groups", names, []string{"a", "b", "c"})
	equal(t, "another namespace's", len(call(r, r.ListGroups, &pb.ListGroupsRequest{Namespace: "other"}).GetGroups()), 0)
	equal(t, "members", r.podNames(&pb.ListPodsRequest{Filter: &pb.PodFilter{Group: "b"}}), []string{"b-0000", "b-0001", "b-0002"})

	explain := func(name string) *pb.ExplainPodRequest {
		return &pb.ExplainPodRequest{Subject: &pb.ExplainPodRequest_Group{Group: &pb.GroupRef{Name: name}}}
	}
	equal(t, "the fit", call(r, r.ExplainPod, explain("b")).GetGroup(), &pb.GroupFit{Name: "b", Needed: 3, Waiting: 3, Fitting: 2})
	wantStatus(t, failure(r, r.ExplainPod, explain("absent")), codes.NotFound, "GROUP_NOT_FOUND")
	wantStatus(t, failure(r, r.ExplainPod, explain("")), codes.InvalidArgument, "INVALID_FIELD", "group.name")
}

func TestABrokenGroupGivesUpItsRoomAfterARestartOrARestore(t *testing.T) {
	r := newRig(t)
	r.register(node("n1", "1"), node("n2", "1"))
	group := members(&pb.GroupSpec{Name: "g", MinSize: 2, ReplaceTimeout: durationpb.New(time.Second)}, 2, "1")
	placed := call(r, r.PlacePods, toPlace(0, group...)).GetResults()
	equal(t, "state", r.group("g").GetState(), pb.GroupState_GROUP_STATE_PLACED)
	r.remove(placed[0].GetPlacement().GetNode())

	restored := newRig(t)
	_, err := restored.restore("", false, r.backup(""))
	check(t, err)
	r.restart()
	for _, r := range []*rig{r, restored} {
		r.awaitEviction("g-0001", pb.EvictionReason_EVICTION_REASON_GROUP_BROKEN)
		equal(t, "state", r.group("g").GetState(), pb.GroupState_GROUP_STATE_STOPPING)
	}
}
