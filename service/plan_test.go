package service

import (
	"fmt"
	"math"
	"net/http"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

func (r *rig) plans() pb.PlanServiceClient { return pb.NewPlanServiceClient(r.conn) }

func nodeIn(zone, name, cpu string) *pb.NodeSpec {
	n := node(name, cpu)
	n.Labels = labels{"topology.kubernetes.io/zone": zone}
	return n
}

// whatIf returns a simulation's lists, an entry to a line, and its counts.
func (r *rig) whatIf(request *pb.SimulateRequest) (lines []string, _ *pb.SimulationCounts) {
	r.t.Helper()
	reply := call(r, r.plans().Simulate, request)
	for _, e := range reply.GetEvictions() {
		lines = append(lines, fmt.Sprintf("%s leaves %s: %v", e.GetPod().GetName(), e.GetNode(), e.GetReason()))
	}
	for _, p := range reply.GetPlacements() {
		lines = append(lines, fmt.Sprintf("%s %s>%s", p.GetPod().GetName(), p.GetFormerNode(), p.GetNode()))
	}
	for _, w := range reply.GetWaiting() {
		lines = append(lines, fmt.Sprintf("%s %s>%v before=%t", w.GetPod().GetName(), w.GetFormerNode(), w.GetCause(), w.GetWaitedBefore()))
	}
	return lines, reply.GetCounts()
}

func TestLosingAZoneIsSimulatedAndChangesNothing(t *testing.T) {
	r := newRig(t)
	r.register(nodeIn("a", "a1", "4"), nodeIn("b", "b1", "4"))
	vital, daemon, sticky := adopted(pod("vital", "3"), "a1"), adopted(pod("daemon", "0"), "a1"), adopted(pod("sticky", "1"), "a1")
	vital.Priority, sticky.Requeue = 10, new(false)
	daemon.NodeName, daemon.Tolerations = "a1", []*pb.Toleration{{Key: "node.kubernetes.io/unschedulable"}}
	r.submit(pod("huge", "9"), vital, daemon, sticky, adopted(pod("batch", "3"), "b1"))
	r.configure(&pb.ClusterSettings{PausePlacements: new(true), PauseEvictions: new(true)})
	before := call(r, r.ListPods, &pb.ListPodsRequest{})

	for _, request := range []*pb.SimulateRequest{
		{RemoveZones: []string{"a"}},
		{RemoveNodes: []string{"a1", "a1"}, RemoveNodesMatching: selecting("kubernetes.io/hostname", "a1")},
	} {
		lines, counts := r.whatIf(request)
		equal(t, "the outcome", lines, []string{
			"batch leaves b1: EVICTION_REASON_PREEMPTED", "vital a1>b1", "sticky a1>b1",
			"batch b1>PENDING_CAUSE_NO_NODE_FITS before=false", "huge >PENDING_CAUSE_NO_NODE_FITS before=true",
		})
		equal(t, "the counts", counts, &pb.SimulationCounts{Nodes: 1, RemovedNodes: 1, Displaced: 2, Ended: 1, Placed: 2, Evicted: 1, Waiting: 2, StillWaiting: 1})
		equal(t, "the real pods", call(r, r.ListPods, &pb.ListPodsRequest{}), before)
		r.restart()
	}
}

func TestASimulationAddsRemovesAndFollowsTheProfile(t *testing.T) {
	r := newRig(t)
	r.register(node("busy", "4"), node("idle", "4"))
	r.submit(adopted(pod("old", "2"), "busy"), pod("huge", "9"))
	for _, c := range []struct {
		request *pb.SimulateRequest
		want    string
	}{
		{&pb.SimulateRequest{AddPods: []*pb.PodSpec{pod("new", "1")}}, "new >idle"},
		{&pb.SimulateRequest{AddPods: []*pb.PodSpec{pod("new", "1")}, Profile: "pack"}, "new >busy"},
		{&pb.SimulateRequest{AddPods: []*pb.PodSpec{pod("new", "1")}, Profile: "own", SetProfiles: []*pb.Profile{{Name: "own", Base: "pack"}}}, "new >busy"},
		{&pb.SimulateRequest{AddNodes: []*pb.NodeSpec{node("large", "9")}}, "huge >large"},
		{&pb.SimulateRequest{AddNodes: []*pb.NodeSpec{node("busy", "11")}}, "huge >busy"},
		{&pb.SimulateRequest{RemovePods: []*pb.PodRef{fullRef("huge")}, AddPods: []*pb.PodSpec{pod("huge", "3")}}, "huge >idle"},
	} {
		lines, _ := r.whatIf(c.request)
		equal(t, fmt.Sprint("the first line for ", c.request), lines[0], c.want)
	}
}

func TestASimulatedLossStopsAGroupWholeAndPlacesItAfresh(t *testing.T) {
	r := newRig(t)
	r.register(node("n1", "1"), node("n2", "1"))
	members := []*pb.PodSpec{pod("m1", "1"), pod("m2", "1")}
	for _, member := range members {
		member.Group = &pb.GroupSpec{Name: "job", MinSize: 2, OnLoss: pb.LossPolicy_LOSS_POLICY_STOP}
	}
	r.submit(members...)
	r.awaitPending(0)
	_, counts := r.whatIf(&pb.SimulateRequest{RemoveNodes: []string{"n1"}})
	equal(t, "with no spare node", counts, &pb.SimulationCounts{Nodes: 1, RemovedNodes: 1, Displaced: 1, Evicted: 1, Waiting: 2})
	_, counts = r.whatIf(&pb.SimulateRequest{RemoveNodes: []string{"n1"}, AddNodes: []*pb.NodeSpec{node("n3", "1")}})
	equal(t, "with one", counts, &pb.SimulationCounts{Nodes: 2, RemovedNodes: 1, Displaced: 1, Evicted: 1, Placed: 2})
}

func TestASimulationsListsAreCutAndItsCountsAreNot(t *testing.T) {
	r := newRig(t)
	r.register(&pb.NodeSpec{Name: strings.Repeat("n", 500), Allocatable: labels{"cpu": "100", "pods": "10000"}})
	request := &pb.SimulateRequest{AddPods: numbered(strings.Repeat("p", 500), 4500, func(name string) *pb.PodSpec { return &pb.PodSpec{Name: name} })}
	reply := call(r, r.plans().Simulate, request)
	equal(t, "listed by default", len(reply.GetPlacements()), 500)
	request.MaxListed = math.MaxInt32
	reply = call(r, r.plans().Simulate, request)
	if listed := len(reply.GetPlacements()); listed < 2500 || listed >= 4500 || reply.GetCounts().GetPlaced() != 4500 {
		t.Errorf("%d of %d are listed", listed, reply.GetCounts().GetPlaced())
	}
}

func TestCapacityNamesWhatRunsOutFirst(t *testing.T) {
	r := newRig(t)
	r.register(node("n1", "4"), node("n2", "7"))
	call(r, r.SetNamespaces, &pb.SetNamespacesRequest{Namespaces: []*pb.Namespace{{Name: "team", Quota: labels{"cpu": "3"}}}})
	urgent, teams, member := pod("urgent", "2"), pod("teams", "1"), pod("member", "1")
	urgent.Priority, urgent.Gates, teams.Namespace, member.Group = 10, []string{"later"}, "team", &pb.GroupSpec{Name: "job", MinSize: 4}
	r.submit(adopted(pod("old", "2"), "n1"))
	r.configure(&pb.ClusterSettings{PausePlacements: new(true), MaxUnconfirmed: new(int32(1))})
	estimate := func(request *pb.EstimateCapacityRequest, count int32, why ...string) *pb.EstimateCapacityResponse {
		t.Helper()
		reply := call(r, r.plans().EstimateCapacity, request)
		equal(t, "the count", reply.GetCount(), count)
		contains(t, reply.GetLimit(), why...)
		return reply
	}

	reply := estimate(&pb.EstimateCapacityRequest{Pods: []*pb.PodSpec{urgent}}, 4)
	equal(t, "the nodes", reply.GetNodes(), []*pb.NodeCapacity{{Node: "n2", Pods: 3}, {Node: "n1", Pods: 1}})
	equal(t, "the limit", reply.GetLimit(), &pb.CapacityLimit{
		Cause: pb.PendingCause_PENDING_CAUSE_NO_NODE_FITS, Reason: "0 of 2 nodes fit: 2 have too little cpu (needs 2, most free 1)",
		Obstacles: []*pb.Obstacle{{Rule: "NodeResourcesFit", Nodes: 2, Message: "2 have too little cpu (needs 2, most free 1)"}},
	})
	equal(t, "the limit at the maximum", estimate(&pb.EstimateCapacityRequest{LikePod: named("old"), MaxCount: 3}, 3).GetLimit(), nil)
	estimate(&pb.EstimateCapacityRequest{Pods: []*pb.PodSpec{teams}}, 3, "QUOTA", "team")
	estimate(&pb.EstimateCapacityRequest{Pods: []*pb.PodSpec{member}}, 2, "needs 4 members placed together, and 1 would fit", "NodeResourcesFit")
	r.configure(&pb.ClusterSettings{MaxPods: new(int32(3))})
	estimate(&pb.EstimateCapacityRequest{LikePod: named("old")}, 2, "QUOTA", "max_pods")
	equal(t, "the real counts", r.counts(), &pb.ClusterCounts{Nodes: 2, RunningPods: 1})
}

func TestABadPlanIsRefusedByItsField(t *testing.T) {
	r := newRig(t)
	r.register(node("n1", "4"))
	r.submit(pod("web", "1"))
	lost, m1, m2 := pod("lost", "1"), pod("m1", "1"), pod("m2", "1")
	lost.Queue, m1.Group, m2.Group = "none", &pb.GroupSpec{Name: "job", MinSize: 3}, &pb.GroupSpec{Name: "job", MinSize: 3}
	for field, request := range map[string]*pb.SimulateRequest{
		"add_pods[1].requests.cpu":     {AddPods: []*pb.PodSpec{pod("a", "1"), pod("b", "much")}},
		"add_pods[0].queue":            {AddPods: []*pb.PodSpec{lost}},
		"add_nodes[0].allocatable.cpu": {AddNodes: []*pb.NodeSpec{node("n2", "much")}},
		"remove_nodes[0]":              {RemoveNodes: []string{"\x1b[2J"}},
		"remove_zones[0]":              {RemoveZones: []string{"nowhere"}},
		"remove_nodes_matching":        {RemoveNodesMatching: selecting("rack", "none")},
		"profile":                      {Profile: "none"},
		"max_listed":                   {MaxListed: -1},
	} {
		wantStatus(t, failure(r, r.plans().Simulate, request), codes.InvalidArgument, "INVALID_FIELD", field)
	}
	wantStatus(t, failure(r, r.plans().Simulate, &pb.SimulateRequest{RemoveNodes: []string{"n9"}}), codes.NotFound, "NODE_NOT_FOUND")
	wantStatus(t, failure(r, r.plans().Simulate, &pb.SimulateRequest{RemovePods: []*pb.PodRef{named("none")}}), codes.NotFound, "POD_NOT_FOUND")
	wantStatus(t, failure(r, r.plans().Simulate, &pb.SimulateRequest{AddPods: []*pb.PodSpec{pod("web", "1")}}), codes.AlreadyExists, "POD_EXISTS")

	for request, field := range map[*pb.EstimateCapacityRequest]string{
		{}: "pods",
		{Pods: []*pb.PodSpec{m1}, LikePod: named("web")}:    "pods",
		{Pods: []*pb.PodSpec{pod("a", "1"), pod("b", "1")}}: "pods",
		{Pods: []*pb.PodSpec{m1, m2}}:                       "pods",
		{Pods: []*pb.PodSpec{m1, m2, m2}}:                   "pods",
		{Pods: []*pb.PodSpec{lost}}:                         "pods.queue",
		{Pods: []*pb.PodSpec{m1}, MaxCount: 100_000}:        "max_count",
		{LikePod: named("web"), MaxCount: -1}:               "max_count",
	} {
		wantStatus(t, failure(r, r.plans().EstimateCapacity, request), codes.InvalidArgument, "INVALID_FIELD", field)
	}
	wantStatus(t, failure(r, r.plans().EstimateCapacity, &pb.EstimateCapacityRequest{LikeGroup: &pb.GroupRef{Name: "job"}}), codes.NotFound, "GROUP_NOT_FOUND")
}

func TestAPlanIsAnsweredOverHTTP(t *testing.T) {
	r := newHTTPRig(t, tuning{}, nil)
	r.register(node("n1", "4"))
	body := wantHTTP(t, r.curl("POST /v1/EstimateCapacity", `{"pods":[{"name":"web","requests":{"cpu":"1"}}]}`), http.StatusOK)
	contains(t, strings.ReplaceAll(body, " ", ""), `"count":4`)
}
