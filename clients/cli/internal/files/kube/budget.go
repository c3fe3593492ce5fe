package kube

import (
	"cmp"

	"github.com/berth-scheduler/berth/clients/cli/internal/files/document"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

type budgetSpec struct {
	Selector                     *labelSelector
	MinAvailable, MaxUnavailable string
	UnhealthyPodEvictionPolicy   string
}

type budgetStatus struct {
	_            struct{} `ignore:"*"`
	ExpectedPods count
}

func readBudget(e *entry) *document.Error {
	var spec budgetSpec
	var status budgetStatus
	if err := cmp.Or(e.bind("spec", e.Spec, &spec), e.bind("status", e.Status, &status)); err != nil {
		return err
	}
	budget := &pb.BudgetSpec{
		Namespace: e.meta.key().Namespace, Name: e.meta.Name, Selector: spec.Selector.proto(), ExpectedPods: int32(status.ExpectedPods),
	}
	out, origin := e.out, e.origin
	switch {
	case spec.MinAvailable != "" && spec.MaxUnavailable != "":
		return e.Spec.Member("maxUnavailable").Errorf("cannot go with minAvailable; keep one of the two").In("spec.maxUnavailable")
	case spec.Selector == nil, e.APIVersion == "policy/v1beta1" && spec.Selector.isEmpty(): // only v1 reads {} as all
		out.Warn(origin, "selects no pods, so it is left out")
		return nil
	case spec.MinAvailable != "":
		budget.Limit = &pb.BudgetSpec_MinAvailable{MinAvailable: spec.MinAvailable}
	case spec.MaxUnavailable != "":
		budget.Limit = &pb.BudgetSpec_MaxUnavailable{MaxUnavailable: spec.MaxUnavailable}
	default:
		out.Warn(origin, "has neither minAvailable nor maxUnavailable, so it is left out")
		return nil
	}
	if spec.UnhealthyPodEvictionPolicy == "IfHealthyBudget" {
		out.Warn(origin, "unhealthyPodEvictionPolicy is ignored: a pod that is not ready may always be evicted")
	}
	origin.Locate = locator(e.Spec, budgetPaths)
	out.AddBudget(origin, budget, func(pods int32) {
		if pods == 0 {
			out.Warn(origin, "is left out: it needs a number of expected pods, and covers none in the files; add its workload, or status.expectedPods")
		}
	})
	return nil
}
