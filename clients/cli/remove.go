package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/berth-scheduler/berth/clients/cli/internal/display"
	"github.com/berth-scheduler/berth/clients/cli/internal/view"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/wire"
)

func (a *app) removeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:        "remove",
		SuggestFor: []string{"delete", "rm"},
		Short:      "Remove nodes, queues, quotas, budgets, profiles, clusters or namespaces; for pods, see release",
		Example:    "  berth remove node n1\n  berth remove namespace shop",
	}
	a.serverFlags(cmd)

	var selector string
	node := &cobra.Command{
		Use:     "node (NODE... | -l SELECTOR)",
		Aliases: nodeKind.aliases("node"),
		Short:   "Remove nodes; their pods become lost",
		Long: `Remove nodes. Their pods become lost, and are not placed again: they may still be
running. They hold their room again if the node comes back, and are gone once released.`,
		Example:           "  berth remove node n1 n2\n  berth remove nodes -l pool=spot",
		ValidArgsFunction: a.complete(a.nodeNames),
		RunE:              func(cmd *cobra.Command, args []string) error { return a.removeNodes(cmd.Context(), args, selector) },
	}
	selectorFlag(node, &selector)

	return byKind(cmd, node, a.removeQueueCommand(), a.removeQuotaCommand(),
		a.removeBudgetCommand(), a.removeProfileCommand(), a.removeClusterCommand(), &cobra.Command{
			Use:               "namespace NAMESPACE...",
			Aliases:           namespaceKind.aliases("namespace"),
			Short:             "Forget namespaces' labels and quotas; their pods stay",
			Example:           "  berth remove namespace shop",
			Args:              atLeastOne("namespace"),
			ValidArgsFunction: a.complete(a.namespaceNames),
			RunE:              func(cmd *cobra.Command, args []string) error { return a.removeNamespaces(cmd.Context(), args) },
		}, &cobra.Command{
			Use:     "pod",
			Aliases: podKind.aliases("pod"),
			Hidden:  true,
			RunE:    func(*cobra.Command, []string) error { return usagef("pods are released, with 'berth release'") },
		})
}

func (a *app) removeNodes(ctx context.Context, names []string, selector string) error {
	nodes, missing, err := a.pickNodes(ctx, names, selector)
	if err != nil {
		return err
	}
	removals := make([]*pb.NodeRemoval, len(nodes))
	for i, node := range nodes {
		removals[i] = &pb.NodeRemoval{Node: &pb.NodeRef{Name: node.Node, Uid: node.UID}}
	}
	failures := []error{missing}
	for batch := range wire.Batches(removals) {
		response, err := a.client.Nodes.RemoveNodes(ctx, &pb.RemoveNodesRequest{Removals: batch})
		if err != nil {
			return err
		}
		for i, result := range response.GetResults() {
			switch node := nodes[i]; {
			case result.GetError() != nil:
				failures = append(failures, fmt.Errorf("node %s: %s", node.Node, view.Refusal(result.GetError())))
			case node.Pods > 0:
				a.out.Linef("node %s removed, and %s lost with it", node.Node, display.Count(node.Pods, "pod"))
			default:
				a.out.Linef("node %s removed", node.Node)
			}
		}
		nodes = nodes[len(batch):]
	}
	return errors.Join(failures...)
}

func (a *app) removeNamespaces(ctx context.Context, names []string) error {
	if err := a.connect(ctx); err != nil {
		return err
	}
	response, err := a.client.Clusters.RemoveNamespaces(ctx, &pb.RemoveNamespacesRequest{Names: names})
	if err != nil {
		return err
	}
	var failures []error
	for i, result := range response.GetResults() {
		failures = append(failures, a.sayRemoved("namespace "+names[i], result, noSuchNamespace(names[i])))
	}
	return errors.Join(failures...)
}
