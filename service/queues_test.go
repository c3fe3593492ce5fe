package service

import (
	"strings"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/durationpb"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

func queueNamed(name string) *pb.QueueSpec { return &pb.QueueSpec{Name: name} }

func inQueue(queue string, pods ...*pb.PodSpec) []*pb.PodSpec {
	for _, p := range pods {
		p.Queue = queue
	}
	return pods
}

func (r *rig) setQueues(queues ...*pb.QueueSpec) (changed []string) {
	r.t.Helper()
	return call(r, r.SetQueues, &pb.SetQueuesRequest{Queues: queues}).GetChanged()
}

// queuePages returns the names on each page, joined.
func (r *rig) queuePages(size int32) (pages []string) {
	r.t.Helper()
	for request := (&pb.ListQueuesRequest{PageSize: size}); pages == nil || request.GetPageToken() != ""; {
		page := call(r, r.ListQueues, request)
		pages = append(pages, strings.Join(each(page.GetQueues(), func(q *pb.Queue) string { return q.GetSpec().GetName() }), " "))
		request.PageToken = page.GetNextPageToken()
	}
	return pages
}

func TestQueuesChangeAsAWholeOrNotAtAll(t *testing.T) {
	r := newRig(t)
	parent, child := &pb.QueueSpec{Name: "org", Guarantee: labels{"cpu": "4"}}, &pb.QueueSpec{Name: "team", Parent: "org"}
	equal(t, "changed", len(r.setQueues(child, parent)), 2)
	equal(t, "changed by a retry", len(r.setQueues(child, parent)), 0)
	r.submit(inQueue("team", pod("p", "1"))...)
	before := call(r, r.ListQueues, &pb.ListQueuesRequest{}).GetQueues()

	for field, bad := range map[string]*pb.QueueSpec{
		"queues[1].weight":    {Name: "x", Weight: -1},
		"queues[1]":           queueNamed("sound"),
		"queues[1].parent":    {Name: "org", Parent: "team", Guarantee: labels{"cpu": "4"}},
		"queues[1].guarantee": {Name: "team", Parent: "org", Guarantee: labels{"cpu": "5"}},
	} {
		err := failure(r, r.SetQueues, &pb.SetQueuesRequest{Queues: []*pb.QueueSpec{queueNamed("sound"), bad}})
		wantStatus(t, err, codes.InvalidArgument, "INVALID_FIELD", field)
	}
	for _, names := range [][]string{{"org"}, {"org", "team"}} {
		wantStatus(t, failure(r, r.RemoveQueues, &pb.RemoveQueuesRequest{Names: names}), codes.FailedPrecondition, "IN_USE")
	}
	equal(t, "the queues", call(r, r.ListQueues, &pb.ListQueuesRequest{}).GetQueues(), before)
	equal(t, "pages", r.queuePages(2), []string{"default org", "team"})
	wantOutcomes(t, r.submit(append(inQueue("absent", pod("a", "1")), inQueue("org", pod("b", "1"))...)...), "INVALID_FIELD queue", "INVALID_FIELD queue")

	r.release("p")
	equal(t, "removed", len(call(r, r.RemoveQueues, &pb.RemoveQueuesRequest{Names: []string{"org", "team", "absent"}}).GetChanged()), 2)
	equal(t, "pages", r.queuePages(0), []string{"default"})
}

func TestLimitsHoldPodsBackAndShowTheirUse(t *testing.T) {
	r := newHTTPRig(t, tuning{}, nil)
	r.register(node("n", "8"))
	wantHTTP(t, r.curl("POST /v1/SetQueues", `{"queues": [{"name": "lab", "guarantee": {"cpu": "1"}, "limit": {"cpu": "2500m"}}]}`), 200, `"lab"`)
	call(r, r.SetNamespaces, &pb.SetNamespacesRequest{Namespaces: []*pb.Namespace{{Name: "shop", Quota: labels{"pods": "1"}}}})
	r.configure(&pb.ClusterSettings{Resources: &pb.ClusterResources{Amounts: labels{"licence": "1"}}})
	for _, limited := range []func(name string) *pb.PodSpec{
		func(name string) *pb.PodSpec { return inQueue("lab", pod("lab-"+name, "2"))[0] },
		func(name string) *pb.PodSpec {
			return &pb.PodSpec{Namespace: "shop", Name: name, Uid: name, Requests: labels{"cpu": "1"}}
		},
		func(name string) *pb.PodSpec {
			return &pb.PodSpec{Name: name, Uid: name, ClusterRequests: labels{"licence": "1"}}
		},
	} {
		r.place(limited("first"))
		second := limited("second")
		r.submit(second)
		waiting := call(r, r.GetPod, &pb.GetPodRequest{Pod: &pb.PodRef{Namespace: second.GetNamespace(), Name: second.GetName()}}).GetPod()
		equal(t, "the cause", waiting.GetPendingCause(), pb.PendingCause_PENDING_CAUSE_QUOTA)
	}

	lab := call(r, r.ListQueues, &pb.ListQueuesRequest{}).GetQueues()[1]
	equal(t, "the queue", []any{lab.GetUsed()["cpu"], lab.GetBacklog()["cpu"], lab.GetShare()}, []any{"2", "2", 0.25})
	equal(t, "the namespace", call(r, r.ListNamespaces, &pb.ListNamespacesRequest{}).GetNamespaces()[0].GetUsed(), labels{"cpu": "1", "pods": "1"})
	equal(t, "the cluster", call(r, r.GetCluster, &pb.GetClusterRequest{}).GetCluster().GetUsedResources(), labels{"licence": "1"})
	equal(t, "the queue's pods", r.podNames(&pb.ListPodsRequest{Filter: &pb.PodFilter{Queue: "lab"}}), []string{"lab-first", "lab-second"})
	equal(t, "the default queue's", len(r.podNames(&pb.ListPodsRequest{Filter: &pb.PodFilter{Queue: "default"}})), 4)
	r.scrape(
		`berth_pending_pods{cause="quota",cluster="default"} 3`,
		`berth_queue_pods{cluster="default",queue="lab",state="pending"} 1`,
		`berth_queue_share{cluster="default",queue="lab"} 0.25`,
		`berth_queue_used{cluster="default",queue="lab",resource="cpu"} 2`,
		`berth_queue_backlog{cluster="default",queue="lab",resource="cpu"} 2`,
		`berth_queue_guarantee{cluster="default",queue="lab",resource="cpu"} 1`,
		`berth_queue_limit{cluster="default",queue="lab",resource="cpu"} 2.5`,
	)
}

func TestAnOwnerReclaimsWithNoFurtherCall(t *testing.T) {
	r := newHTTPRig(t, tuning{}, nil)
	r.register(node("n", "1"))
	r.setQueues(&pb.QueueSpec{Name: "owner", Guarantee: labels{"cpu": "1"}}, &pb.QueueSpec{Name: "guest", MinRunTime: durationpb.New(0)})
	r.report(reportOf(r.place(inQueue("guest", pod("borrower", "1"))[0]), pb.Outcome_OUTCOME_RUNNING))
	r.submit(inQueue("owner", pod("returning", "1"))...)
	victim := r.awaitEviction("borrower", pb.EvictionReason_EVICTION_REASON_RECLAIMED)
	r.scrape(`berth_evictions_total{cluster="default",reason="reclaimed"} 1`)

	r.restart()
	w := r.watch(&pb.PodFilter{Queue: "owner"}, "")
	equal(t, "snapshot", w.wantSnapshot(askedFor), []string{"returning PENDING"})
	r.report(reportOf(victim, pb.Outcome_OUTCOME_STOPPED))
	w.want("returning ASSIGNED n")
	wantStatus(t, r.watch(&pb.PodFilter{Queue: "guest"}, w.cursor).end(), codes.InvalidArgument, "INVALID_FIELD", "cursor")
}

func TestAReviewThatAchievesNothingIsStoredAndSaysNothing(t *testing.T) {
	r := newRig(t)
	r.register(node("n", "1"))
	r.setQueues(queueNamed("lab"))
	r.submit(inQueue("lab", pod("huge", "2"))...)
	r.awaitReview()
	w := r.watch(nil, "")
	w.wantSnapshot(askedFor)
	changed := call(r, r.UpdatePods, &pb.UpdatePodsRequest{Updates: []*pb.PodUpdate{{Pod: named("huge"), Priority: new(int32(1))}}}).GetRevision()
	r.awaitReview()
	if reviewed := call(r, r.GetCluster, &pb.GetClusterRequest{}).GetRevision(); reviewed > changed+1 {
		t.Errorf("reviews took the revision from %d to %d", changed, reviewed)
	}
	r.restartUnchanged()
	r.release("huge")
	r.watch(nil, w.cursor).want("huge PENDING", "huge RELEASED")
}

func TestQueuesMakeABoundedNumberOfSeries(t *testing.T) {
	r := newHTTPRig(t, tuning{}, nil)
	r.setQueues(numbered("q", 300, queueNamed)...)
	odd := pod("p", "1")
	odd.Requests["made-up"] = "1"
	r.submit(inQueue("q-0299", odd)...)
	series := r.scrape(`berth_queues{cluster="default"} 301`, `berth_queue_backlog{cluster="default",queue="q-0299",resource="cpu"} 1`)
	equal(t, "queues with series", strings.Count(series, "\nberth_queue_share{"), 200)
	equal(t, "mentions of a pod's own resource", strings.Count(series, "made-up"), 0)
}

func TestASubmitterKnowsOnlyItsOwnQueuesAndQuotas(t *testing.T) {
	f := newFort(t, holder("S", submitterRole)+
		holder("plain", "{role: submitter, clusters: [default], namespaces: [shop]}"))
	f.setQueues(each([]string{"rival", "team-a", "team-b", "zealot"}, queueNamed)...)
	call(f.rig, f.SetNamespaces, &pb.SetNamespacesRequest{Namespaces: []*pb.Namespace{{Name: "rival"}, {Name: "team", Quota: labels{"cpu": "1"}}, {Name: "zealot"}}})

	s := f.as("S")
	equal(t, "its queues", s.queuePages(1), []string{"default", "team-a", "team-b"})
	wantStatus(t, failure(s, s.ListQueues, &pb.ListQueuesRequest{PageSize: -1}), codes.InvalidArgument, "INVALID_FIELD", "page_size")
	own := call(s, s.ListNamespaces, &pb.ListNamespacesRequest{PageSize: 1})
	equal(t, "its namespaces", each(own.GetNamespaces(), (*pb.Namespace).GetQuota), []labels{{"cpu": "1"}})
	equal(t, "the token after its last", own.GetNextPageToken(), "")

	f.register(node("n", "1"))
	group := members(&pb.GroupSpec{Name: "g", MinSize: 2}, 2, "1")
	group[0].Namespace, group[1].Namespace = "shop", "shop"
	plain := f.as("plain")
	plain.submit(group...)
	e := call(plain, plain.ExplainPod, &pb.ExplainPodRequest{Subject: &pb.ExplainPodRequest_Group{Group: &pb.GroupRef{Namespace: "shop", Name: "g"}}})
	contains(t, e.GetSummary(), "needs 2 members placed together, and 1 would fit")
	equal(t, "verdicts", len(e.GetNodes()), 0)

	equal(t, "the queues of a role that names none", plain.queuePages(0), []string{"default"})
	for queue, want := range map[string]codes.Code{"": codes.OK, "default": codes.OK, "team-a": codes.PermissionDenied} {
		err := failure(plain, plain.SubmitPods, &pb.SubmitPodsRequest{Pods: []*pb.PodSpec{{Namespace: "shop", Name: "p", Queue: queue}}})
		equal(t, "submitting to "+queue, status.Code(err), want)
	}
}
