package cli

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/proto"

	"github.com/berth-scheduler/berth/clients/cli/internal/view"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/wire"
)

func (a *app) setPodCommand() *cobra.Command {
	var choice podChoice
	var priority int32
	var doNotEvict bool
	change := &pb.PodUpdate{}
	cmd := &cobra.Command{
		Use:     "pod ([NAMESPACE/]POD... | -l SELECTOR | --owner OWNER)",
		Aliases: podKind.aliases("pod"),
		Short:   "Change pods' priority, gates, requests or do-not-evict mark",
		Long: `Change pods' priority, gates, requests or do-not-evict mark.

A placed pod is resized where it is, if its node has the room. It holds the larger of
its sizes until it is reported resized.`,
		Example: `  berth set pod train --priority 100
  berth set pods --owner nightly --remove-gate approval
  berth set pod shop/db --requests cpu=4,memory=16Gi --do-not-evict`,
		RunE: func(cmd *cobra.Command, args []string) error {
			change.Priority, change.DoNotEvict = ifGiven(cmd, "priority", priority), ifGiven(cmd, "do-not-evict", doNotEvict)
			return a.setPods(cmd.Context(), args, choice, change)
		},
	}
	a.podChoiceFlags(cmd, &choice)
	cmd.Flags().Int32Var(&priority, "priority", 0, "the `PRIORITY`: higher ones are placed first, and may preempt lower ones")
	cmd.Flags().StringSliceVar(&change.AddGates, "add-gate", nil, "`GATES` that keep a pending pod from being placed")
	cmd.Flags().StringSliceVar(&change.RemoveGates, "remove-gate", nil, "`GATES` to remove")
	cmd.Flags().StringToStringVar(&change.SetRequests, "requests", nil, "the requests to change, as `RESOURCE=QUANTITY`,...")
	cmd.Flags().BoolVar(&doNotEvict, "do-not-evict", false, "berth never chooses to evict it; =false clears the mark")
	return cmd
}

// podUpdateFlags turns the fields in a refusal into the flags that set them.
var podUpdateFlags = strings.NewReplacer("set_requests", "--requests", "add_gates", "--add-gate", "remove_gates", "--remove-gate")

func (a *app) setPods(ctx context.Context, args []string, choice podChoice, change *pb.PodUpdate) error {
	if proto.Size(change) == 0 {
		return usagef("give what to change as flags, such as --priority 100 or --do-not-evict=false")
	}
	probe := proto.CloneOf(change)
	probe.Pod = &pb.PodRef{Name: "any"}
	if _, refusal := wire.PodUpdateFromProto(probe); refusal != nil {
		return usagef("%s: %s", podUpdateFlags.Replace(refusal.Field), refusal.Message)
	}
	pods, missing, err := a.pickPods(ctx, args, choice)
	if err != nil {
		return err
	}
	if len(pods) == 0 && missing == nil {
		a.notes.Linef("No pods match, so none was changed.")
	}
	refs := make([]*pb.PodRef, len(pods))
	for i, pod := range pods {
		refs[i] = view.Ref(pod.GetPlacement())
	}
	return errors.Join(missing, a.updatePods(ctx, refs, change, "changed"))
}

// updatePods makes one change, which names no pod, to each of the pods.
func (a *app) updatePods(ctx context.Context, refs []*pb.PodRef, change *pb.PodUpdate, done string) error {
	updates := make([]*pb.PodUpdate, len(refs))
	for i, ref := range refs {
		updates[i] = proto.CloneOf(change)
		updates[i].Pod = ref
	}
	var results []*pb.PodResult
	for batch := range wire.Batches(updates) {
		response, err := a.client.Pods.UpdatePods(ctx, &pb.UpdatePodsRequest{Updates: batch})
		if err != nil {
			return err
		}
		results = append(results, response.GetResults()...)
	}
	return a.sayPodsWritten(ctx, refs, results, done)
}
