package view

import (
	"cmp"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/clients/cli/internal/display"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

// Budget is a disruption budget and how it stands.
type Budget struct {
	Budget         string `json:"budget"`
	Namespace      string `json:"namespace"`
	Name           string `json:"name"`
	Selector       string `json:"selector"`
	MinAvailable   string `json:"minAvailable,omitempty"`
	MaxUnavailable string `json:"maxUnavailable,omitempty"`
	ExpectedPods   int32  `json:"expectedPods,omitempty"`
	Available      int32  `json:"available"`
	Required       int32  `json:"required"`
	Allowed        int32  `json:"allowed"`
}

// NewBudget flattens a budget.
func NewBudget(budget *pb.Budget) Budget {
	spec, key := budget.GetSpec(), Key(budget.GetSpec())
	return Budget{
		Budget:         key.String(),
		Namespace:      key.Namespace,
		Name:           key.Name,
		Selector:       selectorText(spec.GetSelector()),
		MinAvailable:   spec.GetMinAvailable(),
		MaxUnavailable: spec.GetMaxUnavailable(),
		ExpectedPods:   spec.GetExpectedPods(),
		Available:      budget.GetAvailable(),
		Required:       budget.GetRequired(),
		Allowed:        budget.GetAllowed(),
	}
}

// selectorText writes a selector as -l takes it.
func selectorText(selector *pb.LabelSelector) string {
	parts := display.Pairs(selector.GetMatchLabels())
	for _, r := range selector.GetMatchExpressions() {
		text, values := r.GetKey(), strings.Join(r.GetValues(), ",")
		switch operator := r.GetOperator(); {
		case operator == pb.Operator_OPERATOR_DOES_NOT_EXIST:
			text = "!" + text
		case operator == pb.Operator_OPERATOR_NOT_IN:
			text += " notin (" + values + ")"
		case len(r.GetValues()) == 1:
			text += "=" + values
		case operator == pb.Operator_OPERATOR_IN:
			text += " in (" + values + ")"
		}
		parts = append(parts, text)
	}
	slices.Sort(parts)
	return strings.Join(parts, ",")
}

// BudgetTable has a row for each budget.
func BudgetTable(budgets []Budget) display.Table {
	return table(budgets, []column[Budget]{
		{"BUDGET", always, func(b *Budget) string { return b.Budget }},
		{"MIN-AVAILABLE", ifAny, func(b *Budget) string { return b.MinAvailable }},
		{"MAX-UNAVAILABLE", ifAny, func(b *Budget) string { return b.MaxUnavailable }},
		{"EXPECTED", ifAny, func(b *Budget) string { return unlessZero(int64(b.ExpectedPods)) }},
		{"AVAILABLE", always, func(b *Budget) string { return display.Number(b.Available) }},
		{"REQUIRED", always, func(b *Budget) string { return display.Number(b.Required) }},
		{"ALLOWED", always, func(b *Budget) string { return display.Number(b.Allowed) }},
		{"SELECTOR", always, func(b *Budget) string { return cmp.Or(b.Selector, "(all)") }},
	})
}
