package api

import (
	"context"
	"sync"

	"google.golang.org/protobuf/types/known/durationpb"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/wire"
	"github.com/berth-scheduler/berth/service/internal/engine"
	"github.com/berth-scheduler/berth/service/internal/overview"
	"github.com/berth-scheduler/berth/service/internal/token"
)

type clusterService struct {
	pb.UnimplementedClusterServiceServer
	clusters Clusters
	room     *room
	surveys  overview.Surveys
	adding   sync.Mutex // held from counting the clusters to making one
}

func (h *clusterService) GetCluster(ctx context.Context, r *pb.GetClusterRequest) (*pb.GetClusterResponse, error) {
	cluster, revision, err := h.describe(ctx, r, nil)
	if err != nil {
		return nil, err
	}
	return &pb.GetClusterResponse{Revision: revision, Cluster: cluster}, nil
}

func (h *clusterService) UpdateCluster(ctx context.Context, r *pb.UpdateClusterRequest) (*pb.UpdateClusterResponse, error) {
	update, refusal := wire.SettingsUpdateFromProto(r.GetSettings())
	if refusal != nil {
		return nil, refused("settings", refusal)
	}
	if update.ExpectedVersion = r.GetExpectedVersion(); update.ExpectedVersion < 0 {
		return nil, invalid("expected_version", "%d is negative; give the cluster's version, or 0 for any", update.ExpectedVersion)
	}
	cluster, revision, err := h.describe(ctx, r, func(s *core.Scheduler) { refusal = s.UpdateSettings(update) })
	if err != nil {
		return nil, err
	}
	if refusal != nil {
		return nil, refused("", refusal)
	}
	return &pb.UpdateClusterResponse{Revision: revision, Cluster: cluster}, nil
}

// describe returns the cluster as it is after apply, which may be nil.
func (h *clusterService) describe(ctx context.Context, r request, apply func(*core.Scheduler)) (*pb.Cluster, int64, error) {
	e, err := h.clusters.engineFor(r)
	if err != nil {
		return nil, 0, err
	}
	var settings model.Settings
	var held contents
	revision, err := e.Do(ctx, engine.Work{Apply: apply, Read: func(s *core.Scheduler) { settings, held = s.Settings(), contentsOf(s) }})
	if err != nil {
		return nil, 0, unanswered(err)
	}
	return clusterToProto(clusterName(r), settings, held), revision, nil
}

// contents is how much a cluster holds, and how much of its own resources that takes.
type contents struct {
	counts core.Counts
	used   []model.Total
}

func contentsOf(s *core.Scheduler) contents { return contents{s.Counts(), s.ClusterUse()} }

func clusterToProto(name string, settings model.Settings, held contents) *pb.Cluster {
	counts := held.counts
	return &pb.Cluster{
		Name:     name,
		Settings: wire.SettingsToProto(settings),
		Version:  settings.Version,
		Counts: &pb.ClusterCounts{
			Nodes:        int32(counts.Nodes),
			PendingPods:  int32(counts.Pending),
			AssignedPods: int32(counts.Assigned),
			RunningPods:  int32(counts.Running),
			LostPods:     int32(counts.Lost),
			EvictingPods: int32(counts.Evicting),
			SilentNodes:  int32(counts.SilentNodes),
		},
		ReleaseMemoryAge:   durationpb.New(core.ReleaseMemoryAge),
		ReleaseMemoryCount: int32(core.ReleaseMemoryCount),
		AwaitedSources:     settings.AwaitedSources(),
		UsedResources:      wire.TotalsToProto(held.used),
	}
}

var (
	setNamespaces = write[*pb.Namespace, *model.Namespace, model.Namespace]{
		"namespaces", wire.NamespaceFromProto, (*core.Scheduler).SetNamespace,
	}
	removeNamespaces = write[string, string, model.Namespace]{"names", readName, (*core.Scheduler).RemoveNamespace}
)

func (h *clusterService) SetNamespaces(ctx context.Context, r *pb.SetNamespacesRequest) (*pb.SetNamespacesResponse, error) {
	results, revision, err := setNamespaces.run(ctx, h.clusters, r, r.GetNamespaces())
	if err != nil {
		return nil, err
	}
	return &pb.SetNamespacesResponse{Revision: revision, Results: namespaceResults(results)}, nil
}

func (h *clusterService) RemoveNamespaces(ctx context.Context, r *pb.RemoveNamespacesRequest) (*pb.RemoveNamespacesResponse, error) {
	results, revision, err := removeNamespaces.run(ctx, h.clusters, r, r.GetNames())
	if err != nil {
		return nil, err
	}
	return &pb.RemoveNamespacesResponse{Revision: revision, Results: namespaceResults(results)}, nil
}

func (h *clusterService) ListNamespaces(ctx context.Context, r *pb.ListNamespacesRequest) (*pb.ListNamespacesResponse, error) {
	size, from, err := readPage(r, token.NamespacePage)
	if err != nil {
		return nil, err
	}
	e, view, err := h.clusters.viewFor(ctx, r)
	if err != nil {
		return nil, err
	}
	p := pickPage(view.Namespaces(from), size, func(*model.Namespace) bool { return true })
	used, err := detailsOf(ctx, e, p.objects, func(s *core.Scheduler, n *model.Namespace) []model.Total { return s.NamespaceUse(n.Name) })
	if err != nil {
		return nil, err
	}
	namespaces := render(&p, maxReplyBytes, func(n *model.Namespace) *pb.Namespace {
		namespace := wire.NamespaceToProto(n)
		namespace.Used = wire.TotalsToProto(used[n])
		return namespace
	})
	return &pb.ListNamespacesResponse{
		Revision:      view.Revision(),
		Namespaces:    namespaces,
		NextPageToken: p.nextToken(token.NamespacePage, func(n *model.Namespace) string { return n.Name }),
	}, nil
}
