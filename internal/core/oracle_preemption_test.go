package core_test

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// TestPreemptionBySize is for the bounds that rule nodes out, which matter when many nodes are nearly as
// good as each other. That is rare under churn, where other rules decide first.
func TestPreemptionBySize(t *testing.T) {
	forEachSeed(t, func(t *testing.T, seed uint64) {
		h := &history{T: t, dice: dice{Rand: rand.New(rand.NewPCG(seed, 1))}, ledger: newLedger(), main: core.New(), other: core.New()}
		h.advance(time.Hour)
		submit := func(spec model.PodSpec, status model.Status) *model.Pod {
			h.submitted++
			pod := model.Pod{Key: model.Key{Namespace: "default", Name: fmt.Sprint("p", h.submitted)}, Spec: &spec, Status: status}
			h.both(func(s *core.Scheduler) any { return s.Submit(new(pod)) })
			return &pod
		}
		for i := range 12 {
			node := &model.NodeSpec{Name: fmt.Sprint("n", i), Allocatable: sized(6000, 6000).Requests}
			h.both(func(s *core.Scheduler) any { return s.RegisterNode(node) })
			for left := int64(6000); left > 0; {
				size := min(500*(1+h.Int64N(4)), left)
				spec := sized(size, pick(h.dice, size, size/2))
				spec.Priority, left = h.Int32N(2), left-size
				submit(spec, model.Status{State: model.Running, Node: node.Name, StartedAt: model.Time(1 + h.IntN(40))})
			}
		}
		for range 15 {
			spec := sized(1+h.Int64N(3500), 1+h.Int64N(3500))
			spec.Priority = 5
			urgent := submit(spec, model.Status{})
			h.commit()
			e, _ := h.main.Explain(core.PodRef{Key: urgent.Key})
			if e.Preemption == nil {
				t.Fatalf("%s finds no victims: %s", urgent.Key, e.Summary)
			}
			h.checkPreemption(urgent, e.Preemption)
		}
	})
}

// plainPreemption is kube-scheduler's preemption with no short cut: every node, and the plain scan for
// every question. It returns an empty node if there is no way.
func (h *history) plainPreemption(pod *model.Pod) (node string, victims []*model.Pod) {
	var least []int64
	for _, n := range h.ledger.nodes {
		chosen, violations, ok := h.plainVictims(pod, n)
		if !ok {
			continue
		}
		highest, sum, earliest := int64(math.MinInt64), int64(0), int64(0)
		for _, victim := range slices.Backward(slices.SortedFunc(slices.Values(chosen), byImportance)) {
			highest, earliest = int64(victim.Spec.Priority), int64(startOf(victim))
			sum += highest - math.MinInt32
		}
		if cost := []int64{violations, highest, sum, int64(len(chosen)), -earliest, int64(n.Slot)}; least == nil || slices.Compare(cost, least) < 0 {
			least, node, victims = cost, n.Name, chosen
		}
	}
	slices.SortFunc(victims, func(a, b *model.Pod) int { return a.Compare(b.Key) })
	return node, victims
}

func (h *history) plainVictims(pod *model.Pod, node *model.Node) (victims []*model.Pod, violations int64, ok bool) {
	var gone, candidates []*model.Pod
	for _, p := range h.ledger.holders(node) {
		switch {
		case p.Spec.Priority >= pod.Spec.Priority || p.State == model.Lost:
		case p.State == model.Evicting && !p.Overdue:
			gone = append(gone, p)
		case p.State != model.Evicting && !p.DoNotEvict && p.SparedUntil == 0:
			gone, candidates = append(gone, p), append(candidates, p)
		}
	}
	if len(gone) == 0 || !h.main.FitsWithout(pod.Key, node.Name, gone) || h.main.FitsWithout(pod.Key, node.Name, nil) {
		return nil, 0, false
	}
	slices.SortFunc(candidates, byImportance)
	protected := h.beyondBudgets(candidates)
	for _, p := range slices.Concat(protected, without(candidates, protected...)) {
		if spared := without(gone, p); h.main.FitsWithout(pod.Key, node.Name, spared) {
			gone = spared
		} else if victims = append(victims, p); slices.Contains(protected, p) {
			violations++
		}
	}
	return victims, violations, true
}

func (h *history) beyondBudgets(pods []*model.Pod) (beyond []*model.Pod) {
	drawn := map[string]int{}
	for _, p := range pods {
		for _, name := range slices.Sorted(maps.Keys(h.ledger.budgets)) {
			if budget := h.ledger.budgets[name]; covers(budget, p) {
				if drawn[name]++; drawn[name] > h.ledger.budgetStatus(budget).Allowed() {
					beyond = append(beyond, p)
					break
				}
			}
		}
	}
	return beyond
}

func (l *ledger) budgetStatus(budget *model.Budget) model.BudgetStatus {
	status := model.BudgetStatus{Required: budget.Required()}
	for _, p := range l.pods {
		if covers(budget, p) && p.Ready() && l.nodes[p.Node] != nil {
			status.Available++
		}
	}
	return status
}

func covers(budget *model.Budget, p *model.Pod) bool {
	return budget.Namespace == p.Namespace && budget.Selector.Matches(p.Spec.Labels)
}

func byImportance(a, b *model.Pod) int {
	return cmp.Or(cmp.Compare(b.Spec.Priority, a.Spec.Priority), cmp.Compare(startOf(a), startOf(b)), cmp.Compare(a.Assignment, b.Assignment))
}

func startOf(p *model.Pod) model.Time { return cmp.Or(p.StartedAt, math.MaxInt64) }

func without(pods []*model.Pod, unwanted ...*model.Pod) []*model.Pod {
	return slices.DeleteFunc(slices.Clone(pods), func(p *model.Pod) bool { return slices.Contains(unwanted, p) })
}
