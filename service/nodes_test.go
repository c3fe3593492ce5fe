package service

import (
	"testing"

	"google.golang.org/grpc/codes"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

func TestRegisteringIsAnUpsertAndABadNodeFailsAlone(t *testing.T) {
	r := newRig(t)
	results := r.register(node("a", "4"), node("bad", "4 cores"), node("b", "4"))
	wantOutcomes(t, results, "created", "INVALID_FIELD allocatable.cpu", "created")
	equal(t, "code", codes.Code(results[1].GetError().GetCode()), codes.InvalidArgument)
	wantOutcomes(t, r.register(node("a", "4"), node("b", "8")), "unchanged", "changed")
	equal(t, "spec", r.node("b").GetSpec(), node("b", "8"))
	wantStatus(t, failure(r, r.GetNode, &pb.GetNodeRequest{Name: "bad"}), codes.NotFound, "NODE_NOT_FOUND")
}

func TestAReplacedNodeLosesItsPodsAndIsRefused(t *testing.T) {
	r := newRig(t)
	old, replacement := node("n", "4"), node("n", "4")
	old.Uid, replacement.Uid = "old", "new"
	r.register(old)
	r.place(pod("p", "1"))
	equal(t, "usage", r.node("n").GetUsage().GetRequested()["cpu"], "1")

	wantOutcomes(t, r.register(replacement, old), "created", "NODE_REPLACED")
	equal(t, "state", r.pod("p").GetPlacement().GetState(), pb.PodState_POD_STATE_LOST)
	equal(t, "pods on it", r.node("n").GetUsage().GetPods(), 0)
}

// Scenario 13.
func TestACordonOutlivesReregistrationAndRestart(t *testing.T) {
	r := newRig(t)
	r.register(node("n", "4"))
	r.cordon("n")
	for _, cpu := range []string{"8", "16"} {
		wantOutcomes(t, r.register(node("n", cpu)), "changed")
		equal(t, "cordoned", r.node("n").GetOverrides().GetCordoned(), true)
		wantOutcomes(t, call(r, r.PlacePods, toPlace(0, pod("p", "1"))).GetResults(), "NO_NODE_FITS")
		r.restart()
	}
}

func TestADelayedUncordonCannotUndoALaterCordon(t *testing.T) {
	r := newRig(t)
	seen := r.register(node("n", "4"))[0].GetVersion()
	r.cordon("n")
	reply := call(r, r.UpdateNodes, &pb.UpdateNodesRequest{Updates: []*pb.NodeUpdate{
		{Node: &pb.NodeRef{Name: "n"}, ExpectedVersion: seen, Cordoned: new(false)},
		{Node: &pb.NodeRef{Name: "absent"}, Cordoned: new(false)},
		{Cordoned: new(false)},
		{Node: &pb.NodeRef{Name: "n"}, SetLabels: labels{"rack": "7"}},
	}})
	wantOutcomes(t, reply.GetResults(), "VERSION_MISMATCH", "NODE_NOT_FOUND", "INVALID_FIELD node.name", "changed")
	equal(t, "overrides", r.node("n").GetOverrides(), &pb.NodeOverrides{Cordoned: true, Labels: labels{"rack": "7"}})
	equal(t, "version", r.node("n").GetVersion(), reply.GetRevision())
}

func TestRemovingANodeIsSafeToRepeat(t *testing.T) {
	r := newRig(t)
	r.register(node("n", "4"))
	r.place(pod("p", "1"))
	wantOutcomes(t, r.remove("n", "n", ""), "changed", "unchanged", "INVALID_FIELD node.name")
	equal(t, "counts", r.counts(), &pb.ClusterCounts{LostPods: 1})
}

func TestNodesAreListedInPagesByTheLabelsThatRulesSee(t *testing.T) {
	r := newRig(t)
	for _, name := range []string{"e", "d", "c", "b", "a"} {
		n := node(name, "4")
		if name != "b" && name != "c" {
			n.Labels = labels{"pool": "x"}
		}
		r.register(n)
	}
	call(r, r.UpdateNodes, &pb.UpdateNodesRequest{Updates: []*pb.NodeUpdate{{Node: &pb.NodeRef{Name: "c"}, SetLabels: labels{"pool": "x"}}}})
	p := pod("p", "1")
	p.NodeName = "e"
	r.place(p)

	names := func(page *pb.ListNodesResponse) []string {
		return each(page.GetNodes(), func(n *pb.Node) string { return n.GetSpec().GetName() })
	}
	first := call(r, r.ListNodes, &pb.ListNodesRequest{Selector: selecting("pool", "x"), PageSize: 2})
	equal(t, "first page", names(first), []string{"a", "c"})
	last := call(r, r.ListNodes, &pb.ListNodesRequest{Selector: selecting("pool", "x"), PageSize: 2, PageToken: first.GetNextPageToken()})
	equal(t, "last page", names(last), []string{"d", "e"})
	equal(t, "token", last.GetNextPageToken(), "")
	equal(t, "pods on e", last.GetNodes()[1].GetUsage().GetPods(), 1)

	err := failure(r, r.ListPods, &pb.ListPodsRequest{PageToken: first.GetNextPageToken()})
	wantStatus(t, err, codes.InvalidArgument, "INVALID_FIELD", "page_token")
}
