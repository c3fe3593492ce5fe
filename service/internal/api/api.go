// Package api holds the gRPC handlers. They validate and convert on the caller's goroutine, and
// give a cluster's writer nothing but commands that are ready to apply.
package api

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/semaphore"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/wire"
	"github.com/berth-scheduler/berth/service/internal/engine"
	"github.com/berth-scheduler/berth/service/internal/rpc"
	"github.com/berth-scheduler/berth/service/internal/store"
)

// Host is where the clusters live: in this process alone, or spread over replicas.
type Host interface {
	// Engine returns a cluster that this process leads. It fails with store.ErrNotFound if there is no
	// such cluster, and with engine.ErrUnavailable if this process does not lead it just now.
	Engine(name string) (*engine.Engine, error)
	// Create makes a cluster, whole or not at all. If the name is taken it fails with store.ErrExists,
	// unless it may replace that cluster, whose calls and streams then end.
	Create(ctx context.Context, name string, from core.Snapshot, replace bool) error
	// Delete removes a cluster, whose calls and streams end. It fails with store.ErrNotFound.
	Delete(ctx context.Context, name string) error
	// List returns every cluster, by name.
	List(ctx context.Context) ([]ClusterEntry, error)
}

// ClusterEntry is a cluster, and the replica that leads it if there are several.
type ClusterEntry struct{ Name, Leader string }

// Clusters finds the engines of requests.
type Clusters struct{ Host }

// Register adds every service to a server. A watch that has nothing to say sends a checkpoint
// after each quiet period, and unfinished listings and restores may weigh listingBytes together.
func Register(server grpc.ServiceRegistrar, host Host, quiet time.Duration, listingBytes int64) {
	clusters := Clusters{host}
	room := &room{semaphore.NewWeighted(listingBytes), listingBytes}
	pb.RegisterClusterServiceServer(server, &clusterService{clusters: clusters, room: room})
	pb.RegisterNodeServiceServer(server, &nodeService{clusters: clusters, quiet: quiet})
	pb.RegisterPodServiceServer(server, &podService{clusters: clusters})
	pb.RegisterPlacementServiceServer(server, &placementService{clusters: clusters, quiet: quiet})
	pb.RegisterSyncServiceServer(server, &syncService{clusters: clusters, listingRoom: room.Weighted})
	pb.RegisterPlanServiceServer(server, newPlanService(clusters))
}

// room is memory, in bytes, that calls share.
type room struct {
	*semaphore.Weighted
	size int64
}

// A request names its cluster.
type request interface{ GetCluster() string }

func clusterName(r request) string { return cmp.Or(r.GetCluster(), rpc.DefaultCluster) }

func (c Clusters) engineFor(r request) (*engine.Engine, error) {
	name := clusterName(r)
	e, err := c.Engine(name)
	if err == nil {
		return e, nil
	} else if !errors.Is(err, store.ErrNotFound) {
		return nil, unanswered(err)
	}
	if err := wire.CheckName("cluster", name); err != nil {
		return nil, refused("", err)
	}
	return nil, rpc.Error(codes.NotFound, pb.ErrorReason_ERROR_REASON_CLUSTER_NOT_FOUND,
		fmt.Sprintf("there is no cluster %q; create it, or leave the name empty to use %q", name, rpc.DefaultCluster))
}
