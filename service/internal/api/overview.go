package api

import (
	"context"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

func (h *clusterService) GetOverview(ctx context.Context, r *pb.GetOverviewRequest) (*pb.GetOverviewResponse, error) {
	if err := checkOptionalName("resource", r.GetResource()); err != nil {
		return nil, err
	}
	e, err := h.clusters.engineFor(r)
	if err != nil {
		return nil, err
	}
	reply, err := h.surveys.Describe(ctx, e, r.GetResource())
	if err != nil {
		return nil, unanswered(err)
	}
	return reply, nil
}
