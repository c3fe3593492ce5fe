package api

import (
	"context"
	"errors"
	"runtime"
	"time"

	"golang.org/x/sync/semaphore"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/plan"
)

const (
	// Each plan holds a copy of its cluster, so even a large machine takes few.
	maxPlansAtOnce = 4
	// planPatience is how long a plan waits for its turn, and longestPlan how long it may keep it.
	planPatience = 2 * time.Second
	longestPlan  = 50 * time.Second
)

type planService struct {
	pb.UnimplementedPlanServiceServer
	clusters Clusters
	turns    *semaphore.Weighted

	patience, longest time.Duration
}

// newPlanService leaves half of the cores to the writers.
func newPlanService(clusters Clusters) *planService {
	turns := min(max(runtime.GOMAXPROCS(0)/2, 1), maxPlansAtOnce)
	return &planService{clusters: clusters, turns: semaphore.NewWeighted(int64(turns)), patience: planPatience, longest: longestPlan}
}

func (h *planService) Simulate(ctx context.Context, r *pb.SimulateRequest) (*pb.SimulateResponse, error) {
	return runPlan(ctx, h, r, plan.Simulate)
}

func (h *planService) EstimateCapacity(ctx context.Context, r *pb.EstimateCapacityRequest) (*pb.EstimateCapacityResponse, error) {
	return runPlan(ctx, h, r, plan.EstimateCapacity)
}

// runPlan waits for a turn, and has a request answered on a copy of its cluster. The writer has no part in it.
func runPlan[Request request, Reply any](ctx context.Context, h *planService, r Request, answer plan.Func[Request, *Reply]) (*Reply, error) {
	e, err := h.clusters.engineFor(r)
	if err != nil {
		return nil, err
	}
	if err := h.awaitTurn(ctx); err != nil {
		return nil, err
	}
	defer h.turns.Release(1)

	working, stop := context.WithTimeout(ctx, h.longest)
	defer stop()
	var reply *Reply
	scheduler, err := e.Copy(working)
	if err != nil {
		err = unanswered(err)
	} else {
		reply, err = answer(working, scheduler, r)
	}
	if ctx.Err() != nil {
		return nil, unanswered(context.Cause(ctx))
	} else if err != nil && working.Err() != nil {
		return nil, status.Errorf(codes.DeadlineExceeded, "the plan was given up after %v; ask for less at a time", h.longest)
	} else if refusal, ok := errors.AsType[*core.Error](err); ok {
		return nil, refused("", refusal)
	}
	return reply, err
}

func (h *planService) awaitTurn(ctx context.Context) error {
	waiting, stop := context.WithTimeout(ctx, h.patience)
	defer stop()
	if h.turns.Acquire(waiting, 1) == nil {
		return nil
	} else if ctx.Err() != nil {
		return unanswered(context.Cause(ctx))
	}
	return overloaded(longestDelay/2, "the server is working on as many plans as it may")
}
