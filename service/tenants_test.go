package service

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/wire"
)

func (r *rig) createCluster(name string, settings *pb.ClusterSettings) *pb.CreateClusterResponse {
	r.t.Helper()
	return call(r, r.CreateCluster, &pb.CreateClusterRequest{Cluster: name, Settings: settings})
}

func (r *rig) clusterNames(pageSize int32) (names []string) {
	r.t.Helper()
	for request := (&pb.ListClustersRequest{PageSize: pageSize}); ; {
		page := call(r, r.ListClusters, request)
		names = append(names, each(page.GetClusters(), (*pb.ClusterEntry).GetName)...)
		if request.PageToken = page.GetNextPageToken(); request.PageToken == "" {
			return names
		}
	}
}

func (r *rig) watchCluster(name, cursor string) *watcher {
	r.t.Helper()
	return &watcher{t: r.t, stream: call(r, r.WatchPlacements, &pb.WatchPlacementsRequest{Cluster: name, Cursor: cursor})}
}

func TestClustersAreKeptApartAndSurviveARestart(t *testing.T) {
	r := newRig(t)
	created := r.createCluster("shop", &pb.ClusterSettings{Profile: new("pack"), MaxPods: new(int32(1)), MaxNodes: new(int32(1))})
	r.createCluster("batch", nil)
	got := call(r, r.GetCluster, &pb.GetClusterRequest{Cluster: "shop"})
	equal(t, "the cluster", got.GetCluster(), created.GetCluster())
	equal(t, "its revision", got.GetRevision(), created.GetRevision())

	nodes := &pb.RegisterNodesRequest{Cluster: "shop", Nodes: []*pb.NodeSpec{node("a", "4"), node("b", "4")}}
	pods := &pb.SubmitPodsRequest{Cluster: "shop", Pods: []*pb.PodSpec{pod("p", "1"), pod("q", "1")}}
	wantOutcomes(t, call(r, r.RegisterNodes, nodes).GetResults(), "created", "LIMIT_REACHED")
	wantOutcomes(t, call(r, r.SubmitPods, pods).GetResults(), "created", "LIMIT_REACHED")
	wantOutcomes(t, r.submit(pod("q", "2")), "created")

	r.restart()
	equal(t, "clusters", r.clusterNames(2), []string{"batch", "default", "shop"})
	wantOutcomes(t, call(r, r.SubmitPods, pods).GetResults(), "unchanged", "LIMIT_REACHED")
	for name, want := range map[string][]string{"shop": {"p"}, "default": {"q"}, "batch": nil} {
		equal(t, "the pods of "+name, r.podNames(&pb.ListPodsRequest{Cluster: name}), want)
	}
}

func TestAClusterThatCannotBeIsRefused(t *testing.T) {
	r := newRig(t)
	for _, name := range []string{"", "Shop", "-a", "../up", "a\x00b", "a\n", strings.Repeat("a", 64)} {
		wantStatus(t, failure(r, r.CreateCluster, &pb.CreateClusterRequest{Cluster: name}), codes.InvalidArgument, "INVALID_FIELD", "cluster")
	}
	for field, settings := range map[string]*pb.ClusterSettings{"profile": {Profile: new("absent")}, "max_streams": {MaxStreams: new(int32(-1))}} {
		err := failure(r, r.CreateCluster, &pb.CreateClusterRequest{Cluster: "c", Settings: settings})
		wantStatus(t, err, codes.InvalidArgument, "INVALID_FIELD", "settings."+field)
	}
	wantStatus(t, failure(r, r.CreateCluster, &pb.CreateClusterRequest{Cluster: "default"}), codes.AlreadyExists, "CLUSTER_EXISTS")
	for _, name := range []string{"", "default"} {
		wantStatus(t, failure(r, r.DeleteCluster, &pb.DeleteClusterRequest{Cluster: name, Force: true}), codes.InvalidArgument, "INVALID_FIELD", "cluster")
	}
	equal(t, "clusters", r.clusterNames(0), []string{"default"})
}

func TestTheNumberOfClustersIsBounded(t *testing.T) {
	r := newTunedRig(t, tuning{files: vfs.NewMem()})
	var callers sync.WaitGroup
	for i := range wire.MaxClusters + 10 {
		callers.Go(func() { _ = failure(r, r.CreateCluster, &pb.CreateClusterRequest{Cluster: fmt.Sprint("c", i)}) })
	}
	callers.Wait()
	equal(t, "clusters", len(r.clusterNames(0)), wire.MaxClusters)
	wantStatus(t, failure(r, r.CreateCluster, &pb.CreateClusterRequest{Cluster: "more"}), codes.ResourceExhausted, "LIMIT_REACHED")
	_, err := r.restore("more", false, r.backup(""))
	wantStatus(t, err, codes.ResourceExhausted, "LIMIT_REACHED")
}

func TestDeletingACluster(t *testing.T) {
	r := newRig(t)
	r.createCluster("c", nil)
	waiting := toPlace(patience, pod("p", "1"))
	waiting.Cluster = "c"
	w := r.watchCluster("c", "")
	w.wantSnapshot(askedFor)
	placed := begin(r.ctx, r.PlacePods, waiting)
	w.want("p PENDING")

	wantStatus(t, failure(r, r.DeleteCluster, &pb.DeleteClusterRequest{Cluster: "c"}), codes.FailedPrecondition, "IN_USE")
	call(r, r.GetCluster, &pb.GetClusterRequest{Cluster: "c"}) // the writer runs again
	equal(t, "changed", call(r, r.DeleteCluster, &pb.DeleteClusterRequest{Cluster: "c", Force: true}).GetChanged(), true)
	_, err := placed()
	wantStatus(t, err, codes.Unavailable, "UNAVAILABLE")
	wantStatus(t, w.end(), codes.Unavailable, "UNAVAILABLE")

	r.restart()
	wantStatus(t, failure(r, r.GetCluster, &pb.GetClusterRequest{Cluster: "c"}), codes.NotFound, "CLUSTER_NOT_FOUND")
	for _, force := range []bool{false, true} {
		equal(t, "changed", call(r, r.DeleteCluster, &pb.DeleteClusterRequest{Cluster: "c", Force: force}).GetChanged(), false)
	}
	r.createCluster("c", nil)
	r.restart()
	equal(t, "the new cluster", r.watchCluster("c", w.cursor).wantSnapshot(otherLog), nil)
}

func TestARecreatedClusterRepeatsNoRevision(t *testing.T) {
	r := newRig(t)
	equal(t, "the default cluster's revision", call(r, r.GetCluster, &pb.GetClusterRequest{}).GetRevision(), 1)
	r.createCluster("shop", nil)
	last := call(r, r.SubmitPods, &pb.SubmitPodsRequest{Cluster: "shop", Pods: []*pb.PodSpec{smallPod("p")}}).GetRevision()
	call(r, r.DeleteCluster, &pb.DeleteClusterRequest{Cluster: "shop", Force: true})
	if first := r.createCluster("shop", nil).GetRevision(); first <= last {
		t.Errorf("it begins at revision %d, and the deleted one had reached %d", first, last)
	}
}

func TestADeletedClustersCallsAreToldWhyTheyMayHaveEnded(t *testing.T) {
	r := newRig(t)
	r.createCluster("shop", nil)
	w := r.watchCluster("shop", "")
	w.wantSnapshot(askedFor)
	call(r, r.DeleteCluster, &pb.DeleteClusterRequest{Cluster: "shop"})
	contains(t, w.end(), "was deleted")
}

func TestADeleteWithoutForceNeverTakesAnAcknowledgedNode(t *testing.T) {
	r := newTunedRig(t, tuning{files: vfs.NewMem()})
	for i := range 100 {
		name := fmt.Sprint("c", i)
		r.createCluster(name, nil)
		registered := begin(r.ctx, r.RegisterNodes, &pb.RegisterNodesRequest{Cluster: name, Nodes: []*pb.NodeSpec{node("n", "1")}})
		refusal := failure(r, r.DeleteCluster, &pb.DeleteClusterRequest{Cluster: name})
		if _, err := registered(); (err == nil) != (status.Code(refusal) == codes.FailedPrecondition) {
			t.Fatalf("registering gave %v, and deleting gave %v", err, refusal)
		}
	}
}
