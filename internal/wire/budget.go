package wire

import (
	"strconv"
	"strings"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// BudgetFromProto converts a disruption budget.
func BudgetFromProto(spec *pb.BudgetSpec) (*model.Budget, *core.Error) { return read(spec, readBudget) }

func readBudget(r *reader, b *pb.BudgetSpec) *model.Budget {
	budget := &model.Budget{
		Key:      r.key(b.GetNamespace(), b.GetName()),
		Selector: r.requiredSelector(b.GetSelector()),
		Expected: notNegative(r, "expected_pods", b.GetExpectedPods()),
	}
	switch limit := b.GetLimit().(type) {
	case *pb.BudgetSpec_MinAvailable:
		budget.Limit, budget.Percent = r.countOrPercent("min_available", limit.MinAvailable)
	case *pb.BudgetSpec_MaxUnavailable:
		budget.Limit, budget.Percent = r.countOrPercent("max_unavailable", limit.MaxUnavailable)
		budget.CapsUnavailable = true
	default:
		r.fail("min_available", "is not set; give either it or max_unavailable")
	}
	if budget.Expected == 0 && (budget.CapsUnavailable || budget.Percent) {
		r.fail("expected_pods", "is not set, and max_unavailable and percentages are measured against it; give how many pods there should be")
	}
	r.checkSize("budget", b, MaxSelectorBytes)
	return budget
}

func (r *reader) countOrPercent(field, text string) (limit int32, percent bool) {
	digits, percent := strings.CutSuffix(text, "%")
	n, err := strconv.ParseUint(digits, 10, 31)
	if err != nil || percent && n > 100 {
		r.fail(field, "%s is neither a number of pods nor a percentage up to 100; write one such as 2 or 25%%", quote(text))
	}
	return int32(n), percent
}

// BudgetRefFromProto converts a budget's name.
func BudgetRefFromProto(ref *pb.BudgetRef) (model.Key, *core.Error) {
	return read(ref, func(r *reader, ref *pb.BudgetRef) model.Key { return r.key(ref.GetNamespace(), ref.GetName()) })
}

// BudgetSpecToProto returns what was set, in normal form.
func BudgetSpecToProto(b *model.Budget) *pb.BudgetSpec {
	spec := &pb.BudgetSpec{Namespace: b.Namespace, Name: b.Name, Selector: selectorToProto(b.Selector), ExpectedPods: b.Expected}
	limit := strconv.Itoa(int(b.Limit))
	if b.Percent {
		limit += "%"
	}
	if b.CapsUnavailable {
		spec.Limit = &pb.BudgetSpec_MaxUnavailable{MaxUnavailable: limit}
	} else {
		spec.Limit = &pb.BudgetSpec_MinAvailable{MinAvailable: limit}
	}
	return spec
}

// BudgetToProto returns a budget and how it stands.
func BudgetToProto(b *model.Budget, status model.BudgetStatus) *pb.Budget {
	return &pb.Budget{
		Spec:      BudgetSpecToProto(b),
		Available: int32(status.Available),
		Required:  int32(status.Required),
		Allowed:   int32(status.Allowed()),
	}
}
