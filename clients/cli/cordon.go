package cli

import (
	"github.com/spf13/cobra"

	"github.com/berth-scheduler/berth/clients/cli/internal/view"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

func (a *app) cordonCommand() *cobra.Command {
	return a.nodeSwitch(&cobra.Command{
		Use:   "cordon (NODE... | -l SELECTOR)",
		Short: "Keep new pods off nodes",
		Long: `Keep new pods off nodes. Their present pods stay, and the cordon stays when a node
registers again.`,
		Example: "  berth cordon n1 n2\n  berth cordon -l topology.kubernetes.io/zone=a",
	}, nodeUpdate{
		change: &pb.NodeUpdate{Cordoned: new(true)},
		done:   "cordoned",
		same:   "was cordoned already",
		check:  func(view.Node) error { return nil },
	})
}

func (a *app) uncordonCommand() *cobra.Command {
	return a.nodeSwitch(&cobra.Command{
		Use:     "uncordon (NODE... | -l SELECTOR)",
		Short:   "Let cordoned nodes take new pods again, and end their drains",
		Example: "  berth uncordon n1 n2\n  berth uncordon -l topology.kubernetes.io/zone=a",
	}, nodeUpdate{
		change: &pb.NodeUpdate{Cordoned: new(false)},
		done:   "uncordoned",
		same:   "was not cordoned",
		check: func(node view.Node) error {
			if node.Unschedulable {
				a.warnf("node %s itself reports that it is unschedulable, so it gets no pods until it registers without that", node.Node)
			}
			return nil
		},
	})
}

// nodeSwitch finishes a command that makes a fixed change to the nodes in its arguments.
func (a *app) nodeSwitch(cmd *cobra.Command, update nodeUpdate) *cobra.Command {
	cmd.ValidArgsFunction = a.complete(a.nodeNames)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		update.names = nodeKind.skip(args)
		return a.updateNodes(cmd.Context(), update)
	}
	a.serverFlags(cmd)
	selectorFlag(cmd, &update.selector)
	return cmd
}
