package service

import (
	"strings"
	"testing"

	"google.golang.org/grpc/codes"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

func TestClustersAreHiddenFromThoseWithoutARole(t *testing.T) {
	f := newFort(t, holder("guest", "{role: viewer, clusters: [b, d, e, unmade]}"))
	for _, name := range []string{"a-hidden", "b", "c-hidden", "d", "e", "f-hidden"} {
		call(f.rig, f.CreateCluster, &pb.CreateClusterRequest{Cluster: name})
	}
	guest := f.as("guest")
	denial := func(cluster string) string {
		err := failure(guest, guest.GetCluster, &pb.GetClusterRequest{Cluster: cluster})
		wantStatus(t, err, codes.PermissionDenied, "PERMISSION_DENIED")
		return strings.Replace(err.Error(), cluster, "NAME", 1)
	}
	equal(t, "the denial for a cluster that exists", denial("a-hidden"), denial("absent"))

	first := call(guest, guest.ListClusters, &pb.ListClustersRequest{PageSize: 2})
	equal(t, "first page", first, &pb.ListClustersResponse{Clusters: []*pb.ClusterEntry{{Name: "b"}, {Name: "d"}}, NextPageToken: "d"})
	equal(t, "last page", call(guest, guest.ListClusters, &pb.ListClustersRequest{PageSize: 1, PageToken: first.GetNextPageToken()}),
		&pb.ListClustersResponse{Clusters: []*pb.ClusterEntry{{Name: "e"}}})
	wantStatus(t, failure(guest, guest.ListClusters, &pb.ListClustersRequest{PageSize: -1}), codes.InvalidArgument, "INVALID_FIELD", "page_size")
	equal(t, "root's clusters", len(call(f.rig, f.ListClusters, &pb.ListClustersRequest{}).GetClusters()), 7)
}

func TestSubmitterIsToldOnlyOfItsOwn(t *testing.T) {
	f := newFort(t, holder("ci", submitterRole))
	f.register(node("hidden-node", "2"))
	f.submit(adopted(inNamespace("hidden-space", pod("hidden-pod", "1")), "hidden-node"), adopted(inNamespace("team", pod("own", "1")), "hidden-node"))
	ci, big := f.as("ci"), inNamespace("team", pod("big", "2"))
	big.Priority = 5
	explain := func(r *rig, spec *pb.PodSpec) *pb.ExplainPodResponse {
		return call(r, r.ExplainPod, &pb.ExplainPodRequest{Subject: &pb.ExplainPodRequest_Spec{Spec: spec}})
	}
	contains(t, explain(f.rig, big), "hidden-pod", "hidden-node")
	lacks(t, explain(ci, big), "hidden")
	equal(t, "victims", each(explain(ci, big).GetPreemption().GetVictims(), (*pb.PodRef).GetName), []string{"own"})
	fits := explain(ci, inNamespace("team", pod("tiny", "0")))
	lacks(t, fits, "hidden")
	equal(t, "summary", fits.GetSummary(), "1 of 1 nodes fit")
	equal(t, "counts", ci.counts(), nil)

	call(ci, ci.SubmitPods, &pb.SubmitPodsRequest{Pods: []*pb.PodSpec{big}, Source: "kubernetes"})
	f.eventually("both pods were asked to stop", func() bool { return f.counts().GetEvictingPods() == 2 })
	f.report(&pb.PodReport{Pod: &pb.PodRef{Namespace: "team", Name: "own"}, Outcome: pb.Outcome_OUTCOME_STOPPED,
		AssignmentId: call(ci, ci.GetPod, &pb.GetPodRequest{Pod: &pb.PodRef{Namespace: "team", Name: "own"}}).GetPod().GetPlacement().GetAssignmentId()})
	waiting := call(ci, ci.GetPod, &pb.GetPodRequest{Pod: &pb.PodRef{Namespace: "team", Name: "big"}}).GetPod()
	contains(t, waiting.GetPendingReason(), "a pod of another namespace")
	lacks(t, waiting, "hidden-pod", "hidden-space", "kubernetes")
}

func TestSubmitterCannotUpdateAPodAboveItsCeiling(t *testing.T) {
	f := newFort(t, holder("ci", submitterRole))
	high, level := inNamespace("team", pod("high", "1")), inNamespace("team", pod("level", "1"))
	high.Priority, level.Priority = 1000, 10
	f.submit(high, level)
	enlarge := func(r *rig, name string, limit *int32) []*pb.PodResult {
		return call(r, r.UpdatePods, &pb.UpdatePodsRequest{Updates: []*pb.PodUpdate{
			{Pod: &pb.PodRef{Namespace: "team", Name: name}, SetRequests: map[string]string{"cpu": "8"}, MaxPriority: limit},
		}}).GetResults()
	}
	ci := f.as("ci")
	wantOutcomes(t, enlarge(ci, "high", nil), "WRONG_STATE")
	wantOutcomes(t, enlarge(ci, "high", new(int32(1000))), "WRONG_STATE")
	wantOutcomes(t, enlarge(ci, "level", new(int32(0))), "WRONG_STATE")
	wantOutcomes(t, enlarge(ci, "level", nil), "changed")
	wantOutcomes(t, enlarge(f.rig, "high", nil), "changed")
}

func TestNodeCannotJoinASource(t *testing.T) {
	f := newFort(t, holder("agent", nodeRole))
	agent := f.as("agent")
	wantOutcomes(t, call(agent, agent.RegisterNodes, &pb.RegisterNodesRequest{Source: "kubernetes", Nodes: []*pb.NodeSpec{node("n1", "1")}}).GetResults(), "created")
	equal(t, "its source", call(f.rig, f.GetNode, &pb.GetNodeRequest{Name: "n1"}).GetNode().GetSource(), "")
}

func TestNodeTouchesOnlyItsOwnPods(t *testing.T) {
	f := newFort(t, holder("agent", nodeRole))
	f.register(node("n1", "1"), node("hidden-node", "1"))
	placed := f.submit(adopted(pod("mine", "1"), "n1"), adopted(pod("theirs", "1"), "hidden-node"))
	mine, theirs, agent := placed[0].GetPlacement(), placed[1].GetPlacement(), f.as("agent")

	absent := failure(agent, agent.GetPod, &pb.GetPodRequest{Pod: named("absent")})
	wantStatus(t, absent, codes.NotFound, "POD_NOT_FOUND")
	for _, ref := range []*pb.PodRef{named("theirs"), {Name: "theirs", Uid: "guess"}} {
		equal(t, "the answer for another node's pod", failure(agent, agent.GetPod, &pb.GetPodRequest{Pod: ref}).Error(), absent.Error())
	}
	results := append(agent.report(reportOf(theirs, pb.Outcome_OUTCOME_STOPPED)), agent.release("theirs")...)
	wantOutcomes(t, results, "POD_NOT_FOUND", "unchanged")
	equal(t, "placements", each(results, (*pb.PodResult).GetPlacement), []*pb.Placement{nil, nil})
	equal(t, "their pod", f.placement("theirs").GetState(), pb.PodState_POD_STATE_RUNNING)

	watch := call(agent, agent.WatchPlacements, &pb.WatchPlacementsRequest{Filter: &pb.PodFilter{Node: "n1"}})
	awaitEvent := func(wanted func(*pb.PlacementEvent) bool) {
		for {
			message, err := watch.Recv()
			check(t, err)
			lacks(t, message, "hidden", "theirs")
			if events := message.GetEvents(); len(events) > 0 && wanted(events[0]) {
				return
			}
		}
	}
	awaitEvent(func(*pb.PlacementEvent) bool { return true })
	rival := pod("hidden-rival", "1")
	rival.Priority, rival.NodeName = 1, "n1"
	f.submit(rival)
	awaitEvent(func(e *pb.PlacementEvent) bool { return e.GetPlacement().GetEviction() != nil })
	contains(t, f.pod("mine"), "hidden-rival")
	lacks(t, agent.pod("mine"), "hidden")
	lacks(t, call(agent, agent.ListPods, &pb.ListPodsRequest{Filter: &pb.PodFilter{Node: "n1"}}), "hidden")

	// The orchestrator finds the pod on another node, in one step.
	f.release("hidden-rival", "theirs")
	call(f.rig, pb.NewSyncServiceClient(f.conn).ResyncNodes, &pb.ResyncNodesRequest{
		Nodes: []string{"n1", "hidden-node"}, Pods: []*pb.PodSpec{adopted(pod(mine.GetName(), "1"), "hidden-node")},
		Options: &pb.ResyncOptions{Force: true, SinceRevision: call(f.rig, f.GetCluster, &pb.GetClusterRequest{}).GetRevision()},
	})
	awaitEvent(func(e *pb.PlacementEvent) bool { return e.GetRemoval() == pb.RemovalReason_REMOVAL_REASON_MOVED_AWAY })
}

func TestEveryMessageOfAStreamIsJudged(t *testing.T) {
	f := newFort(t, holder("eye", viewerRole)+holder("hand", "{role: orchestrator, clusters: [default]}"))
	write := &pb.StateItems{Items: []*pb.StateItem{{Item: &pb.StateItem_RegisterNode{RegisterNode: node("n1", "1")}}}}
	for _, test := range []struct {
		caller string
		second *pb.StreamStateRequest
	}{
		{"eye", &pb.StreamStateRequest{Sequence: 1, Message: &pb.StreamStateRequest_Items{Items: write}}},
		{"eye", &pb.StreamStateRequest{Sequence: 1, Message: &pb.StreamStateRequest_ResyncBegin{ResyncBegin: &pb.ResyncOptions{SinceRevision: 1}}}},
		{"hand", &pb.StreamStateRequest{Sequence: 1, Message: &pb.StreamStateRequest_Open{Open: &pb.OpenStream{Cluster: "other", Source: "s"}}}},
	} {
		stream := openDryStream(f.as(test.caller))
		check(t, stream.Send(test.second))
		_, err := stream.Recv()
		wantStatus(t, err, codes.PermissionDenied, "PERMISSION_DENIED")
	}
}

func openDryStream(r *rig) pb.SyncService_StreamStateClient {
	stream, err := pb.NewSyncServiceClient(r.conn).StreamState(r.ctx)
	check(r.t, err)
	check(r.t, stream.Send(&pb.StreamStateRequest{Message: &pb.StreamStateRequest_Open{Open: &pb.OpenStream{Source: "s", ReadOnly: true}}}))
	_, err = stream.Recv()
	check(r.t, err)
	return stream
}
