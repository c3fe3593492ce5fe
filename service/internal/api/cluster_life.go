package api

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"google.golang.org/grpc/codes"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/wire"
	"github.com/berth-scheduler/berth/service/internal/rpc"
	"github.com/berth-scheduler/berth/service/internal/store"
	"github.com/berth-scheduler/berth/service/internal/token"
)

func (h *clusterService) CreateCluster(ctx context.Context, r *pb.CreateClusterRequest) (*pb.CreateClusterResponse, error) {
	if refusal := wire.CheckClusterName("cluster", r.GetCluster()); refusal != nil {
		return nil, refused("", refusal)
	}
	update, refusal := wire.SettingsUpdateFromProto(r.GetSettings())
	if refusal != nil {
		return nil, refused("settings", refusal)
	}
	empty := core.Empty()
	draft, err := core.Restore(empty)
	if err != nil {
		return nil, err
	}
	if refusal := draft.UpdateSettings(update); refusal != nil {
		return nil, refused("", refusal)
	}
	empty.Settings = draft.Settings()
	succeed(&empty, core.Head{}) // a deleted cluster may have had this name
	if err := h.add(ctx, r.GetCluster(), empty); err != nil {
		return nil, err
	}
	return &pb.CreateClusterResponse{Revision: empty.Head.Revision, Cluster: clusterToProto(r.GetCluster(), empty.Settings, contents{})}, nil
}

// add makes a cluster under a new name, if there is room for one more.
func (h *clusterService) add(ctx context.Context, name string, from core.Snapshot) error {
	h.adding.Lock()
	defer h.adding.Unlock()
	entries, err := h.clusters.List(ctx)
	if err != nil {
		return unanswered(err)
	}
	if _, exists := findCluster(entries, name); !exists && len(entries) >= wire.MaxClusters {
		return refused("", &core.Error{Reason: core.LimitReached, Message: fmt.Sprintf("there are %d clusters, which is the limit; remove one", len(entries))})
	}
	switch err := h.clusters.Create(ctx, name, from, false); {
	case errors.Is(err, store.ErrExists):
		return rpc.Error(codes.AlreadyExists, pb.ErrorReason_ERROR_REASON_CLUSTER_EXISTS,
			fmt.Sprintf("there is a cluster %q already; use it, or choose another name", name))
	case err != nil:
		return unanswered(err)
	}
	return nil
}

func (h *clusterService) DeleteCluster(ctx context.Context, r *pb.DeleteClusterRequest) (*pb.DeleteClusterResponse, error) {
	name := r.GetCluster()
	if refusal := wire.CheckClusterName("cluster", name); refusal != nil {
		return nil, refused("", refusal)
	}
	if name == rpc.DefaultCluster {
		return nil, invalid("cluster", "%q always exists, and cannot be deleted; remove its nodes and pods instead", name)
	}
	if !r.GetForce() {
		frozen, thaw := context.WithCancel(ctx)
		defer thaw()
		switch exists, err := h.freezeEmpty(frozen, name, "delete"); {
		case err != nil:
			return nil, err
		case !exists:
			return &pb.DeleteClusterResponse{}, nil
		}
	}
	err := h.clusters.Delete(ctx, name)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return nil, unanswered(err)
	}
	return &pb.DeleteClusterResponse{Changed: err == nil}, nil
}

// freezeEmpty fails if a cluster has nodes or pods, and lets it have none until ctx ends.
func (h *clusterService) freezeEmpty(ctx context.Context, name, verb string) (exists bool, _ error) {
	e, err := h.clusters.Engine(name)
	if errors.Is(err, store.ErrNotFound) {
		return false, nil
	} else if err != nil {
		return false, unanswered(err)
	}
	counts, err := e.Freeze(ctx)
	if err == nil {
		_, err = e.View(ctx) // a deposed leader's counts would be stale
	}
	if err != nil {
		return true, unanswered(err)
	}
	if pods := counts.Pending + counts.Assigned + counts.Running + counts.Evicting + counts.Lost; counts.Nodes+pods > 0 {
		return true, refused("", &core.Error{Reason: core.InUse, Message: fmt.Sprintf(
			"cluster %q is not empty (nodes: %d, pods: %d); use force to %s it all the same", name, counts.Nodes, pods, verb)})
	}
	return true, nil
}

func (h *clusterService) ListClusters(ctx context.Context, r *pb.ListClustersRequest) (*pb.ListClustersResponse, error) {
	size, from, err := readPage(r, token.ClusterPage)
	if err != nil {
		return nil, err
	}
	entries, err := h.clusters.List(ctx)
	if err != nil {
		return nil, unanswered(err)
	}
	first, _ := findCluster(entries, from)
	response := &pb.ListClustersResponse{}
	for i, entry := range entries[first:] {
		if i == size {
			response.NextPageToken = token.Encode(token.ClusterPage, []byte(entry.Name))
			break
		}
		response.Clusters = append(response.Clusters, &pb.ClusterEntry{Name: entry.Name, Leader: entry.Leader})
	}
	return response, nil
}

func findCluster(entries []ClusterEntry, name string) (int, bool) {
	return slices.BinarySearchFunc(entries, name, func(entry ClusterEntry, name string) int { return strings.Compare(entry.Name, name) })
}
