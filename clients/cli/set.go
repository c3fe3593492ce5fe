package cli

import (
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/berth-scheduler/berth/clients/cli/internal/view"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/wire"
)

type setOptions struct {
	profile, format string
	autoConfirm     bool
	confirmTimeout  time.Duration
	maxAttempts     int32
}

func (a *app) setCommand() *cobra.Command {
	var options setOptions
	cmd := &cobra.Command{
		Use:   "set",
		Short: "Change the cluster's settings",
		Long:  "Change the cluster's settings that are given, and show them all.",
		Example: `  # Fill nodes one by one, instead of spreading pods
  berth set --profile pack

  # For an orchestrator that never reports
  berth set --auto-confirm`,
		RunE: func(cmd *cobra.Command, args []string) error {
			settings := options.given(cmd)
			strayArgs := len(args) > 1 || len(args) == 1 && !slices.Contains(clusterKind, args[0])
			if strayArgs || proto.Size(settings) == 0 {
				return usagef("give settings as flags, such as --profile pack or --auto-confirm=false")
			}
			if _, refusal := wire.SettingsUpdateFromProto(settings); refusal != nil {
				return usagef("--%s: %s", strings.ReplaceAll(refusal.Field, "_", "-"), refusal.Message)
			}
			if err := a.connect(cmd.Context()); err != nil {
				return err
			}
			response, err := a.client.Clusters.UpdateCluster(cmd.Context(), &pb.UpdateClusterRequest{Settings: settings})
			if err != nil {
				return err
			}
			cluster := view.NewCluster(response.GetCluster(), response.GetRevision())
			return a.print(options.format, cluster, func() { a.out.Table(cluster.Table(true)) })
		},
	}
	a.serverFlags(cmd)
	outputFlag(cmd, &options.format)
	choiceFlag(cmd, &options.profile, "profile", "", "the `PROFILE` of pods that name none", builtInProfiles...)
	cmd.Flags().BoolVar(&options.autoConfirm, "auto-confirm", false, "take new assignments as running at once")
	cmd.Flags().DurationVar(&options.confirmTimeout, "confirm-timeout", 0, "how long an assignment may go unconfirmed before it is flagged overdue")
	cmd.Flags().Int32Var(&options.maxAttempts, "max-attempts", 0, "how many rejected assignments in a row end a pod")
	return cmd
}

// given returns the settings that are on the command line.
func (o setOptions) given(cmd *cobra.Command) *pb.ClusterSettings {
	settings := &pb.ClusterSettings{}
	if cmd.Flags().Changed("profile") {
		settings.Profile = &o.profile
	}
	if cmd.Flags().Changed("auto-confirm") {
		settings.AutoConfirm = &o.autoConfirm
	}
	if cmd.Flags().Changed("confirm-timeout") {
		settings.ConfirmTimeout = durationpb.New(o.confirmTimeout)
	}
	if cmd.Flags().Changed("max-attempts") {
		settings.MaxAttempts = &o.maxAttempts
	}
	return settings
}
