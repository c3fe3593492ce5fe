package core

import (
	"reflect"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// BudgetStatus returns how a budget stands, or zeros if there is none.
func (s *Scheduler) BudgetStatus(key model.Key) model.BudgetStatus {
	if budget := s.cluster.Budget(key); budget != nil {
		return budget.BudgetStatus
	}
	return model.BudgetStatus{}
}

// SetBudget adds or replaces a disruption budget.
func (s *Scheduler) SetBudget(budget *model.Budget) Result[model.Budget] {
	before := s.cluster.Budget(budget.Key)
	switch {
	case before != nil && reflect.DeepEqual(before.Record, budget):
		return Result[model.Budget]{Object: before.Record}
	case before == nil && s.cluster.Budgets() >= maxBudgets:
		return Result[model.Budget]{Err: refuse(LimitReached, "the cluster holds %d budgets, which is its limit; remove some", maxBudgets)}
	}
	s.putBudget(budget.Key, budget)
	return Result[model.Budget]{Object: budget, Changed: true, Created: before == nil}
}

// RemoveBudget removes a budget. Removing one that is gone changes nothing.
func (s *Scheduler) RemoveBudget(key model.Key) Result[model.Budget] {
	if s.cluster.Budget(key) == nil {
		return Result[model.Budget]{}
	}
	s.putBudget(key, nil)
	return Result[model.Budget]{Changed: true}
}

func (s *Scheduler) putBudget(key model.Key, after *model.Budget) {
	change := Change[model.Budget]{After: after}
	if before := s.cluster.Budget(key); before != nil {
		change.Before = before.Record
		s.cluster.RemoveBudget(before)
	}
	if after != nil {
		s.cluster.AddBudget(after)
	}
	s.edit()
	s.open.Budgets = append(s.open.Budgets, change)
	s.queue.FactsChanged()
}
