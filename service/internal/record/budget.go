package record

import (
	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/core/model"
	pb "github.com/berth-scheduler/berth/service/internal/record/recordpb"
)

func encodeBudgetChange(c core.Change[model.Budget]) *pb.BudgetChange {
	b := c.After
	if b == nil {
		return &pb.BudgetChange{Namespace: c.Before.Namespace, Name: c.Before.Name, Removed: true}
	}
	return &pb.BudgetChange{
		Namespace: b.Namespace, Name: b.Name, Selector: encodeSelector(b.Selector),
		Limit: b.Limit, CapsUnavailable: b.CapsUnavailable, Percent: b.Percent, Expected: b.Expected,
	}
}

func decodeBudget(b *pb.BudgetChange) (model.Key, *model.Budget, error) {
	key := model.Key{Namespace: b.Namespace, Name: b.Name}
	if b.Removed {
		return key, nil, nil
	}
	return key, &model.Budget{
		Key: key, Selector: decodeSelector(b.Selector),
		Limit: b.Limit, CapsUnavailable: b.CapsUnavailable, Percent: b.Percent, Expected: b.Expected,
	}, nil
}
