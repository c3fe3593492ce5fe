package cli

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

// podChoice is the flags of a command that works on pods which are either named or filtered.
type podChoice struct {
	podFilter
	states []string
	all    bool
}

func (a *app) podChoiceFlags(cmd *cobra.Command, choice *podChoice) {
	a.podFilterFlags(cmd, &choice.podFilter)
	stateFlag(cmd, &choice.states)
	cmd.Flags().BoolVar(&choice.all, "all", false, "every pod")
	cmd.ValidArgsFunction, cmd.PreRunE = a.complete(a.podNames), refuseEmptyFilters
}

// pickPods connects, and returns the pods with the names or matching the flags. Missing names do not
// stop the others from being worked on.
func (a *app) pickPods(ctx context.Context, args []string, choice podChoice) (pods []*pb.Pod, missing, err error) {
	refs, errRefs := parsePods(args, choice.namespace)
	filter, errFilter := choice.parse()
	states, errStates := parseStates(choice.states)
	if err := cmp.Or(errRefs, errFilter, errStates); err != nil {
		return nil, nil, err
	}
	if !exactlyOne(len(refs) > 0, choice.all || choice.narrows() || len(states) > 0) {
		return nil, nil, usagef("say which pods in one way: by name, or with -l, --node, --owner, --group, --queue, --state or --all")
	}
	if err := a.connect(ctx); err != nil {
		return nil, nil, err
	}
	if len(refs) > 0 {
		pods, missing = fetchEach(refs, func(ref *pb.PodRef) (*pb.Pod, error) { return a.getPod(ctx, ref) })
		return pods, missing, nil
	}
	pods, err = collect(a.client.ListPods(ctx, filter, states...))
	return pods, nil, err
}
