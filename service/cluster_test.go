package service

import (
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
