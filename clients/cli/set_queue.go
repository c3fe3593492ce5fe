package cli

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/berth-scheduler/berth/clients/cli/internal/files"
	"github.com/berth-scheduler/berth/clients/cli/internal/files/short"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/wire"
)

type setQueueOptions struct {
	parent, reclaim  string
	guarantee, limit []string
	weight           int32
	minRunTime       time.Duration
}

func (a *app) setQueueCommand() *cobra.Command {
	var o setQueueOptions
	cmd := &cobra.Command{
		Use:     "queue QUEUE...",
		Aliases: queueKind.aliases("queue"),
		Short:   "Add queues, or change what is given of them",
		Long: `Add queues, or change what is given of them: all of them or none. A list replaces the
whole list, and '' empties it. An amount is of a resource, a kind of device, one of the
cluster's resources, or pods.`,
		Example: `  berth set queue research --guarantee gpu=16
  berth set queue vision speech --parent research --guarantee gpu=4 --limit gpu=12,pods=100
  berth set queue vision --weight 2 --limit ''`,
		Args:              atLeastOne("queue"),
		ValidArgsFunction: a.complete(a.queueNames),
		RunE: func(cmd *cobra.Command, args []string) error {
			edit, err := o.edit(cmd)
			if err != nil {
				return err
			}
			return a.setQueues(cmd.Context(), args, edit)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&o.parent, "parent", "", "the `QUEUE` that it is a part of; '' is the whole cluster")
	completeFlag(cmd, "parent", a.complete(a.queueNames))
	flags.StringSliceVar(&o.guarantee, "guarantee", nil, "what it can always have, as `NAME=AMOUNT`,...")
	flags.StringSliceVar(&o.limit, "limit", nil, "the most that it may hold, as `NAME=AMOUNT`,...")
	flags.Int32Var(&o.weight, "weight", 0, "its part of what its siblings compete for; at first 1")
	flags.DurationVar(&o.minRunTime, "min-run-time", 0, "how long its pods run before their room may be reclaimed; at first 1m")
	choiceFlag(cmd, &o.reclaim, "reclaim", "", "`WHAT` it evicts other queues' pods for", "fair-share", "guarantee", "never")
	return cmd
}

// edit returns a function that writes into a queue what is on the command line.
func (o setQueueOptions) edit(cmd *cobra.Command) (func(*pb.QueueSpec), error) {
	guarantee, errGuarantee := parseAmounts("--guarantee", o.guarantee)
	limit, errLimit := parseAmounts("--limit", o.limit)
	given := cmd.Flags().Changed
	if given("weight") && o.weight == 0 { // which the API would read as 1
		return nil, usagef("--weight: the least is 1; to give a queue nothing, write --limit pods=0")
	}
	return func(spec *pb.QueueSpec) {
		spec.Weight = cmp.Or(o.weight, spec.Weight)
		if given("parent") {
			spec.Parent = o.parent
		}
		if given("guarantee") {
			spec.Guarantee = guarantee
		}
		if given("limit") {
			spec.Limit = limit
		}
		if given("min-run-time") {
			spec.MinRunTime = durationpb.New(o.minRunTime)
		}
		if given("reclaim") {
			spec.Reclaim = pb.Reclaim(pb.Reclaim_value["RECLAIM_"+strings.ToUpper(strings.ReplaceAll(o.reclaim, "-", "_"))])
		}
	}, cmp.Or(errGuarantee, errLimit)
}

// parseAmounts reads NAME=AMOUNT words.
func parseAmounts(what string, words []string) (map[string]string, error) {
	amounts := map[string]string{}
	for _, word := range words {
		name, amount, _ := strings.Cut(word, "=")
		if name == "" || amount == "" {
			return nil, usagef("%s: %q is not an amount; write NAME=AMOUNT, such as gpu=8 or memory=64Gi", what, word)
		}
		amounts[name] = amount
	}
	if err := short.CheckSizes(what, amounts); err != nil {
		return nil, usagef("%s: %s", what, err.Message)
	}
	return amounts, nil
}

func (a *app) setQueues(ctx context.Context, names []string, edit func(*pb.QueueSpec)) error {
	all, err := a.listQueues(ctx, names)
	if err != nil {
		return err
	}
	present := map[string]*pb.QueueSpec{}
	for _, queue := range all {
		present[queue.GetSpec().GetName()] = queue.GetSpec()
	}
	request := &pb.SetQueuesRequest{}
	var mentions []mention
	for _, name := range names {
		spec := cmp.Or(present[name], &pb.QueueSpec{Name: name})
		edit(spec)
		if _, refusal := wire.QueueFromProto(spec); refusal != nil {
			return usagef("queue %s: %w", name, refusal)
		}
		request.Queues = append(request.Queues, spec)
		mentions = append(mentions, mentionsInQueue("queue "+name, spec)...)
	}
	response, err := a.client.Clusters.SetQueues(ctx, request)
	if err != nil {
		return withoutField(err)
	}
	a.warnOfUnknownResources(ctx, mentions, &files.Bundle{})
	for _, name := range names {
		switch {
		case present[name] == nil:
			a.out.Linef("queue %s created", name)
		case slices.Contains(response.GetChanged(), name):
			a.out.Linef("queue %s changed", name)
		default:
			a.out.Linef("queue %s unchanged", name)
		}
	}
	return nil
}
