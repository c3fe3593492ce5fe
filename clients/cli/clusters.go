package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/berth-scheduler/berth/clients/cli/internal/display"
	"github.com/berth-scheduler/berth/clients/cli/internal/view"
	berth "github.com/berth-scheduler/berth/clients/go"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/wire"
)

func (a *app) createCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "create",
		Short:   "Make a cluster; for nodes and pods, see apply",
		Example: "  berth create cluster shop",
	}
	a.serverFlags(cmd)

	var o setOptions
	cluster := &cobra.Command{
		Use:     "cluster CLUSTER",
		Aliases: clusterKind.aliases("cluster"),
		Short:   "Make an empty cluster, with any of the settings of 'berth set'",
		Example: "  berth create cluster shop\n  berth create cluster batch --profile pack --max-pods 10000 --max-items-per-second 500",
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) != 1 {
				return usagef("name one cluster")
			}
			settings, err := o.given(cmd)
			if err != nil {
				return err
			}
			return a.createCluster(cmd.Context(), args[0], settings, o.format)
		},
	}
	a.settingsFlags(cluster, &o)
	return byKind(cmd, cluster)
}

func (a *app) createCluster(ctx context.Context, name string, settings *pb.ClusterSettings, format string) error {
	if err := checkClusterNames(name); err != nil {
		return err
	}
	if err := a.connectToServer(ctx); err != nil {
		return err
	}
	response, err := a.client.Clusters.CreateCluster(ctx, &pb.CreateClusterRequest{Cluster: name, Settings: settings})
	if err != nil {
		return err
	}
	return a.print(format, view.NewCluster(response.GetCluster(), response.GetRevision()), func() { a.out.Linef("cluster %s created", name) })
}

func (a *app) getClustersCommand() *cobra.Command {
	var format string
	cmd := &cobra.Command{
		Use:     "clusters",
		Short:   "List the clusters, and the replica that leads each",
		Example: "  berth get clusters",
		Args:    noArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.getClusters(cmd.Context(), format) },
	}
	outputFlag(cmd, &format)
	return cmd
}

func (a *app) getClusters(ctx context.Context, format string) error {
	if err := a.connectToServer(ctx); err != nil {
		return err
	}
	all, err := collect(a.client.ListClusters(ctx))
	if err != nil {
		return err
	}
	clusters := []view.ClusterEntry{}
	for _, entry := range all {
		clusters = append(clusters, view.ClusterEntry{Cluster: entry.GetName(), Leader: entry.GetLeader()})
	}
	table := func() display.Table { return view.ClusterTable(clusters) }
	return a.printList(format, map[string]any{"clusters": clusters}, table, "You have a role in no cluster.", nil)
}

func (a *app) removeClusterCommand() *cobra.Command {
	var force bool
	cmd := &cobra.Command{
		Use:     "cluster CLUSTER...",
		Aliases: clusterKind.aliases("cluster"),
		Short:   "Delete clusters, and all that they hold",
		Example: "  berth remove cluster shop\n  berth remove cluster shop --force",
		Args:    atLeastOne("cluster"),
		RunE:    func(cmd *cobra.Command, args []string) error { return a.removeClusters(cmd.Context(), args, force) },
	}
	cmd.Flags().BoolVar(&force, "force", false, "delete a cluster even if it has nodes or pods")
	return cmd
}

func (a *app) removeClusters(ctx context.Context, names []string, force bool) error {
	if err := checkClusterNames(names...); err != nil {
		return err
	}
	if err := a.connectToServer(ctx); err != nil {
		return err
	}
	var failures []error
	for _, name := range names {
		switch response, err := a.client.Clusters.DeleteCluster(ctx, &pb.DeleteClusterRequest{Cluster: name, Force: force}); {
		case err != nil:
			failures = append(failures, withForceFlag(err))
		case response.GetChanged():
			a.out.Linef("cluster %s removed", name)
		default:
			failures = append(failures, fmt.Errorf("there is no cluster %q; 'berth get clusters' lists those that there are", name))
		}
	}
	return errors.Join(failures...)
}

// withForceFlag words the remedy for a cluster that is not empty as the command line has it.
func withForceFlag(err error) error {
	if berth.Reason(err) != pb.ErrorReason_ERROR_REASON_IN_USE {
		return err
	}
	return errors.New(strings.Replace(status.Convert(err).Message(), "use force", "use --force", 1))
}

func checkClusterNames(names ...string) error {
	for _, name := range names {
		if refusal := wire.CheckClusterName("", name); refusal != nil {
			return usagef("%s", refusal.Message)
		}
	}
	return nil
}

// connectToServer connects for a command that does not need the cluster to exist, or to be readable.
func (a *app) connectToServer(ctx context.Context) error {
	err := a.connect(ctx)
	if code := status.Code(err); code == codes.NotFound || code == codes.PermissionDenied {
		return nil
	}
	return err
}
