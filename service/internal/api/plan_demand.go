package api

import (
	"context"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/plan"
)

func (h *planService) GetDemand(ctx context.Context, r *pb.GetDemandRequest) (*pb.GetDemandResponse, error) {
	return runPlan(ctx, h, r, plan.GetDemand)
}
