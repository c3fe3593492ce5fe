package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/berth-scheduler/berth/clients/cli/internal/view"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

func (a *app) describeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "describe",
		Short:   "Show all that is known of a pod, a node, a queue, a group or the cluster",
		Example: "  berth describe pod shop/web-1\n  berth describe node n1\n  berth describe cluster",
	}
	a.serverFlags(cmd)

	var namespace string
	pod := &cobra.Command{
		Use:               "pod [NAMESPACE/]POD...",
		Aliases:           podKind.aliases("pod"),
		Short:             "Show a pod's state, what it holds, and what it asked for",
		Example:           "  berth describe pod shop/web-1\n  berth describe pods -n shop web-1 web-2",
		Args:              atLeastOne("pod"),
		ValidArgsFunction: a.complete(a.podNames),
		RunE:              func(cmd *cobra.Command, args []string) error { return a.describePods(cmd.Context(), args, namespace) },
	}
	a.namespaceFlag(pod, &namespace, "the `NAMESPACE` of pods that are named without one")

	return byKind(cmd, pod, &cobra.Command{
		Use:               "node NODE...",
		Aliases:           nodeKind.aliases("node"),
		Short:             "Show a node's labels, taints, allocation, devices and pods",
		Example:           "  berth describe node n1",
		Args:              atLeastOne("node"),
		ValidArgsFunction: a.complete(a.nodeNames),
		RunE:              func(cmd *cobra.Command, args []string) error { return a.describeNodes(cmd.Context(), args) },
	}, a.describeQueueCommand(), a.describeGroupCommand(), &cobra.Command{
		Use:     "cluster [CLUSTER]",
		Aliases: clusterKind.aliases("cluster"),
		Short:   "Show the cluster's settings, size and allocation",
		Example: "  berth describe cluster",
		RunE:    func(cmd *cobra.Command, args []string) error { return a.describeCluster(cmd.Context(), args) },
	})
}

func (a *app) describePods(ctx context.Context, args []string, namespace string) error {
	refs, err := parsePods(args, namespace)
	if err != nil {
		return err
	}
	if err := a.connect(ctx); err != nil {
		return err
	}
	pods, missing := fetchEach(refs, func(ref *pb.PodRef) (*pb.Pod, error) { return a.getPod(ctx, ref) })
	for i, pod := range pods {
		if i > 0 {
			a.out.Blank()
		}
		if err := view.DescribePod(a.out, pod, a.isUnknownNode(ctx, pod.GetPlacement().GetNode())); err != nil {
			return errors.Join(missing, err)
		}
	}
	return missing
}

func (a *app) isUnknownNode(ctx context.Context, name string) bool {
	if name == "" {
		return false
	}
	_, err := a.client.Nodes.GetNode(ctx, &pb.GetNodeRequest{Name: name})
	return status.Code(err) == codes.NotFound
}

func (a *app) describeNodes(ctx context.Context, names []string) error {
	if err := checkNames(nodeName, names...); err != nil {
		return err
	}
	if err := a.connect(ctx); err != nil {
		return err
	}
	nodes, missing := fetchEach(names, func(name string) (view.Node, error) { return a.getNode(ctx, name) })
	for i, node := range nodes {
		pods, err := a.listPods(ctx, &pb.PodFilter{Node: node.Node})
		if err != nil {
			return errors.Join(missing, err)
		}
		if i > 0 {
			a.out.Blank()
		}
		view.DescribeNode(a.out, node, pods)
	}
	return missing
}

func (a *app) describeCluster(ctx context.Context, args []string) error {
	if err := a.connectTo(ctx, args); err != nil {
		return err
	}
	nodes, err := a.listNodes(ctx, nil)
	if err != nil {
		return err
	}
	view.DescribeCluster(a.out, a.found, nodes)
	return nil
}
