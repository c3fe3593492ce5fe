package api

import (
	"context"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/plan"
	"github.com/berth-scheduler/berth/internal/wire"
)

var movePods = write[*pb.PodMove, *core.PodMove, model.Pod]{
	"moves", wire.PodMoveFromProto, func(s *core.Scheduler, move *core.PodMove) core.Result[model.Pod] { return s.MovePod(*move) },
}

func (h *planService) PlanRebalance(ctx context.Context, r *pb.PlanRebalanceRequest) (*pb.PlanRebalanceResponse, error) {
	return runPlan(ctx, h, r, plan.PlanRebalance)
}

func (h *podService) MovePods(ctx context.Context, r *pb.MovePodsRequest) (*pb.MovePodsResponse, error) {
	var heir core.PodRef
	if r.GetForPod() != nil {
		var refusal *core.Error
		if heir, refusal = wire.PodRefFromProto(r.GetForPod()); refusal != nil {
			return nil, refused("for_pod", refusal)
		}
	}
	results, revision, err := movePods.with(func(move *core.PodMove) { move.For = heir }).run(ctx, h.clusters, r, r.GetMoves())
	if err != nil {
		return nil, err
	}
	return &pb.MovePodsResponse{Revision: revision, Results: podResults(results)}, nil
}
