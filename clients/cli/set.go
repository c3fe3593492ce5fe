package cli

import (
	"cmp"
	"context"
	"slices"
	"strconv"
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
	profile, format                                     string
	autoConfirm, pausePlacements, pauseEvictions        bool
	confirmTimeout, heartbeatTimeout, silenceToleration time.Duration
	starvationTimeout                                   time.Duration
	maxAttempts, maxUnconfirmed, maxRemovalPercent      int32
	maxNodes, maxPods, maxItemsPerSecond, maxStreams    int32
	requireSync, overcommit, podRanges, resources       []string
}

func (a *app) setCommand() *cobra.Command {
	var o setOptions
	cmd := &cobra.Command{
		Use:   "set",
		Short: "Change the cluster's settings, or pods, queues or quotas",
		Long: `Change the cluster's settings that are given, and show them all. A list replaces the
whole list, and '' empties it.`,
		Example: `  # Fill nodes one by one, instead of spreading pods
  berth set --profile pack

  # For an orchestrator that never reports
  berth set --auto-confirm

  # Stop asking pods to stop, and then go on
  berth set --pause-evictions
  berth set --pause-evictions=false

  berth set --overcommit cpu=4,memory=1.25 --pod-ranges 10.244.0.0/16=26
  berth set pod train --priority 100
  berth set queue research --guarantee gpu=16
  berth set quota ml gpu=8`,
		Args: cobra.ArbitraryArgs,
		RunE: func(cmd *cobra.Command, args []string) error {
			settings, err := o.given(cmd)
			if err != nil {
				return err
			}
			if len(args) > 1 || len(args) == 1 && !slices.Contains(clusterKind, args[0]) || proto.Size(settings) == 0 {
				return usagef("give settings as flags, such as --profile pack or --auto-confirm=false")
			}
			return a.set(cmd.Context(), settings, o.format)
		},
	}
	a.serverFlags(cmd)
	a.settingsFlags(cmd, &o)
	cmd.AddCommand(a.setPodCommand(), a.setQueueCommand(), a.setQuotaCommand())
	return cmd
}

func (a *app) settingsFlags(cmd *cobra.Command, o *setOptions) {
	outputFlag(cmd, &o.format)
	profileFlag(cmd, &o.profile, "the `PROFILE` of pods that name none", a.complete(a.profileNames))
	flags := cmd.Flags()
	flags.BoolVar(&o.autoConfirm, "auto-confirm", false, "take new assignments as running at once")
	flags.BoolVar(&o.pausePlacements, "pause-placements", false, "place no pod")
	flags.BoolVar(&o.pauseEvictions, "pause-evictions", false, "ask no pod to stop, for any reason")
	flags.DurationVar(&o.confirmTimeout, "confirm-timeout", 0, "how long an assignment may go unconfirmed before it is flagged overdue")
	flags.DurationVar(&o.heartbeatTimeout, "heartbeat-timeout", 0, "how long after its last heartbeat a node is silent")
	flags.DurationVar(&o.silenceToleration, "silence-toleration", 0, "how long pods stay on an unreachable node")
	flags.DurationVar(&o.starvationTimeout, "starvation-timeout", 0, "how long a large pod or a group waits before room is set aside for it; 0 is for ever")
	flags.StringSliceVar(&o.resources, "resources", nil, "what the cluster has that is on no node, such as licences, as `NAME=AMOUNT`,...")
	flags.Int32Var(&o.maxAttempts, "max-attempts", 0, "how many rejected assignments in a row end a pod")
	flags.Int32Var(&o.maxUnconfirmed, "max-unconfirmed", 0, "how many unconfirmed assignments a node may have; 0 is no limit")
	flags.Int32Var(&o.maxRemovalPercent, "max-removal-percent", 0, "the share of its nodes or pods that a resync may remove unforced")
	flags.StringSliceVar(&o.requireSync, "require-sync", nil, "`SOURCES` that must each resync before anything is placed")
	flags.StringSliceVar(&o.overcommit, "overcommit", nil, "what nodes' resources are multiplied by, as `RESOURCE=RATIO`,...")
	flags.StringSliceVar(&o.podRanges, "pod-ranges", nil, "the addresses for pods and the prefix length of a node's part, as `CIDR[=LENGTH]`,...")
	flags.Int32Var(&o.maxNodes, "max-nodes", 0, "how many nodes the cluster may hold; 0 is berth's own limit")
	flags.Int32Var(&o.maxPods, "max-pods", 0, "how many pods the cluster may hold; 0 is berth's own limit")
	flags.Int32Var(&o.maxItemsPerSecond, "max-items-per-second", 0, "how many items all its callers may send in a second; 0 is no limit")
	flags.Int32Var(&o.maxStreams, "max-streams", 0, "how many watches and state streams it may have open; 0 is 20,000")
}

func (a *app) set(ctx context.Context, settings *pb.ClusterSettings, format string) error {
	if err := a.connect(ctx); err != nil {
		return err
	}
	response, err := a.client.Clusters.UpdateCluster(ctx, &pb.UpdateClusterRequest{Settings: settings})
	if err != nil {
		return err
	}
	cluster := view.NewCluster(response.GetCluster(), response.GetRevision())
	return a.print(format, cluster, func() { a.out.Table(cluster.Settings()) })
}

// ifGiven returns a flag's value, or nil if it is not on the command line.
func ifGiven[T any](cmd *cobra.Command, flag string, value T) *T {
	if !cmd.Flags().Changed(flag) {
		return nil
	}
	return &value
}

// given returns the settings that are on the command line.
func (o setOptions) given(cmd *cobra.Command) (*pb.ClusterSettings, error) {
	duration := func(flag string, value time.Duration) *durationpb.Duration {
		if !cmd.Flags().Changed(flag) {
			return nil
		}
		return durationpb.New(value)
	}
	settings := &pb.ClusterSettings{
		Profile:           ifGiven(cmd, "profile", o.profile),
		AutoConfirm:       ifGiven(cmd, "auto-confirm", o.autoConfirm),
		PausePlacements:   ifGiven(cmd, "pause-placements", o.pausePlacements),
		PauseEvictions:    ifGiven(cmd, "pause-evictions", o.pauseEvictions),
		MaxAttempts:       ifGiven(cmd, "max-attempts", o.maxAttempts),
		MaxUnconfirmed:    ifGiven(cmd, "max-unconfirmed", o.maxUnconfirmed),
		MaxRemovalPercent: ifGiven(cmd, "max-removal-percent", o.maxRemovalPercent),
		MaxNodes:          ifGiven(cmd, "max-nodes", o.maxNodes),
		MaxPods:           ifGiven(cmd, "max-pods", o.maxPods),
		MaxItemsPerSecond: ifGiven(cmd, "max-items-per-second", o.maxItemsPerSecond),
		MaxStreams:        ifGiven(cmd, "max-streams", o.maxStreams),
		ConfirmTimeout:    duration("confirm-timeout", o.confirmTimeout),
		HeartbeatTimeout:  duration("heartbeat-timeout", o.heartbeatTimeout),
		SilenceToleration: duration("silence-toleration", o.silenceToleration),
		StarvationTimeout: duration("starvation-timeout", o.starvationTimeout),
	}
	var errRatios, errRanges, errResources error
	if cmd.Flags().Changed("require-sync") {
		settings.RequireSync = &pb.SourceList{Sources: o.requireSync}
	}
	if cmd.Flags().Changed("overcommit") {
		settings.Overcommit, errRatios = parseOvercommit(o.overcommit)
	}
	if cmd.Flags().Changed("pod-ranges") {
		settings.PodRanges, errRanges = parsePodRanges(o.podRanges)
	}
	if cmd.Flags().Changed("resources") {
		settings.Resources = &pb.ClusterResources{}
		settings.Resources.Amounts, errResources = parseAmounts("--resources", o.resources)
	}
	return settings, cmp.Or(errRatios, errRanges, errResources, checkSettings(settings))
}

func checkSettings(settings *pb.ClusterSettings) error {
	if _, refusal := wire.SettingsUpdateFromProto(settings); refusal != nil {
		setting, _, _ := strings.Cut(refusal.Field, ".")
		return usagef("--%s: %s", strings.ReplaceAll(setting, "_", "-"), refusal.Message)
	}
	return nil
}

func parseOvercommit(words []string) (*pb.Overcommit, error) {
	ratios := map[string]float64{}
	for _, word := range words {
		resource, number, _ := strings.Cut(word, "=")
		ratio, err := strconv.ParseFloat(number, 64)
		if err != nil {
			return nil, usagef("--overcommit: %q is not a ratio; write RESOURCE=RATIO, such as cpu=1.5", word)
		}
		ratios[resource] = ratio
	}
	return &pb.Overcommit{Ratios: ratios}, nil
}

func parsePodRanges(words []string) (*pb.PodRanges, error) {
	ranges := &pb.PodRanges{}
	for _, word := range words {
		cidr, number, found := strings.Cut(word, "=")
		length, err := strconv.ParseUint(number, 10, 8)
		if found && err != nil {
			return nil, usagef("--pod-ranges: %q is not a range; write CIDR or CIDR=LENGTH, such as 10.244.0.0/16=24", word)
		}
		ranges.Ranges = append(ranges.Ranges, &pb.PodRange{Cidr: cidr, NodePrefixLength: int32(length)})
	}
	return ranges, nil
}
