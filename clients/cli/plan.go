package cli

import (
	"context"

	"google.golang.org/grpc"

	"github.com/berth-scheduler/berth/clients/cli/internal/display"
	"github.com/berth-scheduler/berth/clients/cli/internal/simulation"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/plan"
)

// A planner answers one question about a cluster: the server's, or the one that some files describe.
type planner struct {
	server    pb.PlanServiceClient
	scheduler *core.Scheduler
}

// openPlanner connects if there are no files. Otherwise it does with them what "berth simulate" does,
// so their pending pods have been placed if they fit.
func (a *app) openPlanner(ctx context.Context, paths []string) (planner, error) {
	if len(paths) == 0 {
		if err := a.connect(ctx); err != nil {
			return planner{}, err
		}
		return planner{server: a.client.Plans}, nil
	}
	bundle, err := a.readFiles(ctx, paths)
	if err != nil {
		return planner{}, err
	}
	a.warnOfUnknownNodes(podsOnUnknownNodes(bundle))
	progress := display.NewProgress(a.stderr, "placing")
	defer progress.Close()
	result, err := simulation.Run(ctx, bundle, "", progress.Set)
	if err != nil {
		return planner{}, err
	}
	return planner{scheduler: result.Scheduler()}, nil
}

// askPlanner puts a request to a planner, given the call in both its forms.
func askPlanner[Request, Reply any](ctx context.Context, p planner, request Request,
	onServer func(pb.PlanServiceClient, context.Context, Request, ...grpc.CallOption) (Reply, error),
	onFiles plan.Func[Request, Reply],
) (Reply, error) {
	if p.server != nil {
		return onServer(p.server, ctx, request)
	}
	return onFiles(ctx, p.scheduler, request)
}
