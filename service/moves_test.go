package service

import (
	"net/http"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/types/known/durationpb"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

func (r *rig) moveOf(name, to string) *pb.PodMove {
	return &pb.PodMove{Pod: named(name), AssignmentId: r.placement(name).GetAssignmentId(), Destination: to}
}

func (r *rig) move(moves ...*pb.PodMove) []*pb.PodResult {
	r.t.Helper()
	return call(r, r.MovePods, &pb.MovePodsRequest{Moves: moves}).GetResults()
}

// rivalOn returns a pod that outranks the others, and wants just one node.
func rivalOn(node, cpu string) *pb.PodSpec {
	rival := urgentPod("rival", cpu)
	rival.NodeName, rival.Preempt = node, new(false)
	return rival
}

func TestAMoveHoldsItsDestinationAcrossRestartsAndCountsOnce(t *testing.T) {
	r := newRig(t)
	r.register(node("from", "2"), node("to", "2"))
	// The quota has room for the rival only if the move counts once.
	call(r, r.SetNamespaces, &pb.SetNamespacesRequest{Namespaces: []*pb.Namespace{{Name: "default", Quota: labels{"cpu": "3"}}}})
	r.submit(adopted(pod("web", "2"), "from"))
	move := r.moveOf("web", "to")
	wantOutcomes(t, r.move(move, move), "changed", "unchanged")
	r.submit(rivalOn("to", "1"))
	r.restartUnchanged()
	web := r.awaitEviction("web", pb.EvictionReason_EVICTION_REASON_MOVED)
	equal(t, "the destination", web.GetEviction().GetDestination(), "to")
	equal(t, "the rival's cause", r.pod("rival").GetPendingCause(), pb.PendingCause_PENDING_CAUSE_NO_NODE_FITS)

	r.configure(&pb.ClusterSettings{PausePlacements: new(true)})
	r.report(reportOf(web, pb.Outcome_OUTCOME_STOPPED))
	r.restartUnchanged()
	equal(t, "the nomination", r.placement("web").GetNominatedNode(), "to")
	wantOutcomes(t, r.move(move), "unchanged")
	r.configure(&pb.ClusterSettings{PausePlacements: new(false)})
	r.awaitPending(1)
	equal(t, "the node", r.placement("web").GetNode(), "to")
	wantOutcomes(t, r.move(move), "unchanged")
}

func TestAHoldEndsWithItsMove(t *testing.T) {
	for name, end := range map[string]func(*rig, *pb.Placement){
		"released": func(r *rig, _ *pb.Placement) { r.release("web") },
		"refused": func(r *rig, web *pb.Placement) {
			refusal := reportOf(web, pb.Outcome_OUTCOME_REFUSED)
			refusal.EvictionId = web.GetEviction().GetId()
			r.report(refusal)
		},
		"overdue": func(*rig, *pb.Placement) {},
		"lost":    func(r *rig, _ *pb.Placement) { r.remove("from") },
		"destination replaced": func(r *rig, _ *pb.Placement) {
			r.remove("to")
			r.register(node("to", "1"))
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.register(node("from", "1"), node("to", "1"))
			web := adopted(pod("web", "1"), "from")
			if web.GracePeriod = durationpb.New(time.Hour); name == "overdue" {
				web.GracePeriod = durationpb.New(50 * time.Millisecond)
			}
			r.submit(web)
			wantOutcomes(t, r.move(r.moveOf("web", "to")), "changed")
			r.submit(rivalOn("to", "1"))
			end(r, r.placement("web"))
			r.eventually("the rival has the room", func() bool { return r.placement("rival").GetNode() == "to" })
			r.restartUnchanged()
		})
	}
}

func TestMovesAreJudgedAfresh(t *testing.T) {
	r := newRig(t)
	r.register(node("from", "9"), node("to", "2"))
	first, second, pet := pod("web-1", "1"), pod("web-2", "1"), pod("pet", "0")
	first.Labels, second.Labels, pet.DoNotEvict = labels{"app": "web"}, labels{"app": "web"}, true
	r.submit(each([]*pb.PodSpec{first, second, pet, pod("large", "2")}, func(p *pb.PodSpec) *pb.PodSpec { return adopted(p, "from") })...)
	call(r, r.SetBudgets, &pb.SetBudgetsRequest{Budgets: []*pb.BudgetSpec{budgetOf("", "web", "1")}})
	stale := r.moveOf("large", "to")
	stale.AssignmentId++
	results := r.move(r.moveOf("web-1", "to"), r.moveOf("large", "to"), r.moveOf("web-2", "to"), r.moveOf("pet", "to"),
		r.moveOf("large", "absent"), stale, r.moveOf("large", ""), &pb.PodMove{Pod: named("large"), Destination: "to"})
	wantOutcomes(t, results, "changed", "NO_ROOM", "LIMIT_REACHED", "WRONG_STATE",
		"NODE_NOT_FOUND", "STALE_ASSIGNMENT", "INVALID_FIELD destination", "INVALID_FIELD assignment_id")
	contains(t, results[1].GetError().GetMessage(), "to, which has too little cpu")
}

func TestRoomThatIsClearedForAPodGoesToIt(t *testing.T) {
	r := newRig(t)
	r.register(node("a", "4"), node("b", "3"))
	r.submit(adopted(pod("one", "1"), "a"), adopted(pod("two", "1"), "a"), pod("big", "4"))
	plan := call(r, r.plans().PlanRebalance, &pb.PlanRebalanceRequest{
		Goal: &pb.PlanRebalanceRequest_MakeRoom{MakeRoom: &pb.MakeRoomGoal{Subject: &pb.MakeRoomGoal_Pod{Pod: named("big")}}},
	})
	equal(t, "the node", plan.GetRoomOn(), "a")
	equal(t, "the moves", len(plan.GetMoves()), 2)
	for _, step := range plan.GetMoves() {
		results := call(r, r.MovePods, &pb.MovePodsRequest{Moves: []*pb.PodMove{step.GetMove()}, ForPod: plan.GetForPod()}).GetResults()
		r.submit(rivalOn("a", "1"))
		r.restartUnchanged()
		r.report(reportOf(results[0].GetPlacement(), pb.Outcome_OUTCOME_STOPPED))
	}
	r.awaitPending(1)
	equal(t, "the big pod's node", r.placement("big").GetNode(), "a")
}

func TestABadRebalanceIsRefused(t *testing.T) {
	r := newHTTPRig(t, tuning{}, func(*Config) {})
	wantHTTP(t, r.curl("POST /v1/PlanRebalance", `{"restore_spread":{}}`), http.StatusOK)
	for request, field := range map[*pb.PlanRebalanceRequest]string{
		{}:               "goal",
		{MaxMoves: 1001}: "max_moves",
		{Goal: &pb.PlanRebalanceRequest_EmptyNodes{EmptyNodes: &pb.EmptyNodesGoal{}}}:                                        "empty_nodes.nodes",
		{Goal: &pb.PlanRebalanceRequest_MakeRoom{MakeRoom: &pb.MakeRoomGoal{}}}:                                              "make_room.pod",
		{Goal: &pb.PlanRebalanceRequest_MakeRoom{MakeRoom: &pb.MakeRoomGoal{Subject: &pb.MakeRoomGoal_Pod{Pod: named("")}}}}: "make_room.pod.name",
	} {
		wantStatus(t, failure(r, r.plans().PlanRebalance, request), codes.InvalidArgument, "INVALID_FIELD", field)
	}
}
