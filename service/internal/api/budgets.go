package api

import (
	"context"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/wire"
	"github.com/berth-scheduler/berth/service/internal/token"
)

var (
	setBudgets    = write[*pb.BudgetSpec, *model.Budget, model.Budget]{"budgets", wire.BudgetFromProto, (*core.Scheduler).SetBudget}
	removeBudgets = write[*pb.BudgetRef, model.Key, model.Budget]{"budgets", wire.BudgetRefFromProto, (*core.Scheduler).RemoveBudget}
)

func (h *clusterService) SetBudgets(ctx context.Context, r *pb.SetBudgetsRequest) (*pb.SetBudgetsResponse, error) {
	results, revision, err := setBudgets.run(ctx, h.clusters, r, r.GetBudgets())
	if err != nil {
		return nil, err
	}
	return &pb.SetBudgetsResponse{Revision: revision, Results: budgetResults(results)}, nil
}

func (h *clusterService) RemoveBudgets(ctx context.Context, r *pb.RemoveBudgetsRequest) (*pb.RemoveBudgetsResponse, error) {
	results, revision, err := removeBudgets.run(ctx, h.clusters, r, r.GetBudgets())
	if err != nil {
		return nil, err
	}
	return &pb.RemoveBudgetsResponse{Revision: revision, Results: budgetResults(results)}, nil
}

func (h *clusterService) ListBudgets(ctx context.Context, r *pb.ListBudgetsRequest) (*pb.ListBudgetsResponse, error) {
	if err := checkOptionalName("namespace", r.GetNamespace()); err != nil {
		return nil, err
	}
	size, from, err := readPage(r, token.BudgetPage)
	if err != nil {
		return nil, err
	}
	e, view, err := h.clusters.viewFor(ctx, r)
	if err != nil {
		return nil, err
	}
	p := pickPage(view.Budgets(r.GetNamespace(), keyAt(from)), size, func(*model.Budget) bool { return true })
	statuses, err := detailsOf(ctx, e, p.objects, func(s *core.Scheduler, b *model.Budget) model.BudgetStatus { return s.BudgetStatus(b.Key) })
	if err != nil {
		return nil, err
	}
	budgets := render(&p, maxReplyBytes, func(b *model.Budget) *pb.Budget { return wire.BudgetToProto(b, statuses[b]) })
	return &pb.ListBudgetsResponse{
		Revision:      view.Revision(),
		Budgets:       budgets,
		NextPageToken: p.nextToken(token.BudgetPage, func(b *model.Budget) string { return positionOf(b.Key) }),
	}, nil
}

func budgetResults(results []core.Result[model.Budget]) []*pb.BudgetResult {
	replies := toReplies(results, func(r core.Result[model.Budget], reply *pb.BudgetResult) {
		reply.Error, reply.Changed = wire.ErrorToProto(r.Err), r.Changed
	})
	fit(replies, shortenError)
	return replies
}
