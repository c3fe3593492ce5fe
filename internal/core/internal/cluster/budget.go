package cluster

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// Budget is a disruption budget, kept up to date as its pods come and go.
type Budget struct {
	Record *model.Budget
	model.BudgetStatus
	// Moving counts its pods that are starting or stopping as asked, and so may soon be available.
	Moving int
}

type budgets struct {
	byKey map[model.Key]*Budget
	index SelectorIndex[*Budget]
}

// Budget returns the named budget, or nil.
func (c *Cluster) Budget(key model.Key) *Budget { return c.budgets.byKey[key] }

// Budgets returns how many there are.
func (c *Cluster) Budgets() int { return len(c.budgets.byKey) }

// AddBudget adds a budget whose name is free.
func (c *Cluster) AddBudget(record *model.Budget) {
	b := &Budget{Record: record, BudgetStatus: model.BudgetStatus{Required: record.Required()}}
	c.budgets.byKey[record.Key] = b
	c.budgets.index.Add(record.Selector, b)
	c.classes.mayMatch(record.Selector, func(class *Class) {
		if !b.cover(class) {
			return
		}
		for _, p := range class.Pods {
			c.spoilLadder(p.Node.Slot)
			b.account(p, +1)
		}
	})
}

// RemoveBudget undoes AddBudget.
func (c *Cluster) RemoveBudget(b *Budget) {
	delete(c.budgets.byKey, b.Record.Key)
	c.budgets.index.Remove(b)
	c.classes.mayMatch(b.Record.Selector, func(class *Class) {
		class.Budgets = slices.DeleteFunc(class.Budgets, func(other *Budget) bool { return other == b })
	})
}

func (b *Budget) account(p *Pod, sign int) {
	if p.isAvailable() {
		b.Available += sign
	} else if p.Is(Unconfirmed | Vacating) {
		b.Moving += sign
	}
}

// cover adds the budget to a class's, if it picks that class.
func (b *Budget) cover(class *Class) bool {
	if b.Record.Namespace != class.Namespace || !b.Record.Selector.Matches(class.Spec.Labels) {
		return false
	}
	class.Budgets = append(class.Budgets, b)
	slices.SortFunc(class.Budgets, func(a, b *Budget) int { return a.Record.Compare(b.Record.Key) })
	return true
}

// Budgets returns those that evicting the pod would draw on. One that is down already draws on none.
func (p *Pod) Budgets() []*Budget {
	if !p.isAvailable() {
		return nil
	}
	return p.Class.Budgets
}

// SpentBudget returns a budget that does not allow the pod to be evicted now, or nil.
func (p *Pod) SpentBudget() *Budget {
	for _, b := range p.Budgets() {
		if b.Allowed() == 0 {
			return b
		}
	}
	return nil
}

func (p *Pod) isAvailable() bool { return p.Is(Ready) && !p.Node.Silent }
