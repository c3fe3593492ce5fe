package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/berth-scheduler/berth/clients/cli/internal/view"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/plan"
)

type rebalanceOptions struct {
	paths                                          []string
	selector, namespace, roomFor, specPath, format string
	consolidate, spread, apply                     bool
	most                                           int32
	timeout                                        time.Duration
}

func (a *app) rebalanceCommand() *cobra.Command {
	var options rebalanceOptions
	cmd := &cobra.Command{
		Use:   "rebalance [NODE...]",
		Short: "Find a few moves that empty nodes, restore spread or make room for a pod",
		Long: `Plan moves on a copy of the cluster, within disruption budgets, and say what cannot be done.
The goal is to empty the nodes that are named or selected, unless a flag gives another.

--apply carries the plan out, a wave at a time. It cordons the nodes to be emptied, has each
pod evicted while its room on the destination is held, and waits until it runs there. It stops
nothing itself: without an orchestrator, use 'berth report'.`,
		Example: `  # Empty two nodes, or as many of a pool as can be
  berth rebalance n1 n2
  berth rebalance --consolidate -l pool=spot

  # Even out pods whose spread constraints have drifted
  berth rebalance --spread -n shop --apply

  # Make room for a pod that waits, or for one in a file
  berth rebalance --room-for ml/train --apply
  berth rebalance --spec train.yaml -f cluster.yaml`,
		ValidArgsFunction: a.complete(a.nodeNames),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.rebalance(cmd.Context(), nodeKind.skip(args), options)
		},
	}
	a.serverFlags(cmd)
	selectorFlag(cmd, &options.selector)
	a.namespaceFlag(cmd, &options.namespace, "the `NAMESPACE` whose pods --spread may move (default all), or that of --room-for")
	fileFlag(cmd, &options.paths)
	outputFlag(cmd, &options.format)
	flags := cmd.Flags()
	flags.BoolVar(&options.consolidate, "consolidate", false, "empty as many of the nodes as can be, or of all nodes, by packing the others")
	flags.BoolVar(&options.spread, "spread", false, "restore spread constraints; -l then picks the pods that may move")
	flags.StringVar(&options.roomFor, "room-for", "", "make room for this `POD`, which waits in the cluster or is in the --spec file")
	completeFlag(cmd, "room-for", a.complete(a.podNames))
	flags.StringVar(&options.specPath, "spec", "", "make room for the pod in this `FILE`; none can be held for it until it is submitted")
	completeFlag(cmd, "spec", cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault))
	flags.Int32Var(&options.most, "max-moves", 100, "the greatest `NUMBER` of moves, up to 1,000")
	flags.BoolVar(&options.apply, "apply", false, "carry the plan out")
	flags.DurationVar(&options.timeout, "timeout", 0, "how long --apply may take before failing (default for ever)")
	return cmd
}

func (a *app) rebalance(ctx context.Context, nodes []string, options rebalanceOptions) error {
	request, err := options.request(nodes)
	if err != nil {
		return err
	}
	p, err := a.openPlanner(ctx, options.paths)
	if err != nil {
		return err
	}
	if room := request.GetMakeRoom(); options.specPath != "" {
		bundle, err := a.readBundle(ctx, []string{options.specPath})
		if err != nil {
			return err
		}
		specs, err := specsToCount(bundle.Pods, room.GetPod())
		if err != nil {
			return fmt.Errorf("%s: %w", options.specPath, err)
		}
		room.Subject = &pb.MakeRoomGoal_Spec{Spec: specs[0]}
	}
	answer, err := askPlanner(ctx, p, request, pb.PlanServiceClient.PlanRebalance, plan.PlanRebalance)
	if err != nil {
		return err
	}
	shown := view.NewRebalance(answer)
	if err := a.print(options.format, shown, func() { shown.Print(a.out) }); err != nil || !options.apply {
		return err
	}
	if err := a.applyMoves(ctx, answer, options.timeout); err != nil || answer.GetShortfallCount() == 0 || options.consolidate {
		return err
	}
	return fmt.Errorf("the plan falls short of the goal: %s", answer.GetShortfalls()[0].GetReason())
}

// request returns all of the request but what comes from --spec.
func (o rebalanceOptions) request(nodes []string) (*pb.PlanRebalanceRequest, error) {
	selector, err := parseSelector(o.selector)
	request := &pb.PlanRebalanceRequest{MaxMoves: o.most}
	empties, clears := len(nodes) > 0 || o.consolidate || selector != nil && !o.spread, o.roomFor+o.specPath != ""
	switch {
	case err != nil:
		return nil, err
	case o.most < 1 || o.most > 1000:
		return nil, usagef("--max-moves is %d; give from 1 to 1000", o.most)
	case o.apply && len(o.paths) > 0:
		return nil, usagef("--apply needs a server, and with -f there is none")
	case o.timeout < 0 || o.timeout > 0 && !o.apply:
		return nil, usagef("--timeout limits --apply; give both, and a time above zero")
	case empties && o.namespace != "":
		return nil, usagef("a node is emptied of every namespace's pods; leave out --namespace")
	case empties && !o.spread && !clears:
		request.Goal = &pb.PlanRebalanceRequest_EmptyNodes{EmptyNodes: &pb.EmptyNodesGoal{Nodes: nodes, Selector: selector, Consolidate: o.consolidate}}
	case o.spread && !empties && !clears:
		request.Goal = &pb.PlanRebalanceRequest_RestoreSpread{RestoreSpread: &pb.RestoreSpreadGoal{Namespace: o.namespace, Selector: selector}}
	case clears && !empties && !o.spread:
		room := &pb.MakeRoomGoal{}
		if request.Goal = (&pb.PlanRebalanceRequest_MakeRoom{MakeRoom: room}); o.roomFor != "" {
			waiting := &pb.MakeRoomGoal_Pod{}
			waiting.Pod, err = parsePod(o.roomFor, o.namespace)
			room.Subject = waiting
		}
	default:
		return nil, usagef("give one goal: nodes to empty (by name, -l or --consolidate), --spread, or a pod with --room-for or --spec")
	}
	return request, err
}
