package service

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/service/internal/watch"
)

func (r *rig) historyOf(ref *pb.PodRef) *pb.PodHistory {
	r.t.Helper()
	return call(r, r.GetPod, &pb.GetPodRequest{Pod: ref, History: true}).GetHistory()
}

func storyOf(history *pb.PodHistory) []string {
	return each(history.GetEvents(), func(e *pb.PodEvent) string {
		return strings.TrimSpace(strings.TrimPrefix(e.GetKind().String(), "POD_EVENT_KIND_") + " " + e.GetNode())
	})
}

func (r *rig) wantStory(name string, want ...string) []*pb.PodEvent {
	r.t.Helper()
	history := r.historyOf(named(name))
	equal(r.t, "the history of "+name, storyOf(history), want)
	return history.GetEvents()
}

// lastDecision waits until a pod has a node, and returns the event that gave it.
func (r *rig) lastDecision(name string) *pb.PodEvent {
	r.t.Helper()
	r.eventually(name+" has a node", func() bool { return r.placement(name).GetNode() != "" })
	events := slices.DeleteFunc(r.historyOf(named(name)).GetEvents(), func(e *pb.PodEvent) bool { return e.GetDecision() == nil })
	return events[len(events)-1]
}

func rejectionOf(p *pb.Placement, message string) *pb.PodReport {
	report := reportOf(p, pb.Outcome_OUTCOME_REJECTED)
	report.Rejection = &pb.Rejection{Cause: pb.RejectionCause_REJECTION_CAUSE_POD_FAULT, Message: message}
	return report
}

func TestAHistoryTellsAWholeLifeAndOutlivesThePodAndTheServer(t *testing.T) {
	r := newRig(t)
	r.register(node("big", "8"), node("small", "4"))
	r.submit(pod("web", "1"))
	r.lastDecision("web")
	r.report(rejectionOf(r.placement("web"), "no such image"))
	r.lastDecision("web")
	r.report(reportOf(r.placement("web"), pb.Outcome_OUTCOME_RUNNING))
	r.relabel("web", labels{"no": "event"})
	resizing := r.updatePods(&pb.PodUpdate{Pod: named("web"), SetRequests: labels{"cpu": "2"}})[0].GetPlacement()
	resized := reportOf(resizing, pb.Outcome_OUTCOME_RESIZED)
	resized.ResizeId = resizing.GetResize().GetId()
	r.report(resized)
	r.remove("small")
	r.report(reportOf(resizing, pb.Outcome_OUTCOME_STOPPED))
	r.lastDecision("web")
	r.release("web")

	events := r.wantStory("web", "SUBMITTED", "ASSIGNED big", "REJECTED big", "ASSIGNED small", "CONFIRMED small",
		"RESIZING small", "RESIZED small", "LOST small", "STOPPED small", "ASSIGNED big", "RELEASED big")
	equal(t, "the rejection", events[2].GetMessage(), "the pod's fault: no such image")
	equal(t, "the resize", events[6].GetMessage(), "to cpu=2")
	equal(t, "in order of time", slices.IsSortedFunc(events, func(a, b *pb.PodEvent) int { return a.GetTime().AsTime().Compare(b.GetTime().AsTime()) }), true)
	whole := r.historyOf(named("web"))
	equal(t, "incomplete", whole.GetIncomplete(), false)
	wantStatus(t, failure(r, r.GetPod, &pb.GetPodRequest{Pod: named("web")}), codes.NotFound, "POD_NOT_FOUND")

	// The next holder of the name has a history of its own.
	namesake := adopted(pod("web", "1"), "big")
	namesake.Uid = "second"
	r.submit(namesake)
	r.restart()
	r.wantStory("web", "ADOPTED big")
	equal(t, "the first holder's history", r.historyOf(fullRef("web")), whole)
	contains(t, failure(r, r.GetPod, &pb.GetPodRequest{Pod: &pb.PodRef{Name: "web", Uid: "third"}, History: true}), `now has uid "second"`)
}

func TestAHistoryTellsOfPreemptionAndOfBeingDropped(t *testing.T) {
	r := newRig(t)
	r.register(node("n", "1"), node("m", "1"))
	r.submit(adopted(pod("low", "1"), "n"), adopted(pod("stubborn", "1"), "m"))
	high := urgentPod("high", "1")
	high.AvoidNodes = []string{"m"}
	r.submit(high)
	r.report(reportOf(r.awaitEviction("low", pb.EvictionReason_EVICTION_REASON_PREEMPTED), pb.Outcome_OUTCOME_STOPPED))
	equal(t, "the choice", r.lastDecision("high").GetDecision().GetChoice(), pb.Choice_CHOICE_ROOM_KEPT)
	r.wantStory("high", "SUBMITTED", "NOMINATED n", "ASSIGNED n")
	events := r.wantStory("low", "ADOPTED n", "EVICTING n", "STOPPED n")
	equal(t, "why", events[1].GetEviction().GetMessage(), "pod default/high needs its room")

	r.submit(urgentPod("thwarted", "1"))
	asked := r.awaitEviction("stubborn", pb.EvictionReason_EVICTION_REASON_PREEMPTED)
	refusal := reportOf(asked, pb.Outcome_OUTCOME_REFUSED)
	refusal.EvictionId = asked.GetEviction().GetId()
	r.report(refusal)
	r.wantStory("stubborn", "ADOPTED m", "EVICTING m", "REFUSED m")
	r.eventually("the nomination ended", func() bool { return r.placement("thwarted").GetNominatedNode() == "" })
	r.wantStory("thwarted", "SUBMITTED", "NOMINATED m", "ROOM_WITHDRAWN m")

	call(r, r.PlacePods, toPlace(0, pod("huge", "9")))
	contains(t, r.wantStory("huge", "SUBMITTED", "DROPPED")[1].GetMessage(), "not placed", "too little cpu")
}

func TestADecisionIsWhatWasKnownAtTheTime(t *testing.T) {
	r := newRig(t)
	r.register(inRack("big", "8", "a"), inRack("small", "4", "b"))
	call(r, r.SetProfiles, &pb.SetProfilesRequest{Profiles: []*pb.Profile{{Name: "own", Base: "spread"}}})
	r.configure(&pb.ClusterSettings{Profile: new("own")})
	r.place(pod("first", "2"))
	r.configure(&pb.ClusterSettings{Profile: new("pack")})
	fond, pinned := pod("fond", "1"), pod("pinned", "1")
	fond.PreferredNodes, pinned.NodeName = []string{"absent", "small"}, "small"
	r.place(fond)
	r.place(pinned)
	group := members(&pb.GroupSpec{Name: "train", MinSize: 2, RequiredTopology: "rack"}, 2, "2")
	r.submit(group...)
	contains(t, r.lastDecision(group[0].GetName()).GetMessage(), "with its group train, in one rack")

	for name, want := range map[string]string{
		"first": "CHOICE_BEST_SCORE own 75", "fond": "CHOICE_PREFERRED pack 25", "pinned": "CHOICE_NAMED pack 50",
		group[0].GetName(): "CHOICE_WITH_GROUP pack 50", group[1].GetName(): "CHOICE_WITH_GROUP pack 75",
	} {
		d := r.lastDecision(name).GetDecision()
		equal(t, "the decision for "+name, fmt.Sprint(d.GetChoice(), " ", d.GetProfile(), " ", d.GetScores().GetFit()), want)
	}
}

func TestWhenTheLogHasMovedOnTheRecordStillTells(t *testing.T) {
	r := newTunedRig(t, tuning{window: watch.Window{Changes: 2, Bytes: 1 << 20}})
	r.register(node("n", "4"))
	r.report(reportOf(r.place(pod("web", "1")), pb.Outcome_OUTCOME_RUNNING))
	decided := r.lastDecision("web")
	r.place(pod("brief", "1"))
	r.release("brief")
	for _, name := range []string{"a", "b", "c"} {
		r.register(node(name, "1"))
	}
	r.restart()

	decided.Revision = 0
	equal(t, "the assignment", r.wantStory("web", "SUBMITTED", "ASSIGNED n", "CONFIRMED n")[1], decided)
	equal(t, "incomplete", r.historyOf(named("web")).GetIncomplete(), true)
	wantStatus(t, failure(r, r.GetPod, &pb.GetPodRequest{Pod: named("brief"), History: true}), codes.NotFound, "POD_NOT_FOUND")
}

func TestAHistoryHasOnlyTheLatestEvents(t *testing.T) {
	r := newRig(t)
	r.submit(pod("web", "1"))
	for cpu := 2; cpu <= 120; cpu++ {
		r.updatePods(&pb.PodUpdate{Pod: named("web"), SetRequests: labels{"cpu": fmt.Sprint(cpu)}})
	}
	history := r.historyOf(named("web"))
	equal(t, "events", len(history.GetEvents()), 100)
	equal(t, "the first", history.GetEvents()[0].GetMessage(), "to cpu=21")
	equal(t, "incomplete", history.GetIncomplete(), true)
}

func TestAHistoryKeepsTheSecretsOfItsPod(t *testing.T) {
	f := newFort(t, holder("agent", nodeRole)+holder("ci", submitterRole))
	agent, ci := f.as("agent"), f.as("ci")
	f.register(node("n1", "1"), node("hidden-node", "8"))
	ref := &pb.PodRef{Namespace: "team", Name: "web"}
	placement := func() *pb.Placement {
		return call(f.rig, f.GetPod, &pb.GetPodRequest{Pod: ref}).GetPod().GetPlacement()
	}
	f.submit(inNamespace("team", pod("web", "1")))
	f.awaitPending(0)
	f.report(rejectionOf(placement(), "hidden fault"))
	f.awaitPending(0)
	rival := inNamespace("team", urgentPod("hidden-rival", "1"))
	rival.NodeName = "n1"
	f.submit(rival)
	f.eventually("it was asked to stop", func() bool { return placement().GetEviction() != nil })

	contains(t, f.historyOf(ref), "hidden-node", "hidden-rival", "scores")
	equal(t, "what the node is told", storyOf(agent.historyOf(ref)), []string{"ASSIGNED n1", "EVICTING n1"})
	lacks(t, agent.historyOf(ref), "hidden")
	equal(t, "what the submitter is told", storyOf(ci.historyOf(ref)), storyOf(f.historyOf(ref)))
	lacks(t, ci.historyOf(ref), "scores")

	call(f.rig, f.ReleasePods, &pb.ReleasePodsRequest{Releases: []*pb.PodRelease{{Pod: ref}}})
	contains(t, ci.historyOf(ref), "RELEASED")
	wantStatus(t, failure(agent, agent.GetPod, &pb.GetPodRequest{Pod: ref, History: true}), codes.NotFound, "POD_NOT_FOUND")
}
