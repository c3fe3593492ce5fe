package api

import (
	"context"

	"golang.org/x/sync/semaphore"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/wire"
	"github.com/berth-scheduler/berth/service/internal/engine"
)

// DefaultListingBytes is what a server's unfinished listings may weigh together: over two million
// ordinary pods.
const DefaultListingBytes = 4 << 30

type syncService struct {
	pb.UnimplementedSyncServiceServer
	clusters Clusters
	// listingRoom is shared by every listing that is being held.
	listingRoom *semaphore.Weighted
}

func (h *syncService) ResyncNodes(ctx context.Context, r *pb.ResyncNodesRequest) (*pb.ResyncNodesResponse, error) {
	e, err := h.clusters.engineFor(r)
	if err != nil {
		return nil, err
	}
	listing, refusal := wire.NodesResyncFromProto(r)
	if refusal != nil {
		return nil, refused("", refusal)
	}
	resync := &resync{listing: listing, room: h.listingRoom}
	defer resync.drop()
	resync.add(&pb.Listing{Pods: r.GetPods()})

	var report core.DriftReport
	apply := resync.commit()
	revision, err := e.Do(ctx, engine.Work{Cost: costOf(r, len(r.GetPods())), Apply: func(s *core.Scheduler) { report = apply(s) }})
	if err != nil {
		return nil, unanswered(err)
	}
	return &pb.ResyncNodesResponse{Revision: revision, Result: wire.DriftReportToProto(&report, maxReplyBytes)}, nil
}
