package service

import (
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

type labels = map[string]string

func node(name, cpu string) *pb.NodeSpec {
	return &pb.NodeSpec{Name: name, Allocatable: labels{"cpu": cpu}}
}

func pod(name, cpu string) *pb.PodSpec {
	return &pb.PodSpec{Name: name, Uid: "uid-" + name, Requests: labels{"cpu": cpu}}
}

func smallPod(name string) *pb.PodSpec { return pod(name, "1m") }

const bulkBytes = 100 << 10

func bulkyPod(name string) *pb.PodSpec {
	p := smallPod(name)
	p.Annotations = labels{"script": strings.Repeat("x", bulkBytes)}
	return p
}

// adopted makes the pod one that runs already.
func adopted(p *pb.PodSpec, node string) *pb.PodSpec {
	p.Running = &pb.Running{Node: node}
	return p
}

// budgetOf covers the pods whose label `app` is its name.
func budgetOf(namespace, name, minAvailable string) *pb.BudgetSpec {
	return &pb.BudgetSpec{Namespace: namespace, Name: name, Selector: selecting("app", name), Limit: &pb.BudgetSpec_MinAvailable{MinAvailable: minAvailable}}
}

// fullRef is how replies name what pod makes.
func fullRef(name string) *pb.PodRef {
	return &pb.PodRef{Namespace: "default", Name: name, Uid: "uid-" + name}
}

func named(name string) *pb.PodRef { return &pb.PodRef{Name: name} }

func selecting(key, value string) *pb.LabelSelector {
	return &pb.LabelSelector{MatchLabels: labels{key: value}}
}

func toPlace(wait time.Duration, pods ...*pb.PodSpec) *pb.PlacePodsRequest {
	return &pb.PlacePodsRequest{
		Wait:  durationpb.New(wait),
		Items: each(pods, func(p *pb.PodSpec) *pb.PodToPlace { return &pb.PodToPlace{Pod: p} }),
	}
}

func reportOf(p *pb.Placement, outcome pb.Outcome) *pb.PodReport {
	return &pb.PodReport{
		Pod:          &pb.PodRef{Namespace: p.GetNamespace(), Name: p.GetName(), Uid: p.GetUid()},
		AssignmentId: p.GetAssignmentId(),
		Outcome:      outcome,
	}
}

func (r *rig) configure(settings *pb.ClusterSettings) *pb.Cluster {
	r.t.Helper()
	return call(r, r.UpdateCluster, &pb.UpdateClusterRequest{Settings: settings}).GetCluster()
}

func (r *rig) register(nodes ...*pb.NodeSpec) []*pb.NodeResult {
	r.t.Helper()
	return call(r, r.RegisterNodes, &pb.RegisterNodesRequest{Nodes: nodes}).GetResults()
}

func (r *rig) cordon(name string) {
	r.t.Helper()
	update := &pb.NodeUpdate{Node: &pb.NodeRef{Name: name}, Cordoned: new(true)}
	wantOutcomes(r.t, call(r, r.UpdateNodes, &pb.UpdateNodesRequest{Updates: []*pb.NodeUpdate{update}}).GetResults(), "changed")
}

func (r *rig) remove(names ...string) []*pb.NodeResult {
	r.t.Helper()
	removals := each(names, func(name string) *pb.NodeRemoval { return &pb.NodeRemoval{Node: &pb.NodeRef{Name: name}} })
	return call(r, r.RemoveNodes, &pb.RemoveNodesRequest{Removals: removals}).GetResults()
}

func (r *rig) submit(pods ...*pb.PodSpec) []*pb.PodResult {
	r.t.Helper()
	return call(r, r.SubmitPods, &pb.SubmitPodsRequest{Pods: pods}).GetResults()
}

// place returns the placement of a pod that must fit.
func (r *rig) place(p *pb.PodSpec) *pb.Placement {
	r.t.Helper()
	results := call(r, r.PlacePods, toPlace(0, p)).GetResults()
	wantOutcomes(r.t, results, "created")
	return results[0].GetPlacement()
}

func (r *rig) report(reports ...*pb.PodReport) []*pb.PodResult {
	r.t.Helper()
	return call(r, r.ReportPods, &pb.ReportPodsRequest{Reports: reports}).GetResults()
}

func (r *rig) relabel(name string, set labels) {
	r.t.Helper()
	wantOutcomes(r.t, r.updatePods(&pb.PodUpdate{Pod: named(name), SetLabels: set}), "changed")
}

func (r *rig) updatePods(updates ...*pb.PodUpdate) []*pb.PodResult {
	r.t.Helper()
	return call(r, r.UpdatePods, &pb.UpdatePodsRequest{Updates: updates}).GetResults()
}

func (r *rig) release(names ...string) []*pb.PodResult {
	r.t.Helper()
	releases := each(names, func(name string) *pb.PodRelease { return &pb.PodRelease{Pod: named(name)} })
	return call(r, r.ReleasePods, &pb.ReleasePodsRequest{Releases: releases}).GetResults()
}

func (r *rig) node(name string) *pb.Node {
	r.t.Helper()
	return call(r, r.GetNode, &pb.GetNodeRequest{Name: name}).GetNode()
}

func (r *rig) pod(name string) *pb.Pod {
	r.t.Helper()
	return call(r, r.GetPod, &pb.GetPodRequest{Pod: named(name)}).GetPod()
}

func (r *rig) placement(name string) *pb.Placement {
	r.t.Helper()
	return r.pod(name).GetPlacement()
}

func (r *rig) awaitEviction(name string, reason pb.EvictionReason) *pb.Placement {
	r.t.Helper()
	r.eventually(name+" was asked to stop", func() bool { return r.placement(name).GetState() == pb.PodState_POD_STATE_EVICTING })
	p := r.placement(name)
	equal(r.t, "the eviction's reason", p.GetEviction().GetReason(), reason)
	return p
}

func (r *rig) counts() *pb.ClusterCounts {
	r.t.Helper()
	return call(r, r.GetCluster, &pb.GetClusterRequest{}).GetCluster().GetCounts()
}

func (r *rig) awaitPending(count int32) {
	r.t.Helper()
	r.eventually("the pending pods reached their count", func() bool { return r.counts().GetPendingPods() == count })
}

// listPods returns the pods of every page, and how many pages there were.
func (r *rig) listPods(request *pb.ListPodsRequest) (pods []*pb.Pod, pages int) {
	r.t.Helper()
	for pages == 0 || request.GetPageToken() != "" {
		page := call(r, r.ListPods, request)
		pods, pages, request.PageToken = append(pods, page.GetPods()...), pages+1, page.GetNextPageToken()
	}
	return pods, pages
}

func (r *rig) podNames(request *pb.ListPodsRequest) []string {
	r.t.Helper()
	pods, _ := r.listPods(request)
	return each(pods, func(p *pb.Pod) string { return p.GetPlacement().GetName() })
}
