package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/proto"

	"github.com/berth-scheduler/berth/clients/cli/internal/view"
	berth "github.com/berth-scheduler/berth/clients/go"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

// outcome is one thing that can be reported of a pod.
type outcome struct {
	value          pb.Outcome
	short, example string
	// suits tells the pods that it can be true of, and needs says which those are.
	suits func(*pb.Placement) bool
	needs string
}

func isPlaced(pod *pb.Placement) bool { return pod.GetState() != pb.PodState_POD_STATE_PENDING }

var outcomes = []outcome{
	{pb.Outcome_OUTCOME_RUNNING, "The pods run on their nodes", "--state assigned", isPlaced, "has a node"},
	{pb.Outcome_OUTCOME_STOPPED, "The pods have stopped, and must run again; for those that need not, see release", "--node n1 --state evicting", isPlaced, "has a node"},
	{pb.Outcome_OUTCOME_REJECTED, "The pods could not be started", "web-1 --cause node-fault --message 'disk is read-only'", isPlaced, "has a node"},
	{
		pb.Outcome_OUTCOME_REFUSED, "The pods will not be stopped as berth asked; they are spared for a minute", "shop/db",
		func(pod *pb.Placement) bool { return pod.GetEviction() != nil }, "is being evicted",
	},
	{
		pb.Outcome_OUTCOME_RESIZED, "The pods have their new sizes", "shop/db",
		func(pod *pb.Placement) bool { return pod.GetResize() != nil }, "is being resized",
	},
}

func (o outcome) word() string { return view.Word(o.value, "OUTCOME_") }

func (a *app) reportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "report",
		Short: "Say what became of pods, as an orchestrator would",
		Long: `Say what became of pods' present assignments, as an orchestrator would. berth believes
it: a pod that is reported stopped gives up its room, so stop it first.`,
		Example: `  # Confirm what apply placed
  berth report running --state assigned

  # Let a drain go on
  berth report stopped --node n1 --state evicting`,
	}
	a.serverFlags(cmd)
	var commands []*cobra.Command
	for _, o := range outcomes {
		commands = append(commands, a.outcomeCommand(o))
	}
	return byKind(cmd, commands...)
}

func (a *app) outcomeCommand(o outcome) *cobra.Command {
	var choice podChoice
	template, cause, message := &pb.PodReport{Outcome: o.value}, "node-busy", ""
	cmd := &cobra.Command{
		Use:     o.word() + " ([NAMESPACE/]POD... | -l SELECTOR | --node NODE | --state STATES)",
		Short:   o.short,
		Example: "  berth report " + o.word() + " " + o.example,
		RunE: func(cmd *cobra.Command, args []string) error {
			if o.value == pb.Outcome_OUTCOME_REJECTED {
				name := "REJECTION_CAUSE_" + strings.ToUpper(strings.ReplaceAll(cause, "-", "_"))
				template.Rejection = &pb.Rejection{Cause: pb.RejectionCause(pb.RejectionCause_value[name]), Message: message}
			}
			return a.report(cmd.Context(), podKind.skip(args), choice, o, template)
		},
	}
	a.podChoiceFlags(cmd, &choice)
	switch o.value {
	case pb.Outcome_OUTCOME_RUNNING:
		cmd.Flags().BoolVar(&template.NotReady, "not-ready", false, "they run, but cannot serve")
	case pb.Outcome_OUTCOME_REJECTED:
		choiceFlag(cmd, &cause, "cause", "", "the `CAUSE`", "node-busy", "node-fault", "pod-fault")
		cmd.Flags().StringVar(&message, "message", "", "what went wrong, as `TEXT` for people")
	default:
	}
	return cmd
}

func (a *app) report(ctx context.Context, names []string, choice podChoice, o outcome, template *pb.PodReport) error {
	pods, missing, err := a.pickPods(ctx, names, choice)
	if err != nil {
		return err
	}
	failures := []error{missing}
	var refs []*pb.PodRef
	var reports []*pb.PodReport
	for _, whole := range pods {
		if pod := whole.GetPlacement(); o.suits(pod) {
			refs, reports = append(refs, view.Ref(pod)), append(reports, reportOn(pod, template))
		} else if len(names) > 0 {
			failures = append(failures, fmt.Errorf("pod %s is %s; only one that %s can be reported %s",
				view.Key(pod), view.Word(pod.GetState(), "POD_STATE_"), o.needs, o.word()))
		}
	}
	if len(reports) == 0 && len(names) == 0 {
		a.notes.Linef("No pod that matches %s, so none was reported.", o.needs)
	}
	results, err := a.client.Report(ctx, reports...)
	if berth.CallError(err) == nil {
		err = a.sayPodsWritten(ctx, refs, results, "reported "+o.word())
	}
	return errors.Join(append(failures, err)...)
}

// reportOn makes the template a report on all that the pod was last asked to do.
func reportOn(pod *pb.Placement, template *pb.PodReport) *pb.PodReport {
	report := proto.CloneOf(template)
	report.Pod, report.AssignmentId = view.Ref(pod), pod.GetAssignmentId()
	switch report.GetOutcome() {
	case pb.Outcome_OUTCOME_REFUSED:
		report.EvictionId = pod.GetEviction().GetId()
	case pb.Outcome_OUTCOME_RESIZED:
		report.ResizeId = pod.GetResize().GetId()
	default:
	}
	return report
}
