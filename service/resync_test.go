package service

import (
	"cmp"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

// resync commits a listing, as of the last acknowledgement unless the options have a revision.
func (s *stateStream) resync(options *pb.ResyncOptions, chunks ...*pb.Listing) *pb.ResyncResult {
	s.t.Helper()
	options = cmp.Or(options, &pb.ResyncOptions{})
	options.SinceRevision = cmp.Or(options.SinceRevision, s.revision)
	check(s.t, s.send(options))
	for _, chunk := range chunks {
		check(s.t, s.send(chunk))
	}
	return s.do(&pb.ResyncCommit{}).GetResync()
}

func nodesListed(nodes ...*pb.NodeSpec) *pb.Listing { return &pb.Listing{Nodes: nodes} }

func podsListed(pods ...*pb.PodSpec) *pb.Listing { return &pb.Listing{Pods: pods} }

func listedOn(node string, p *pb.PodSpec) *pb.PodSpec {
	p.Running = &pb.Running{Node: node}
	return p
}

// wantDrift checks a resync's refusal, if it has one, and then its drift.
func wantDrift(t *testing.T, result *pb.ResyncResult, want ...string) {
	t.Helper()
	var got []string
	if e := result.GetError(); e != nil {
		got = append(got, strings.TrimSpace(strings.TrimPrefix(e.GetReason().String(), "ERROR_REASON_")+" "+e.GetField()))
	}
	for _, d := range result.GetDrift() {
		line := strings.TrimPrefix(d.GetKind().String(), "DRIFT_KIND_") + " " + d.GetNode().GetName() + d.GetPod().GetName()
		if d.GetKept() {
			line += " kept"
		}
		got = append(got, line)
	}
	equal(t, "drift", got, want)
}

// Scenario 18.
func TestAnAssignmentSurvivesAnOlderListing(t *testing.T) {
	r := newRig(t)
	s := r.stream("fleet")
	wantDrift(t, s.resync(nil, podsListed(smallPod("listed"))), "MISSING listed")
	since := s.revision

	r.register(node("n", "4"))
	s.do(submitting(smallPod("later")))
	before := []*pb.Pod{r.pod("listed"), r.pod("later")}
	result := s.resync(&pb.ResyncOptions{SinceRevision: since}, podsListed(smallPod("listed")))
	wantDrift(t, result)
	equal(t, "skipped", result.GetSkipped(), 2)
	equal(t, "pods", []*pb.Pod{r.pod("listed"), r.pod("later")}, before)
	equal(t, "assigned", r.counts().GetAssignedPods(), 2)
}

// Scenario 19.
func TestNothingIsPlacedBeforeEveryRequiredSourceHasResynced(t *testing.T) {
	r := newRig(t)
	settings := &pb.ClusterSettings{RequireSync: &pb.SourceList{Sources: []string{"agents", "jobs"}}}
	call(r, r.UpdateCluster, &pb.UpdateClusterRequest{Settings: settings})
	fleet := nodesListed(node("full", "8"), node("free", "2"))
	r.register(fleet.GetNodes()...)
	r.stream("jobs").resync(nil, podsListed(pod("new", "2")))
	r.stream("agents").resync(&pb.ResyncOptions{DryRun: true}, fleet)
	r.restart()
	equal(t, "cause", r.pod("new").GetPendingCause(), pb.PendingCause_PENDING_CAUSE_UNSYNCED)

	r.stream("agents").resync(nil, fleet, podsListed(listedOn("full", pod("old", "8"))))
	equal(t, "node", r.pod("new").GetPlacement().GetNode(), "free")
}

// Scenario 20.
func TestAnEmptyListingIsRefusedWithWhatItWouldRemove(t *testing.T) {
	r := newRig(t)
	s := r.stream("fleet")
	s.resync(nil, nodesListed(node("n", "4")), podsListed(numbered("p", 6, func(name string) *pb.PodSpec { return listedOn("n", smallPod(name)) })...))
	gone := numbered("p", 6, strings.Clone)
	drift := append([]string{"REDUNDANT n"}, each(gone, func(name string) string { return "REDUNDANT " + name })...)
	before := s.revision
	wantDrift(t, s.resync(nil), append([]string{"TOO_MANY_REMOVALS"}, drift...)...)
	equal(t, "revision", s.revision, before)

	w := r.watch(nil, "")
	w.wantSnapshot(askedFor)
	wantDrift(t, s.resync(&pb.ResyncOptions{Force: true}), drift...)
	w.want(each(gone, func(name string) string { return name + " NOT_LISTED" })...)
}

// Scenario 27.
func TestAPodThatRunsTwiceHoldsRoomTwiceAndTheStrayIsAskedToStop(t *testing.T) {
	r := newRig(t)
	s, fleet := r.stream("fleet"), nodesListed(node("a", "4"), node("b", "4"))
	s.resync(nil, fleet, podsListed(pod("web", "3")))
	first := r.pod("web").GetPlacement()
	r.report(reportOf(first, pb.Outcome_OUTCOME_REJECTED))
	r.awaitPending(0)
	second := r.pod("web").GetPlacement()
	s.do([]*pb.StateItem{{Item: &pb.StateItem_ReportPod{ReportPod: reportOf(second, pb.Outcome_OUTCOME_RUNNING)}}})

	both := podsListed(listedOn(first.GetNode(), pod("web", "3")), listedOn(second.GetNode(), pod("web", "3")))
	wantDrift(t, s.resync(nil, fleet, both), "STRAY web")
	wantDrift(t, s.resync(nil, fleet, both))
	pods, _ := r.listPods(&pb.ListPodsRequest{Filter: &pb.PodFilter{Node: first.GetNode()}})
	equal(t, "pods on the first node", len(pods), 1)
	stray := pods[0].GetPlacement()
	equal(t, "the stray", []any{stray.GetCopyOf(), stray.GetState()}, []any{"web", pb.PodState_POD_STATE_EVICTING})
	equal(t, "the pod", r.pod("web").GetPlacement().GetState(), pb.PodState_POD_STATE_RUNNING)
	wantOutcomes(t, call(r, r.PlacePods, toPlace(0, pod("next", "2"))).GetResults(), "NO_NODE_FITS")

	wantDrift(t, s.resync(nil, fleet, podsListed(both.GetPods()[1])), "REDUNDANT "+stray.GetName())
	equal(t, "node", r.place(pod("after", "2")).GetNode(), first.GetNode())
}

func TestAResyncThatIsNotCommittedChangesNothing(t *testing.T) {
	r := newRig(t)
	s := r.stream("fleet")
	s.do(&pb.ResyncOptions{SinceRevision: s.revision}, podsListed(smallPod("cut-off")))
	check(t, s.call.CloseSend())
	_, _ = s.end()

	s = r.stream("fleet")
	s.do(&pb.ResyncOptions{SinceRevision: s.revision}, podsListed(smallPod("dropped")))
	wantDrift(t, s.resync(nil, podsListed(smallPod("committed"))), "MISSING committed")
	equal(t, "pods", r.podNames(&pb.ListPodsRequest{}), []string{"committed"})
}

func TestOneBadObjectRefusesAListingAndIsNamed(t *testing.T) {
	r := newRig(t)
	s, good := r.stream("fleet"), &pb.Listing{Nodes: []*pb.NodeSpec{node("n", "4")}, Pods: []*pb.PodSpec{smallPod("a")}}
	before := s.revision
	for _, c := range []struct {
		bad         *pb.Listing
		field, name string
	}{
		{nodesListed(node("m", "4"), node("n", "8")), "nodes[2].name", `node "n"`},
		{nodesListed(node("m", "many")), "nodes[1].allocatable.cpu", `node "m"`},
		{podsListed(pod("b", "lots")), "pods[1].requests.cpu", `pod "default/b"`},
	} {
		result := s.resync(nil, good, c.bad, podsListed(smallPod("c")))
		wantDrift(t, result, "INVALID_FIELD "+c.field)
		contains(t, result.GetError().GetMessage(), c.name)
	}
	wantDrift(t, s.resync(&pb.ResyncOptions{SinceRevision: before + 1}, good), "REVISION_TOO_OLD")
	equal(t, "revision", s.revision, before)
}

func TestListingsShareABoundAndGiveTheirRoomBack(t *testing.T) {
	r := newTunedRig(t, tuning{listingBytes: 200 << 10})
	hundred, dry := podsListed(numbered("p", 100, smallPod)...), func() *pb.ResyncOptions { return &pb.ResyncOptions{DryRun: true} }
	s := r.stream("fleet")
	fits := func() bool { return s.resync(dry(), hundred).GetMissing() == 100 }
	wantDrift(t, s.resync(dry(), hundred, hundred), "LIMIT_REACHED")
	equal(t, "fits after a refusal, and after a commit", []bool{fits(), fits()}, []bool{true, true})

	holder := r.stream("holder")
	begin := &pb.ResyncOptions{SinceRevision: holder.revision}
	holder.do(begin, hundred)
	wantDrift(t, s.resync(dry(), hundred), "LIMIT_REACHED")
	holder.do(begin)
	equal(t, "fits after a new beginning", fits(), true)
	holder.do(hundred)
	holder.stop()
	r.eventually("a stream that was cut off gave its room back", fits)
}

func TestALongDriftIsCutToFitAMessage(t *testing.T) {
	r := newRig(t)
	result := r.stream("fleet").resync(&pb.ResyncOptions{DryRun: true}, podsListed(numbered(strings.Repeat("x", 490), 5000, smallPod)...))
	if listed := len(result.GetDrift()); result.GetMissing() != 5000 || listed < 3000 || listed == 5000 {
		t.Fatalf("%d pods are missing, and %d are listed", result.GetMissing(), listed)
	}
}

func TestResyncNodesCoversThePodsOnItsNodes(t *testing.T) {
	r := newRig(t)
	resyncNodes := pb.NewSyncServiceClient(r.conn).ResyncNodes
	r.register(node("a", "4"), node("b", "4"))
	r.submit(listedOn("a", smallPod("kept")), listedOn("a", smallPod("ended")), listedOn("b", smallPod("elsewhere")))
	options := &pb.ResyncOptions{SinceRevision: call(r, r.GetCluster, &pb.GetClusterRequest{}).GetRevision()}
	onA := func(pods ...*pb.PodSpec) *pb.ResyncResult {
		return call(r, resyncNodes, &pb.ResyncNodesRequest{Nodes: []string{"a"}, Pods: pods, Options: options, Source: "agent"}).GetResult()
	}

	wantDrift(t, onA(smallPod("pending")), "INVALID_FIELD pods[0].running.node")
	wantDrift(t, onA(listedOn("b", smallPod("elsewhere"))), "INVALID_FIELD pods[0].running.node")
	wantDrift(t, onA(listedOn("a", smallPod("kept")), listedOn("a", smallPod("found"))), "MISSING found", "REDUNDANT ended")
	equal(t, "pods", r.podNames(&pb.ListPodsRequest{}), []string{"elsewhere", "found", "kept"})
	equal(t, "source", r.pod("found").GetSource(), "agent")

	for field, request := range map[string]*pb.ResyncNodesRequest{
		"nodes":                  {Options: options},
		"nodes[0]":               {Nodes: []string{""}, Options: options},
		"options.since_revision": {Nodes: []string{"a"}},
	} {
		wantStatus(t, failure(r, resyncNodes, request), codes.InvalidArgument, "INVALID_FIELD", field)
	}
}
