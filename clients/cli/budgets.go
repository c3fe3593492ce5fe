package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/berth-scheduler/berth/clients/cli/internal/display"
	"github.com/berth-scheduler/berth/clients/cli/internal/view"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/wire"
)

func (a *app) getBudgetsCommand() *cobra.Command {
	var namespace, format string
	cmd := &cobra.Command{
		Use:               "budgets [[NAMESPACE/]BUDGET...]",
		Aliases:           budgetKind.aliases("budgets"),
		Short:             "List disruption budgets, with how many evictions each allows now",
		Example:           "  berth get budgets\n  berth get budget shop/web -o json",
		ValidArgsFunction: a.complete(a.budgetNames),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.getBudgets(cmd.Context(), args, namespace, format)
		},
	}
	a.namespaceFlag(cmd, &namespace, "only budgets in this `NAMESPACE` (default all of them)")
	outputFlag(cmd, &format)
	return cmd
}

func (a *app) getBudgets(ctx context.Context, args []string, namespace, format string) error {
	keys, err := parseKeys(budgetKind, args, namespace)
	if err := cmp.Or(err, checkFlagName("--namespace", namespace)); err != nil {
		return err
	}
	if err := a.connect(ctx); err != nil {
		return err
	}
	all, err := collect(a.client.ListBudgets(ctx, namespace))
	if err != nil {
		return err
	}
	budgets, missing := pickNamed(all, keys, func(b *pb.Budget) model.Key { return view.Key(b.GetSpec()) }, view.NewBudget, noSuchBudget)
	table := func() display.Table { return view.BudgetTable(budgets) }
	return a.printList(format, map[string]any{"budgets": budgets}, table, "There are no budgets. Add some with 'berth apply -f FILE'.", missing)
}

func (a *app) removeBudgetCommand() *cobra.Command {
	var namespace string
	cmd := &cobra.Command{
		Use:               "budget [NAMESPACE/]BUDGET...",
		Aliases:           budgetKind.aliases("budget"),
		Short:             "Remove disruption budgets",
		Example:           "  berth remove budget shop/web",
		Args:              atLeastOne("budget"),
		ValidArgsFunction: a.complete(a.budgetNames),
		RunE:              func(cmd *cobra.Command, args []string) error { return a.removeBudgets(cmd.Context(), args, namespace) },
	}
	a.namespaceFlag(cmd, &namespace, "the `NAMESPACE` of budgets that are named without one")
	return cmd
}

func (a *app) removeBudgets(ctx context.Context, args []string, namespace string) error {
	keys, err := parseKeys(budgetKind, args, namespace)
	if err != nil {
		return err
	}
	if err := a.connect(ctx); err != nil {
		return err
	}
	refs := make([]*pb.BudgetRef, len(keys))
	for i, key := range keys {
		refs[i] = &pb.BudgetRef{Namespace: key.Namespace, Name: key.Name}
	}
	var failures []error
	for batch := range wire.Batches(refs) {
		response, err := a.client.Clusters.RemoveBudgets(ctx, &pb.RemoveBudgetsRequest{Budgets: batch})
		if err != nil {
			return err
		}
		for i, result := range response.GetResults() {
			key := view.Key(batch[i])
			failures = append(failures, a.sayRemoved("budget "+key.String(), result, noSuchBudget(key)))
		}
	}
	return errors.Join(failures...)
}

func noSuchBudget(key model.Key) error {
	return fmt.Errorf("there is no budget %s; 'berth get budgets' lists them", key)
}
