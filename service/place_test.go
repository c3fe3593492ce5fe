package service

import (
	"context"
	"testing"
	"time"

	"google.golang.org/grpc/codes"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

// Scenario 1.
func TestConcurrentCallersNeverOverfillANode(t *testing.T) {
	r := newRig(t)
	r.register(numbered("n", 10, func(name string) *pb.NodeSpec { return node(name, "4") })...)
	callers := numbered("p", 200, func(name string) func() (*pb.PlacePodsResponse, error) {
		return begin(r.ctx, r.PlacePods, toPlace(0, pod(name, "1")))
	})
	outcomes, onNode := map[string]int{}, map[string]int{}
	for _, wait := range callers {
		reply, err := wait()
		check(t, err)
		result := reply.GetResults()[0]
		outcomes[outcome(result)]++
		onNode[result.GetPlacement().GetNode()]++
	}
	equal(t, "outcomes", outcomes, map[string]int{"created": 40, "NO_NODE_FITS": 160})
	for _, name := range numbered("n", 10, func(name string) string { return name }) {
		equal(t, "pods on "+name, onNode[name], 4)
	}
	equal(t, "counts", r.counts(), &pb.ClusterCounts{Nodes: 10, AssignedPods: 40})
}

func TestEachPodGetsItsNodeOrItsReason(t *testing.T) {
	r := newRig(t)
	r.register(node("n", "2"))
	request := toPlace(0, &pb.PodSpec{Name: "no-uid"}, pod("fits", "1"), pod("big", "8"))
	results := call(r, r.PlacePods, request).GetResults()
	wantOutcomes(t, results, "INVALID_FIELD pod.uid", "created", "NO_NODE_FITS")
	equal(t, "node", results[1].GetPlacement().GetNode(), "n")
	contains(t, results[2].GetError().GetMessage(), "0 of 1", "cpu")
	equal(t, "pods", r.podNames(&pb.ListPodsRequest{}), []string{"fits"})

	r.register(node("n", "16"))
	retried := call(r, r.PlacePods, request).GetResults()
	wantOutcomes(t, retried, "INVALID_FIELD pod.uid", "unchanged", "created")
	equal(t, "placement", retried[1].GetPlacement(), results[1].GetPlacement())
}

func TestAWaitEndsWithRoomOrARelease(t *testing.T) {
	r := newRig(t)
	r.register(node("n", "1"))
	r.place(pod("holder", "1"))
	wait := begin(r.ctx, r.PlacePods, toPlace(time.Hour, pod("unwanted", "1"), pod("patient", "1")))
	r.awaitPending(2)
	r.release("unwanted")
	r.release("holder")
	reply, err := wait()
	check(t, err)
	wantOutcomes(t, reply.GetResults(), "POD_RELEASED", "created")
	equal(t, "node", reply.GetResults()[1].GetPlacement().GetNode(), "n")
}

func TestAWaitThatRunsOutGivesTheReason(t *testing.T) {
	r := newRig(t)
	r.register(node("n", "1"))
	results := call(r, r.PlacePods, toPlace(20*time.Millisecond, pod("p", "2"))).GetResults()
	wantOutcomes(t, results, "NO_NODE_FITS")
	contains(t, results[0].GetError().GetMessage(), "cpu")
	equal(t, "counts", r.counts(), &pb.ClusterCounts{Nodes: 1})
}

func TestAPodIsWithdrawnWhenItsCallerLeaves(t *testing.T) {
	r := newRig(t)
	ctx, leave := context.WithCancel(r.ctx)
	wait := begin(ctx, r.PlacePods, toPlace(time.Hour, pod("p", "1")))
	r.awaitPending(1)
	leave()
	_, err := wait()
	wantStatus(t, err, codes.Canceled)
	r.awaitPending(0)

	r.register(node("n", "1"))
	r.place(pod("p", "1")) // under the same uid
}

func TestOverlappingCallsForOnePodEachKeepTheirOwnWait(t *testing.T) {
	r := newRig(t)
	patient := begin(r.ctx, r.PlacePods, toPlace(time.Hour, pod("p", "1")))
	r.awaitPending(1)
	wantOutcomes(t, call(r, r.PlacePods, toPlace(0, pod("p", "1"))).GetResults(), "NO_NODE_FITS")

	r.register(node("n", "1"))
	reply, err := patient()
	check(t, err)
	equal(t, "node", reply.GetResults()[0].GetPlacement().GetNode(), "n")
}

func rejecting(p *pb.Placement, wait time.Duration) *pb.PlacePodsRequest {
	request := toPlace(wait, pod(p.GetName(), "1"))
	request.Items[0].RejectedAssignmentId = p.GetAssignmentId()
	return request
}

func TestOneCallRejectsANodeAndGetsTheNext(t *testing.T) {
	r := newRig(t)
	r.register(node("best", "64"), node("next", "2"))
	first := r.place(pod("p", "1"))
	equal(t, "first node", first.GetNode(), "best")
	for _, want := range []string{"changed", "unchanged"} {
		results := call(r, r.PlacePods, rejecting(first, 0)).GetResults()
		wantOutcomes(t, results, want)
		equal(t, "next node", results[0].GetPlacement().GetNode(), "next")
	}
	equal(t, "pods on the first", r.node("best").GetUsage().GetPods(), 0)
}

// Scenario 16.
func TestACallerThatRejectsItsNodeAndLeavesHoldsNothing(t *testing.T) {
	for name, rejectAndLeave := range map[string]func(*rig, *pb.Placement){
		"by a report": func(r *rig, p *pb.Placement) {
			wantOutcomes(r.t, r.report(reportOf(p, pb.Outcome_OUTCOME_REJECTED)), "changed")
		},
		"while waiting for the next": func(r *rig, p *pb.Placement) {
			r.cordon("n") // or the pod would get it again once its backoff is over
			ctx, leave := context.WithCancel(r.ctx)
			begin(ctx, r.PlacePods, rejecting(p, time.Hour))
			r.awaitPending(1)
			leave()
			r.awaitPending(0)
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.register(node("n", "1"))
			rejectAndLeave(r, r.place(pod("p", "1")))
			equal(t, "counts", r.counts(), &pb.ClusterCounts{Nodes: 1})
			equal(t, "pods on n", r.node("n").GetUsage().GetPods(), 0)
		})
	}
}
