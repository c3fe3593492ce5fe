package cli

import (
	"context"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/proto"

	"github.com/berth-scheduler/berth/clients/cli/internal/display"
	"github.com/berth-scheduler/berth/clients/cli/internal/view"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

func (a *app) getEndpointsCommand() *cobra.Command {
	var filter podFilter
	var format string
	near := &pb.Locality{}
	cmd := &cobra.Command{
		Use:     "endpoints",
		Aliases: endpointKind.aliases("endpoints"),
		Short:   "List where pods can be reached: those that are ready first, and the nearest first",
		Example: "  berth get endpoints -l app=web\n  berth get endpoints -l app=web --zone a -o json",
		Args:    noArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.getEndpoints(cmd.Context(), filter, near, format) },
	}
	a.podFilterFlags(cmd, &filter)
	outputFlag(cmd, &format)
	cmd.Flags().StringVar(&near.Region, "region", "", "the `REGION` to measure distance from")
	cmd.Flags().StringVar(&near.Zone, "zone", "", "the `ZONE` to measure distance from")
	cmd.Flags().StringVar(&near.Subzone, "subzone", "", "the `SUBZONE` to measure distance from")
	return cmd
}

func (a *app) getEndpoints(ctx context.Context, flags podFilter, near *pb.Locality, format string) error {
	filter, err := flags.parse()
	if err != nil {
		return err
	}
	if err := a.connect(ctx); err != nil {
		return err
	}
	endpoints := []view.Endpoint{}
	for endpoint, err := range a.client.ListEndpoints(ctx, filter, near) {
		if err != nil {
			return err
		}
		endpoints = append(endpoints, view.NewEndpoint(endpoint))
	}
	table := func() display.Table { return view.EndpointTable(endpoints, proto.Size(near) > 0) }
	return a.printList(format, map[string]any{"endpoints": endpoints}, table, "No pod that matches has a node.", nil)
}
