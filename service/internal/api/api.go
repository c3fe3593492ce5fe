// Package api holds the gRPC handlers. They validate and convert on the caller's goroutine, and
// give a cluster's writer nothing but commands that are ready to apply.
package api

import (
	"cmp"
	"fmt"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/wire"
	"github.com/berth-scheduler/berth/service/internal/call"
	"github.com/berth-scheduler/berth/service/internal/engine"
)

// Clusters returns the engine of the named cluster, or nil if there is none.
type Clusters func(name string) *engine.Engine

// Register adds every service to a server. A watch that has nothing to say sends a checkpoint
// after each quiet period, and unfinished listings may weigh listingBytes together.
func Register(server grpc.ServiceRegistrar, clusters Clusters, quiet time.Duration, listingBytes int64) {
	pb.RegisterClusterServiceServer(server, &clusterService{clusters: clusters})
	pb.RegisterNodeServiceServer(server, &nodeService{clusters: clusters, quiet: quiet})
	pb.RegisterPodServiceServer(server, &podService{clusters: clusters})
	pb.RegisterPlacementServiceServer(server, &placementService{clusters: clusters, quiet: quiet})
	pb.RegisterSyncServiceServer(server, newSyncService(clusters, listingBytes))
}

// A request names its cluster.
type request interface{ GetCluster() string }

func clusterName(r request) string { return cmp.Or(r.GetCluster(), call.DefaultCluster) }

func (c Clusters) engineFor(r request) (*engine.Engine, error) {
	name := clusterName(r)
	if e := c(name); e != nil {
		return e, nil
	}
	if err := wire.CheckName("cluster", name); err != nil {
		return nil, refused("", err)
	}
	return nil, call.Error(codes.NotFound, pb.ErrorReason_ERROR_REASON_CLUSTER_NOT_FOUND,
		fmt.Sprintf("there is no cluster %q; leave the name empty to use %q", name, call.DefaultCluster))
}
