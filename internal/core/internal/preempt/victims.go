package preempt

import (
	"slices"
	"sort"

	"github.com/berth-scheduler/berth/internal/core/internal/cluster"
)

// attempt is the search for victims on one node.
type attempt struct {
	Trial
	victims    []*cluster.Pod
	overBudget []bool
	drawn      map[*cluster.Budget]int
}

// try finds the victims on one node, and keeps them if they are the cheapest so far.
func (f *Finder) try(slot int) {
	t, n, ladder := &f.attempt, f.cluster.At(slot), f.cluster.Ladder(slot)
	if t.Begin(n); t.Passes() {
		return // no pod is in the way: the node is only unready
	}
	for _, p := range ladder.Vacating {
		if p.Priority() < f.priority {
			t.Shift(p, -1)
		}
	}
	taken, ok := f.takeAway(ladder)
	if !ok {
		return
	}

	total := free(slot)
	t.victims = t.victims[:0]
	overBudget := t.judgeBudgets(taken)
	for _, protected := range [...]bool{true, false} {
		for i := len(taken) - 1; i >= 0; i-- {
			if overBudget[i] != protected {
				continue
			}
			if t.Shift(taken[i].Pod, +1); t.Passes() {
				continue
			}
			t.Shift(taken[i].Pod, -1)
			t.victims = append(t.victims, taken[i].Pod)
			if total.add(&taken[i]); protected {
				total.violations++
			}
		}
	}
	if total.less(&f.bestCost) {
		f.best, f.bestCost = Plan{n, slices.Clone(t.victims)}, total
	}
}

// takeAway takes pods of lower priority away, least important first, and returns them if the node
// then passes. It can stop as soon as it does, since the rest would all be put back; unless budgets
// change the order of that, or losing one of the rest could make it fail.
func (f *Finder) takeAway(ladder *cluster.Ladder) ([]cluster.Rung, bool) {
	t, all := &f.attempt, f.attempt.fragile || ladder.Budgeted
	lower := ladder.Rungs[:sort.Search(len(ladder.Rungs), func(i int) bool { return ladder.Rungs[i].Priority >= f.priority })]
	for i := range lower {
		if !all && t.Passes() {
			return lower[:i], true
		}
		if !all && f.bestCost.violations == 0 && lower[i].Priority > f.bestCost.highest {
			return nil, false
		}
		t.Shift(lower[i].Pod, -1)
	}
	return lower, t.Passes()
}

// judgeBudgets reports, for each pod, whether it is beyond what its budgets allow if all the more
// important ones go too.
func (t *attempt) judgeBudgets(rungs []cluster.Rung) []bool {
	if t.drawn == nil {
		t.drawn = map[*cluster.Budget]int{}
	}
	clear(t.drawn)
	t.overBudget = append(t.overBudget[:0], make([]bool, len(rungs))...)
	for i := len(rungs) - 1; i >= 0; i-- {
		for _, budget := range rungs[i].Pod.Class.Budgets {
			if t.drawn[budget]++; t.drawn[budget] > budget.Allowed() {
				t.overBudget[i] = true
				break
			}
		}
	}
	return t.overBudget
}
