package service

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/types/known/durationpb"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/wire"
)

func urgentPod(name, cpu string) *pb.PodSpec {
	p := pod(name, cpu)
	p.Priority = 100
	return p
}

func drainOf(names ...string) *pb.DrainNodesRequest {
	return &pb.DrainNodesRequest{Nodes: each(names, func(name string) *pb.NodeRef { return &pb.NodeRef{Name: name} })}
}

// movesOf writes each move as its pod, state, destination and wave.
func movesOf(result *pb.DrainResult) []string {
	return slices.Sorted(slices.Values(each(result.GetMoves(), func(m *pb.DrainMove) string {
		return fmt.Sprintf("%s %s %q %d", m.GetPod().GetName(), strings.TrimPrefix(m.GetState().String(), "DRAIN_MOVE_STATE_"), m.GetDestination(), m.GetWave())
	})))
}

func TestAPreemptionIsExplainedAndOutlivesARestart(t *testing.T) {
	r := newRig(t)
	r.register(node("n", "1"))
	r.submit(adopted(pod("low", "1"), "n"))
	high := urgentPod("high", "1")
	explained := call(r, r.ExplainPod, &pb.ExplainPodRequest{Subject: &pb.ExplainPodRequest_Spec{Spec: high}})
	equal(t, "preemption", explained.GetPreemption(), &pb.Preemption{Node: "n", Victims: []*pb.PodRef{fullRef("low")}})

	r.submit(high)
	low := r.awaitEviction("low", pb.EvictionReason_EVICTION_REASON_PREEMPTED)
	r.restartUnchanged()
	equal(t, "counts", r.counts(), &pb.ClusterCounts{Nodes: 1, PendingPods: 1, EvictingPods: 1})
	equal(t, "evicting pods", r.podNames(&pb.ListPodsRequest{States: []pb.PodState{pb.PodState_POD_STATE_EVICTING}}), []string{"low"})
	equal(t, "nomination", r.placement("high").GetNominatedNode(), "n")
	equal(t, "cause", r.pod("high").GetPendingCause(), pb.PendingCause_PENDING_CAUSE_NOMINATED)

	wantOutcomes(t, r.report(reportOf(low, pb.Outcome_OUTCOME_STOPPED)), "changed")
	equal(t, "node", r.placement("high").GetNode(), "n")
	equal(t, "cause", r.pod("low").GetPendingCause(), pb.PendingCause_PENDING_CAUSE_NO_NODE_FITS)
}

func TestAPodThatRefusedAnEvictionIsSparedAfterARestartToo(t *testing.T) {
	r := newRig(t)
	r.register(node("n", "1"))
	r.submit(adopted(pod("low", "1"), "n"), urgentPod("high", "1"))
	low := r.awaitEviction("low", pb.EvictionReason_EVICTION_REASON_PREEMPTED)
	refusal := reportOf(low, pb.Outcome_OUTCOME_REFUSED)
	refusal.EvictionId = low.GetEviction().GetId()
	wantOutcomes(t, r.report(refusal), "changed")
	r.restartUnchanged()
	equal(t, "state", r.placement("low").GetState(), pb.PodState_POD_STATE_RUNNING)
}

func TestPlacePodsPreemptsOnlyIfAskedTo(t *testing.T) {
	r := newRig(t)
	r.register(node("n", "1"))
	r.submit(adopted(pod("low", "1"), "n"))
	high := urgentPod("high", "1")
	wantOutcomes(t, call(r, r.PlacePods, toPlace(time.Millisecond, high)).GetResults(), "NO_NODE_FITS")
	high.Preempt = new(true)
	wantOutcomes(t, call(r, r.PlacePods, toPlace(0, high)).GetResults(), "INVALID_FIELD pod.preempt")
	equal(t, "evicting pods", r.counts().GetEvictingPods(), 0)

	answer := begin(r.ctx, r.PlacePods, toPlace(time.Hour, high))
	r.report(reportOf(r.awaitEviction("low", pb.EvictionReason_EVICTION_REASON_PREEMPTED), pb.Outcome_OUTCOME_STOPPED))
	reply, err := answer()
	check(t, err)
	equal(t, "node", reply.GetResults()[0].GetPlacement().GetNode(), "n")
}

func TestAReplacementEvictsThePodThatItTakesOverFrom(t *testing.T) {
	r := newRig(t)
	r.register(node("n", "1"))
	old, successor := adopted(pod("old", "1"), "n"), pod("new", "1")
	old.GracePeriod, successor.Replaces = durationpb.New(time.Hour), "old"
	r.submit(old, successor)
	deadline := r.awaitEviction("old", pb.EvictionReason_EVICTION_REASON_REPLACED).GetEviction().GetDeadline().AsTime()
	equal(t, "the deadline is a grace period away", time.Until(deadline) > time.Hour-patience, true)
	r.restartUnchanged()
	r.release("old")
	equal(t, "node", r.placement("new").GetNode(), "n")
}

func TestATaintEvictsWhenTheTolerationRunsOut(t *testing.T) {
	r := newRig(t)
	r.register(node("n", "2"))
	tolerating := func(name string, period time.Duration) *pb.PodSpec {
		p := adopted(pod(name, "1"), "n")
		p.Tolerations = []*pb.Toleration{{Key: "repair", Period: durationpb.New(period)}}
		return p
	}
	r.submit(tolerating("brief", 50*time.Millisecond), tolerating("long", time.Hour))
	taint := &pb.NodeUpdate{Node: &pb.NodeRef{Name: "n"}, SetTaints: []*pb.Taint{{Key: "repair", Effect: pb.TaintEffect_TAINT_EFFECT_NO_EXECUTE}}}
	call(r, r.UpdateNodes, &pb.UpdateNodesRequest{Updates: []*pb.NodeUpdate{taint}})
	r.restart()
	r.awaitEviction("brief", pb.EvictionReason_EVICTION_REASON_TAINTED)
	equal(t, "state", r.placement("long").GetState(), pb.PodState_POD_STATE_RUNNING)
}

func TestAStrayOutlivesARestartAndIsReportedByItsOwnName(t *testing.T) {
	r := newRig(t)
	r.register(node("a", "1"), node("b", "1"))
	r.submit(adopted(pod("p", "1"), "a"))
	call(r, pb.NewSyncServiceClient(r.conn).ResyncNodes, &pb.ResyncNodesRequest{
		Nodes:   []string{"a", "b"},
		Pods:    []*pb.PodSpec{adopted(pod("p", "1"), "a"), adopted(pod("p", "1"), "b")},
		Options: &pb.ResyncOptions{SinceRevision: call(r, r.GetCluster, &pb.GetClusterRequest{}).GetRevision()},
	})
	onB := &pb.ListPodsRequest{Filter: &pb.PodFilter{Node: "b"}}
	names := r.podNames(onB)
	equal(t, "pods on b", len(names), 1)
	stray := r.awaitEviction(names[0], pb.EvictionReason_EVICTION_REASON_STRAY)
	equal(t, "original", stray.GetCopyOf(), "p")
	r.restartUnchanged()
	equal(t, "endpoints", r.endpointsOf(&pb.ListEndpointsRequest{}), []string{"p 0"})
	wantOutcomes(t, r.report(reportOf(stray, pb.Outcome_OUTCOME_STOPPED)), "changed")
	equal(t, "pods", r.podNames(&pb.ListPodsRequest{}), []string{"p"})
}

func TestADrainIsPlannedKeepsToItsBudgetAndOutlivesARestart(t *testing.T) {
	r := newRig(t)
	r.register(node("old", "8"), node("new", "8"))
	first, second, held, daemon := pod("web-1", "1"), pod("web-2", "1"), pod("held", "1"), pod("daemon", "1")
	first.Labels, second.Labels, held.DoNotEvict = labels{"app": "web"}, labels{"app": "web"}, true
	daemon.NodeName, daemon.Tolerations = "old", []*pb.Toleration{{AnyValue: true}}
	r.submit(each([]*pb.PodSpec{first, second, held, daemon}, func(p *pb.PodSpec) *pb.PodSpec { return adopted(p, "old") })...)
	call(r, r.SetBudgets, &pb.SetBudgetsRequest{Budgets: []*pb.BudgetSpec{budgetOf("", "web", "1")}})

	dry := drainOf("", "old", "absent", "old")
	dry.DryRun = true
	revision := call(r, r.GetCluster, &pb.GetClusterRequest{}).GetRevision()
	plan := call(r, r.DrainNodes, dry)
	equal(t, "revision", plan.GetRevision(), revision)
	wantOutcomes(t, plan.GetResults(), "INVALID_FIELD name", "unchanged", "NODE_NOT_FOUND", "unchanged")
	equal(t, "the plan of a node named twice", plan.GetResults()[3], plan.GetResults()[1])
	equal(t, "plan", movesOf(plan.GetResults()[1]), []string{`daemon STAYS "" 0`, `held BLOCKED "new" 0`, `web-1 PLANNED "new" 1`, `web-2 PLANNED "new" 2`})

	progress := func(want string) []int32 {
		results := call(r, r.DrainNodes, drainOf("old")).GetResults()
		wantOutcomes(t, results, want)
		return []int32{results[0].GetRemaining(), results[0].GetEvicting(), results[0].GetBlocked()}
	}
	equal(t, "remaining and evicting", progress("changed")[:2], []int32{3, 1})
	r.restartUnchanged()
	equal(t, "the drain is shown", r.node("old").GetOverrides().GetDrain().GetStartTime().IsValid(), true)

	r.report(reportOf(r.awaitEviction("web-1", pb.EvictionReason_EVICTION_REASON_DRAINED), pb.Outcome_OUTCOME_STOPPED))
	equal(t, "web-2 before web-1 is back", r.placement("web-2").GetState(), pb.PodState_POD_STATE_RUNNING)
	r.report(reportOf(r.placement("web-1"), pb.Outcome_OUTCOME_RUNNING))
	r.report(reportOf(r.awaitEviction("web-2", pb.EvictionReason_EVICTION_REASON_DRAINED), pb.Outcome_OUTCOME_STOPPED))
	equal(t, "remaining, evicting and blocked", progress("unchanged"), []int32{1, 0, 1})

	wantOutcomes(t, r.updatePods(&pb.PodUpdate{Pod: named("held"), DoNotEvict: new(false)}), "changed")
	r.report(reportOf(r.awaitEviction("held", pb.EvictionReason_EVICTION_REASON_DRAINED), pb.Outcome_OUTCOME_STOPPED))
	equal(t, "remaining, evicting and blocked", progress("unchanged"), []int32{0, 0, 0})
}

func TestOnlyAForcedDrainEvictsAPodThatFitsNowhereElse(t *testing.T) {
	r := newRig(t)
	r.register(node("n", "1"))
	r.submit(adopted(pod("p", "1"), "n"))
	request := drainOf("n")
	equal(t, "moves", movesOf(call(r, r.DrainNodes, request).GetResults()[0]), []string{`p BLOCKED "" 0`})
	request.Force = true
	equal(t, "moves", movesOf(call(r, r.DrainNodes, request).GetResults()[0]), []string{`p EVICTING "" 0`})
	r.restartUnchanged()
}

func TestALargeDrainIsCountedWholeAndListsItsBlockedPodsFirst(t *testing.T) {
	r := newRig(t)
	r.register(node("a", "8"), node("b", "8"), node("spare", "8"))
	long := strings.Repeat("x", wire.MaxNameBytes-8)
	r.submit(numbered(long, 3000, func(name string) *pb.PodSpec {
		return adopted(&pb.PodSpec{Namespace: long, Name: name, Uid: name}, "a")
	})...)
	r.submit(adopted(&pb.PodSpec{Name: "held", DoNotEvict: true}, "b"))
	request := drainOf("a", "b")
	request.DryRun = true
	results := call(r, r.DrainNodes, request).GetResults()
	equal(t, "remaining", results[0].GetRemaining(), 3000)
	equal(t, "some moves are listed", 0 < len(results[0].GetMoves()) && len(results[0].GetMoves()) < 3000, true)
	equal(t, "moves", movesOf(results[1]), []string{`held BLOCKED "spare" 0`})

	tooMany := drainOf(numbered("n", wire.MaxDrainNodes+1, strings.Clone)...)
	wantStatus(t, failure(r, r.DrainNodes, tooMany), codes.InvalidArgument, "INVALID_FIELD", "nodes")
}
