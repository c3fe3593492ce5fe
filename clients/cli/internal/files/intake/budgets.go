package intake

import (
	"slices"
	"strconv"
	"strings"

	"github.com/berth-scheduler/berth/clients/cli/internal/files/document"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/wire"
)

// An unsizedBudget needs a number of expected pods and states none.
type unsizedBudget struct {
	Item[pb.BudgetSpec, model.Budget]
	covered int32
	counted func(pods int32)
}

// AddBudget records a budget. One that needs expected_pods and lacks it expects the pods that it covers
// in the files: Finish tells counted how many those are, and leaves the budget out if there are none.
func (c *Collector) AddBudget(o Origin, spec *pb.BudgetSpec, counted func(pods int32)) {
	switch limit := spec.GetLimit().(type) {
	case *pb.BudgetSpec_MinAvailable:
		limit.MinAvailable = plainCount(limit.MinAvailable)
	case *pb.BudgetSpec_MaxUnavailable:
		limit.MaxUnavailable = plainCount(limit.MaxUnavailable)
	}
	unsized := spec.GetExpectedPods() == 0 && (spec.GetMaxUnavailable() != "" || strings.HasSuffix(spec.GetMinAvailable(), "%"))
	if unsized {
		spec.ExpectedPods = 1 // so that the rest can be checked now
	}
	budget, err := wire.BudgetFromProto(spec)
	if !c.valid(o, err) {
		return
	}
	if other, taken := c.budgetPlaces[budget.Key]; taken {
		c.Failf(o, "%v", Repeats(other))
		return
	}
	item := Item[pb.BudgetSpec, model.Budget]{o.Place, spec, budget}
	c.budgetPlaces[budget.Key], c.bundle.Budgets = o.Place, append(c.bundle.Budgets, item)
	if unsized {
		c.unsized = append(c.unsized, &unsizedBudget{Item: item, counted: counted})
	}
}

// plainCount writes 2.0 as 2, and leaves alone what is not a whole number.
func plainCount(limit string) string {
	if n, err := document.ParseInt(limit, 32); err == nil {
		return strconv.FormatInt(n, 10)
	}
	return limit
}

// sizeBudgets files each unsized budget under one of its labels, so that a pod is tested only against
// those that might cover it.
func (c *Collector) sizeBudgets() {
	type shelf struct {
		namespace string
		label     model.Label // zero for the budgets that name none
	}
	shelves := map[shelf][]*unsizedBudget{}
	for _, b := range c.unsized {
		emptiest := shelf{namespace: b.Model.Namespace}
		for i, label := range model.NewLabels(b.Proto.GetSelector().GetMatchLabels()) {
			if s := (shelf{b.Model.Namespace, label}); i == 0 || len(shelves[s]) < len(shelves[emptiest]) {
				emptiest = s
			}
		}
		shelves[emptiest] = append(shelves[emptiest], b)
	}
	count := func(pod *model.Pod, label model.Label) {
		for _, b := range shelves[shelf{pod.Namespace, label}] {
			if b.Model.Selector.Matches(pod.Spec.Labels) {
				b.covered++
			}
		}
	}
	for _, pod := range c.bundle.Pods {
		count(pod.Model, model.Label{})
		for _, label := range pod.Model.Spec.Labels {
			count(pod.Model, label)
		}
	}
	empty := map[model.Key]bool{}
	for _, b := range c.unsized {
		b.Proto.ExpectedPods, b.Model.Expected, empty[b.Model.Key] = b.covered, b.covered, b.covered == 0
		b.counted(b.covered)
	}
	c.bundle.Budgets = slices.DeleteFunc(c.bundle.Budgets, func(b Item[pb.BudgetSpec, model.Budget]) bool { return empty[b.Model.Key] })
}
