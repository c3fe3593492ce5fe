package service

import (
	"fmt"
	"testing"

	"google.golang.org/grpc/codes"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

func TestOnlyTheSettingsThatAreGivenChange(t *testing.T) {
	r := newRig(t)
	before := call(r, r.GetCluster, &pb.GetClusterRequest{}).GetCluster()
	equal(t, "name", before.GetName(), "default")

	update := &pb.UpdateClusterRequest{Settings: &pb.ClusterSettings{AutoConfirm: new(true)}, ExpectedVersion: before.GetVersion()}
	want := before.GetSettings()
	want.AutoConfirm = new(true)
	equal(t, "settings", call(r, r.UpdateCluster, update).GetCluster().GetSettings(), want)
	wantStatus(t, failure(r, r.UpdateCluster, update), codes.Aborted, "VERSION_MISMATCH")

	r.register(node("n", "1"))
	equal(t, "state", r.place(pod("p", "1")).GetState(), pb.PodState_POD_STATE_RUNNING)
}

func TestNamespacesAreSetListedAndRemoved(t *testing.T) {
	r := newRig(t)
	a, b, c := &pb.Namespace{Name: "a", Labels: labels{"team": "x"}}, &pb.Namespace{Name: "b"}, &pb.Namespace{Name: "c"}
	set := call(r, r.SetNamespaces, &pb.SetNamespacesRequest{Namespaces: []*pb.Namespace{c, b, a, a, {}}})
	wantOutcomes(t, set.GetResults(), "changed", "changed", "changed", "unchanged", "INVALID_FIELD name")
	removed := call(r, r.RemoveNamespaces, &pb.RemoveNamespacesRequest{Names: []string{"b", "b", ""}})
	wantOutcomes(t, removed.GetResults(), "changed", "unchanged", "INVALID_FIELD name")

	first := call(r, r.ListNamespaces, &pb.ListNamespacesRequest{PageSize: 1})
	equal(t, "first page", first.GetNamespaces(), []*pb.Namespace{a})
	last := call(r, r.ListNamespaces, &pb.ListNamespacesRequest{PageToken: first.GetNextPageToken()})
	equal(t, "last page", last, &pb.ListNamespacesResponse{Revision: removed.GetRevision(), Namespaces: []*pb.Namespace{c}})
}

func TestSettingsThatHoldPodsBackOutliveARestart(t *testing.T) {
	for cause, settings := range map[pb.PendingCause]struct{ on, off *pb.ClusterSettings }{
		pb.PendingCause_PENDING_CAUSE_PAUSED:       {&pb.ClusterSettings{PausePlacements: new(true)}, &pb.ClusterSettings{PausePlacements: new(false)}},
		pb.PendingCause_PENDING_CAUSE_NO_NODE_FITS: {&pb.ClusterSettings{MaxUnconfirmed: new(int32(1))}, &pb.ClusterSettings{MaxUnconfirmed: new(int32(0))}},
		pb.PendingCause_PENDING_CAUSE_UNSYNCED: {
			&pb.ClusterSettings{RequireSync: &pb.SourceList{Sources: []string{"racks"}}}, &pb.ClusterSettings{RequireSync: &pb.SourceList{}},
		},
	} {
		t.Run(cause.String(), func(t *testing.T) {
			r := newRig(t)
			r.register(node("n", "1"))
			r.place(smallPod("unconfirmed"))
			equal(t, "awaited sources", r.configure(settings.on).GetAwaitedSources(), settings.on.GetRequireSync().GetSources())
			r.submit(smallPod("p"))
			r.restartUnchanged()
			equal(t, "cause", r.pod("p").GetPendingCause(), cause)
			equal(t, "pending pods", r.configure(settings.off).GetCounts().GetPendingPods(), 0)
		})
	}
}

func TestOvercommitOutlivesARestart(t *testing.T) {
	r := newRig(t)
	r.register(node("n", "2"))
	r.configure(&pb.ClusterSettings{Overcommit: &pb.Overcommit{Ratios: map[string]float64{"cpu": 1.5}}})
	r.restartUnchanged()
	equal(t, "overcommitted", r.node("n").GetUsage().GetOvercommitted(), labels{"cpu": "3"})
	r.place(pod("p", "3"))
}

func TestPodCIDRsStayWithTheirNodesAcrossARestart(t *testing.T) {
	r := newRig(t)
	ranges := func(cidrs ...string) *pb.ClusterSettings {
		return &pb.ClusterSettings{PodRanges: &pb.PodRanges{Ranges: each(cidrs, func(cidr string) *pb.PodRange { return &pb.PodRange{Cidr: cidr} })}}
	}
	r.register(node("early", "1"))
	r.configure(ranges("fd00::/48", "10.244.0.0/23"))
	r.restartUnchanged()
	equal(t, "CIDRs", r.node("early").GetPodCidrs(), []string{"10.244.0.0/24", "fd00::/64"})
	results := r.register(node("late", "1"), node("too-late", "1"))
	wantOutcomes(t, results, "created", "LIMIT_REACHED")
	equal(t, "CIDRs", results[0].GetPodCidrs(), []string{"10.244.1.0/24", "fd00:0:0:1::/64"})
	wantStatus(t, failure(r, r.UpdateCluster, &pb.UpdateClusterRequest{Settings: ranges("10.1.0.0/16")}), codes.FailedPrecondition, "IN_USE")
}

func TestBudgetsAreSetListedAndRemoved(t *testing.T) {
	r := newRig(t)
	r.register(node("n", "8"))
	r.submit(numbered("web", 3, func(name string) *pb.PodSpec {
		return adopted(&pb.PodSpec{Name: name, Labels: labels{"app": "web"}}, "n")
	})...)
	web, db := budgetOf("default", "web", "1"), budgetOf("default", "db", "1")
	set := call(r, r.SetBudgets, &pb.SetBudgetsRequest{Budgets: []*pb.BudgetSpec{
		web, web, db, budgetOf("a", "web", "1"), budgetOf("z", "web", "1"), budgetOf("", "brief", "1"), budgetOf("", "bad", "50%"),
	}})
	wantOutcomes(t, set.GetResults(), "changed", "unchanged", "changed", "changed", "changed", "changed", "INVALID_FIELD expected_pods")
	removed := call(r, r.RemoveBudgets, &pb.RemoveBudgetsRequest{Budgets: []*pb.BudgetRef{{Name: "brief"}, {Name: "brief"}, {}}})
	wantOutcomes(t, removed.GetResults(), "changed", "unchanged", "INVALID_FIELD name")
	r.restartUnchanged()

	first := call(r, r.ListBudgets, &pb.ListBudgetsRequest{Namespace: "default", PageSize: 1})
	equal(t, "first page", first.GetBudgets(), []*pb.Budget{{Spec: db, Required: 1}})
	last := call(r, r.ListBudgets, &pb.ListBudgetsRequest{Namespace: "default", PageToken: first.GetNextPageToken()})
	equal(t, "last page", last, &pb.ListBudgetsResponse{
		Revision: removed.GetRevision(), Budgets: []*pb.Budget{{Spec: web, Available: 3, Required: 1, Allowed: 2}},
	})
	equal(t, "budgets of all namespaces", len(call(r, r.ListBudgets, &pb.ListBudgetsRequest{}).GetBudgets()), 4)
}

func TestProfilesAreSetUsedListedAndRemoved(t *testing.T) {
	r := newRig(t)
	for price := range 3 {
		n := node(fmt.Sprint("n", price), "1")
		n.Numbers = map[string]float64{"price": float64(10 - price)}
		r.register(n)
	}
	cheap := &pb.Profile{
		Name: "cheap", Weights: map[string]int32{"ImageLocality": 7}, Numbers: []*pb.NumberWeight{{Name: "price", Weight: 100, Worst: 10}},
	}
	set := call(r, r.SetProfiles, &pb.SetProfilesRequest{Profiles: []*pb.Profile{
		cheap, cheap, {Name: "pack"}, {Name: "odd", Weights: map[string]int32{"Luck": 1}},
	}})
	wantOutcomes(t, set.GetResults(), "changed", "unchanged", "INVALID_FIELD name", "INVALID_FIELD weights")
	r.restartUnchanged()

	profiles := call(r, r.ListProfiles, &pb.ListProfilesRequest{}).GetProfiles()
	equal(t, "names", each(profiles, (*pb.Profile).GetName), []string{"cheap", "pack", "pack-gpu", "spread"})
	equal(t, "weight", profiles[0].GetWeights()["ImageLocality"], 7)
	p := smallPod("p")
	p.Profile = "cheap"
	equal(t, "node", r.place(p).GetNode(), "n2")

	remove := &pb.RemoveProfilesRequest{Names: []string{"cheap", "absent", ""}}
	wantOutcomes(t, call(r, r.RemoveProfiles, remove).GetResults(), "IN_USE", "unchanged", "INVALID_FIELD name")
	r.release("p")
	wantOutcomes(t, call(r, r.RemoveProfiles, remove).GetResults()[:1], "changed")
}
