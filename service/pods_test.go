package service

import (
	"testing"

	"google.golang.org/grpc/codes"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

// Scenario 3.
func TestARetriedSubmitMakesOnePodThatStaysReleased(t *testing.T) {
	r := newRig(t)
	r.register(node("n", "4"))
	wantOutcomes(t, r.submit(pod("p", "1")), "created")
	first := r.pod("p").GetPlacement()
	equal(t, "node", first.GetNode(), "n")
	for range 2 {
		again := r.submit(pod("p", "1"))
		wantOutcomes(t, again, "unchanged")
		equal(t, "assignment", again[0].GetPlacement().GetAssignmentId(), first.GetAssignmentId())
		equal(t, "pods on n", r.node("n").GetUsage().GetPods(), 1)
		r.restart()
	}

	wantOutcomes(t, r.release("p", "p"), "changed", "unchanged")
	for range 2 {
		wantOutcomes(t, r.submit(pod("p", "1")), "POD_RELEASED")
		equal(t, "counts", r.counts(), &pb.ClusterCounts{Nodes: 1})
		r.restart()
	}
}

func TestABadPodFailsAloneAndAClashShowsTheHolder(t *testing.T) {
	r := newRig(t)
	r.register(node("n", "4"))
	holder := r.place(pod("taken", "1"))
	results := r.submit(pod("bad", "lots"), pod("a", "1"), pod("taken", "2"), &pb.PodSpec{}, pod("b", "1"))
	wantOutcomes(t, results, "INVALID_FIELD requests.cpu", "created", "POD_EXISTS", "INVALID_FIELD name", "created")
	equal(t, "code", codes.Code(results[2].GetError().GetCode()), codes.AlreadyExists)
	equal(t, "holder", results[2].GetPlacement(), holder)
	equal(t, "last result", results[4].GetPlacement().GetName(), "b")
	equal(t, "pods", r.podNames(&pb.ListPodsRequest{}), []string{"a", "b", "taken"})
}

func TestReportsMustNameTheAssignmentThatStands(t *testing.T) {
	r := newRig(t)
	r.register(node("n", "4"))
	first := r.place(pod("p", "1"))
	running := reportOf(first, pb.Outcome_OUTCOME_RUNNING)
	unknown := &pb.PodReport{Pod: named("absent"), AssignmentId: 1, Outcome: pb.Outcome_OUTCOME_RUNNING}
	wantOutcomes(t, r.report(running, running, unknown, reportOf(first, pb.Outcome_OUTCOME_UNSPECIFIED)),
		"changed", "unchanged", "POD_NOT_FOUND", "INVALID_FIELD outcome")
	equal(t, "state", r.pod("p").GetPlacement().GetState(), pb.PodState_POD_STATE_RUNNING)

	wantOutcomes(t, r.report(reportOf(first, pb.Outcome_OUTCOME_STOPPED)), "changed")
	late := r.report(running)
	wantOutcomes(t, late, "STALE_ASSIGNMENT")
	equal(t, "the id grew", late[0].GetPlacement().GetAssignmentId() > first.GetAssignmentId(), true)
}

func TestUpdatesReleasesAndReadsCheckUIDAndVersion(t *testing.T) {
	r := newRig(t)
	seen := r.submit(pod("p", "1"))[0].GetPlacement().GetVersion()
	r.relabel("p", labels{"app": "web"})
	other := &pb.PodRef{Name: "p", Uid: "other"}

	wantOutcomes(t, call(r, r.UpdatePods, &pb.UpdatePodsRequest{Updates: []*pb.PodUpdate{
		{Pod: named("p"), ExpectedVersion: seen, RemoveLabels: []string{"app"}},
		{Pod: other, RemoveLabels: []string{"app"}},
		{Pod: named("absent")},
	}}).GetResults(), "VERSION_MISMATCH", "UID_MISMATCH", "POD_NOT_FOUND")
	wantOutcomes(t, call(r, r.ReleasePods, &pb.ReleasePodsRequest{Releases: []*pb.PodRelease{
		{Pod: named("p"), ExpectedVersion: seen}, {Pod: other}, {},
	}}).GetResults(), "VERSION_MISMATCH", "unchanged", "INVALID_FIELD pod.name")
	wantStatus(t, failure(r, r.GetPod, &pb.GetPodRequest{Pod: other}), codes.FailedPrecondition, "UID_MISMATCH")
	wantStatus(t, failure(r, r.GetPod, &pb.GetPodRequest{Pod: named("absent")}), codes.NotFound, "POD_NOT_FOUND")
	equal(t, "labels", r.pod("p").GetSpec().GetLabels(), labels{"app": "web"})
}

func TestPodsAreListedInPagesAndFiltered(t *testing.T) {
	r := newRig(t)
	r.register(node("n1", "4"), node("n2", "4"))
	spec := func(namespace, name, app, node string) *pb.PodSpec {
		return &pb.PodSpec{Namespace: namespace, Name: name, Labels: labels{"app": app}, NodeName: node}
	}
	r.submit(spec("z", "a", "web", "n1"), spec("m", "d", "db", "n1"), spec("m", "c", "web", "absent"),
		spec("m", "b", "web", "n2"), spec("a", "e", "db", "n2"))

	for name, c := range map[string]struct {
		filter *pb.PodFilter
		states []pb.PodState
		want   []string
	}{
		"all":       {want: []string{"e", "b", "c", "d", "a"}},
		"namespace": {filter: &pb.PodFilter{Namespace: "m"}, want: []string{"b", "c", "d"}},
		"selector":  {filter: &pb.PodFilter{Selector: selecting("app", "web")}, want: []string{"b", "c", "a"}},
		"node":      {filter: &pb.PodFilter{Node: "n1"}, want: []string{"d", "a"}},
		"state":     {states: []pb.PodState{pb.PodState_POD_STATE_PENDING}, want: []string{"c"}},
		"together":  {filter: &pb.PodFilter{Namespace: "m", Node: "n2", Selector: selecting("app", "web")}, want: []string{"b"}},
		"nothing":   {filter: &pb.PodFilter{Namespace: "q"}},
	} {
		for _, size := range []int32{0, 1, 2} {
			equal(t, name, r.podNames(&pb.ListPodsRequest{Filter: c.filter, States: c.states, PageSize: size}), c.want)
		}
	}
}

func TestAPendingPodSaysWhy(t *testing.T) {
	r := newRig(t)
	r.register(node("n", "1"))
	r.submit(pod("big", "2"))
	reason := r.pod("big").GetPendingReason()
	contains(t, reason, "0 of 1", "cpu")
	pods, _ := r.listPods(&pb.ListPodsRequest{})
	equal(t, "listed reason", pods[0].GetPendingReason(), reason)
}

func TestExplainPagesItsVerdictsAndChangesNothing(t *testing.T) {
	r := newRig(t)
	r.register(node("tiny", "1"), node("large", "16"), node("small", "4"))
	request := &pb.ExplainPodRequest{Subject: &pb.ExplainPodRequest_Spec{Spec: pod("p", "2")}, PageSize: 2}
	first := call(r, r.ExplainPod, request)
	request.PageToken = first.GetNextPageToken()
	last := call(r, r.ExplainPod, request)
	verdicts := each(append(first.GetNodes(), last.GetNodes()...), func(v *pb.NodeVerdict) string { return v.GetNode() + ":" + v.GetRejectedBy() })
	equal(t, "verdicts", verdicts, []string{"large:", "small:", "tiny:NodeResourcesFit"})
	equal(t, "token", last.GetNextPageToken(), "")
	equal(t, "revision", last.GetRevision(), first.GetRevision())

	byName := &pb.ExplainPodRequest{Subject: &pb.ExplainPodRequest_Pod{Pod: named("p")}}
	wantStatus(t, failure(r, r.ExplainPod, byName), codes.NotFound, "POD_NOT_FOUND")
	equal(t, "node", r.place(pod("p", "2")).GetNode(), first.GetChosenNode())
	equal(t, "node if placed again", call(r, r.ExplainPod, byName).GetChosenNode(), "large")
}
