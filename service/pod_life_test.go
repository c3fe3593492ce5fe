package service

import (
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

func TestWritesGiveNewObjectsTheirSource(t *testing.T) {
	r := newRig(t)
	call(r, r.RegisterNodes, &pb.RegisterNodesRequest{Source: "racks", Nodes: []*pb.NodeSpec{node("n", "1"), {}}})
	call(r, r.SubmitPods, &pb.SubmitPodsRequest{Source: "batch", Pods: []*pb.PodSpec{smallPod("submitted"), {}}})
	place := toPlace(0, smallPod("placed"), &pb.PodSpec{})
	place.Source = "web"
	call(r, r.PlacePods, place)
	r.restart()
	equal(t, "sources", []string{r.node("n").GetSource(), r.pod("submitted").GetSource(), r.pod("placed").GetSource()}, []string{"racks", "batch", "web"})
}

func TestReleasingAnOwnerReleasesAllBeneathIt(t *testing.T) {
	r := newRig(t)
	owned := func(name string, owners ...string) *pb.PodSpec { return &pb.PodSpec{Name: name, Owners: owners} }
	r.submit(owned("a", "job/1", "flow"), owned("b", "job/2", "flow"), owned("c", "job/3"))
	r.restart()
	equal(t, "owned pods", r.podNames(&pb.ListPodsRequest{Filter: &pb.PodFilter{Owner: "flow"}}), []string{"a", "b"})
	results := call(r, r.ReleaseOwners, &pb.ReleaseOwnersRequest{Owners: []*pb.OwnerRef{
		{}, {Namespace: "other", Name: "job/3"}, {Name: "flow"}, {Name: "job/1"},
	}}).GetResults()
	equal(t, "field", results[0].GetError().GetField(), "name")
	equal(t, "results", results[1:], []*pb.OwnerResult{{}, {Released: 2}, {}})
	equal(t, "pods", r.podNames(&pb.ListPodsRequest{}), []string{"c"})
}

func TestAGatedPodWaitsUntilItsGatesAreRemoved(t *testing.T) {
	r := newRig(t)
	r.register(node("n", "1"))
	r.submit(&pb.PodSpec{Name: "p", Gates: []string{"quota"}})
	wantOutcomes(t, r.updatePods(&pb.PodUpdate{Pod: named("p"), RemoveGates: []string{"quota"}, AddGates: []string{"review"}, Priority: new(int32(7))}), "changed")
	r.restartUnchanged()
	pods, _ := r.listPods(&pb.ListPodsRequest{})
	equal(t, "cause", pods[0].GetPendingCause(), pb.PendingCause_PENDING_CAUSE_GATED)
	equal(t, "priority", pods[0].GetSpec().GetPriority(), 7)
	equal(t, "node", r.updatePods(&pb.PodUpdate{Pod: named("p"), RemoveGates: []string{"review"}})[0].GetPlacement().GetNode(), "n")
}

func TestAResizeHoldsTheLargerSizeUntilItIsConfirmed(t *testing.T) {
	r := newRig(t)
	r.register(node("n", "4"))
	r.submit(adopted(pod("p", "3"), "n"))
	resize := func(cpu string) *pb.PodUpdate { return &pb.PodUpdate{Pod: named("p"), SetRequests: labels{"cpu": cpu}} }
	wantOutcomes(t, r.updatePods(resize("5"), resize("1")), "NO_ROOM", "changed")
	r.restartUnchanged()
	p := r.placement("p")
	equal(t, "held and new requests", []labels{p.GetRequests(), p.GetResize().GetRequests()}, []labels{{"cpu": "3"}, {"cpu": "1"}})
	done := reportOf(p, pb.Outcome_OUTCOME_RESIZED)
	done.ResizeId = p.GetResize().GetId()
	wantOutcomes(t, r.report(done), "changed")
	equal(t, "requests", r.placement("p").GetRequests(), labels{"cpu": "1"})
}

func TestAWaitDeadlineAnswersACallerThatWouldWaitLonger(t *testing.T) {
	r := newRig(t)
	p := smallPod("p")
	p.WaitDeadline = durationpb.New(10 * time.Millisecond)
	results := call(r, r.PlacePods, toPlace(time.Hour, p)).GetResults()
	wantOutcomes(t, results, "NO_NODE_FITS")
	contains(t, results[0].GetError().GetMessage(), "not placed within 10ms", "under a new uid")
	wantOutcomes(t, r.submit(p), "POD_RELEASED")
}

func TestVolumesLimitsAndExclusivePodsStillBindAfterARestart(t *testing.T) {
	for name, want := range map[string]func(p *pb.PodSpec){
		"volume of one pod": func(p *pb.PodSpec) {
			p.Volumes = []*pb.Volume{{Id: "v", Access: pb.VolumeAccess_VOLUME_ACCESS_SINGLE_POD}}
		},
		"attach limit": func(p *pb.PodSpec) { p.Volumes = []*pb.Volume{{Id: p.GetName(), Driver: "disk"}} },
		"pod limit":    func(p *pb.PodSpec) { p.PodLimits = []*pb.PodLimit{{Selector: &pb.LabelSelector{}, MaxPods: 1}} },
		"exclusive":    func(p *pb.PodSpec) { p.Exclusive = p.GetName() == "first" },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			n, first, second := node("n", "1"), smallPod("first"), smallPod("second")
			n.VolumeLimits = map[string]int32{"disk": 1}
			want(first)
			want(second)
			r.register(n)
			r.place(first)
			r.restartUnchanged()
			wantOutcomes(t, call(r, r.PlacePods, toPlace(0, second)).GetResults(), "NO_NODE_FITS")
			r.release("first")
			r.place(second)
		})
	}
}
