package cli

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"strings"

	"github.com/spf13/cobra"

	"github.com/berth-scheduler/berth/clients/cli/internal/display"
	"github.com/berth-scheduler/berth/clients/cli/internal/files"
	"github.com/berth-scheduler/berth/clients/cli/internal/view"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/plan"
)

type whatIfOptions struct {
	paths, additions, nodes, zones, pods []string
	selector, namespace, profile, format string
	all                                  bool
}

func (a *app) whatIfCommand() *cobra.Command {
	var options whatIfOptions
	cmd := &cobra.Command{
		Use:   "what-if",
		Short: "Show what would happen if nodes or pods came or went",
		Long: `Make some changes to a copy of the cluster, and show what is then placed, evicted and
left waiting. Nothing is changed or reserved. The pods of lost nodes wait for others,
and a pod that is evicted stops at once. Pods that are left waiting do not change the
exit status.

With -f there is no server: the cluster is the files', once their pods are placed.`,
		Example: `  # Would we survive the loss of a zone?
  berth what-if --lose-zone eu-west-1a

  # Would this release fit, and whom would it evict?
  berth what-if --add release.yaml

  # Could new machines take over from the old ones?
  berth what-if --lose-matching generation=3 --add new-nodes.csv --profile pack`,
		Args: noArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if cmd.Flags().Changed("lose-matching") && strings.TrimSpace(options.selector) == "" {
				return usagef("--lose-matching is empty; give it a value, or leave it out")
			}
			return a.whatIf(cmd.Context(), options)
		},
	}
	a.serverFlags(cmd)
	a.namespaceFlag(cmd, &options.namespace, "the `NAMESPACE` of pods that are named without one")
	fileFlag(cmd, &options.paths)
	outputFlag(cmd, &options.format)
	profileFlag(cmd, &options.profile, "place pods that name none by this `PROFILE`", completeBuiltInProfiles)
	flags := cmd.Flags()
	flags.StringArrayVar(&options.additions, "add", nil, "add the nodes, pods and profiles in this `FILE`; may be repeated")
	completeFlag(cmd, "add", cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault))
	flags.StringSliceVar(&options.nodes, "lose-node", nil, "lose these `NODES`")
	completeFlag(cmd, "lose-node", a.complete(a.nodeNames))
	flags.StringSliceVar(&options.zones, "lose-zone", nil, "lose all the nodes in these `ZONES`")
	flags.StringVar(&options.selector, "lose-matching", "", "lose all the nodes whose labels match the `SELECTOR`, such as rack=r7")
	flags.StringSliceVar(&options.pods, "release", nil, "release these `PODS`")
	completeFlag(cmd, "release", a.complete(a.podNames))
	flags.BoolVar(&options.all, "all", false, "list every placement, eviction and pending pod in the table")
	return cmd
}

func (a *app) whatIf(ctx context.Context, options whatIfOptions) error {
	request, err := options.request()
	if err != nil {
		return err
	}
	p, err := a.openPlanner(ctx, options.paths)
	if err != nil {
		return err
	}
	if len(options.additions) > 0 {
		bundle, err := a.readBundle(ctx, options.additions)
		if err != nil {
			return err
		}
		request.AddNodes, request.AddPods, request.SetProfiles = messagesOf(bundle.Nodes), messagesOf(bundle.Pods), messagesOf(bundle.Profiles)
		if bundle.Settings != nil || len(bundle.Namespaces)+len(bundle.Queues)+len(bundle.Budgets) > 0 {
			a.warnf("--add takes only nodes, pods and profiles; the rest of what the files hold is left out")
		}
	}
	answer, err := askPlanner(ctx, p, request, pb.PlanServiceClient.Simulate, plan.Simulate)
	if err != nil {
		return err
	}
	report := newWhatIfReport(answer)
	if n := report.Counts; (options.all || options.format != formatTable) &&
		len(report.Placements)+len(report.Evictions)+len(report.Pending) < int(n.Placed+n.Evicted+n.Pending) {
		a.warnf("the lists are cut short to fit one reply; the counts are whole")
	}
	return a.print(options.format, report, func() { a.printWhatIf(report, options.all) })
}

// request returns all of the request but what comes from --add.
func (o whatIfOptions) request() (*pb.SimulateRequest, error) {
	if len(o.additions)+len(o.nodes)+len(o.zones)+len(o.pods) == 0 && o.selector+o.profile == "" {
		return nil, usagef("say what changes: --add, --release, --lose-node, --lose-zone, --lose-matching or --profile")
	}
	pods, badPod := parsePods(o.pods, o.namespace)
	selector, badSelector := parseSelector(o.selector)
	request := &pb.SimulateRequest{RemovePods: pods, RemoveNodes: o.nodes, RemoveZones: o.zones, RemoveNodesMatching: selector, Profile: o.profile}
	if o.all || o.format != formatTable {
		request.MaxListed = math.MaxInt32
	}
	return request, cmp.Or(badPod, badSelector, checkNames("--lose-node", o.nodes...), checkNames("--lose-zone", o.zones...))
}

func messagesOf[P, M any](items []files.Item[P, M]) []*P {
	messages := make([]*P, len(items))
	for i, item := range items {
		messages[i] = item.Proto
	}
	return messages
}

type whatIfReport struct {
	Placements []whatIfPlacement   `json:"placements"`
	Evictions  []simulatedEviction `json:"evictions"`
	Pending    []whatIfWait        `json:"pending"`
	Counts     whatIfCounts        `json:"counts"`
}

type whatIfPlacement struct {
	simulatedPlacement
	From string `json:"from,omitempty"`
}

type whatIfWait struct {
	view.Waiting
	Cause        string `json:"cause"`
	From         string `json:"from,omitempty"`
	WaitedBefore bool   `json:"waitedBefore"`
}

type whatIfCounts struct {
	Nodes        int32 `json:"nodes"`
	LostNodes    int32 `json:"lostNodes"`
	Displaced    int32 `json:"displaced"`
	Ended        int32 `json:"ended"`
	Placed       int32 `json:"placed"`
	Evicted      int32 `json:"evicted"`
	Pending      int32 `json:"pending"`
	StillPending int32 `json:"stillPending"`
}

func newWhatIfReport(answer *pb.SimulateResponse) whatIfReport {
	n := answer.GetCounts()
	report := whatIfReport{[]whatIfPlacement{}, []simulatedEviction{}, []whatIfWait{}, whatIfCounts{
		n.GetNodes(), n.GetRemovedNodes(), n.GetDisplaced(), n.GetEnded(), n.GetPlaced(), n.GetEvicted(), n.GetWaiting(), n.GetStillWaiting(),
	}}
	for _, p := range answer.GetPlacements() {
		devices := []string{}
		for _, grant := range p.GetDevices() {
			devices = append(devices, grant.GetId())
		}
		report.Placements = append(report.Placements, whatIfPlacement{simulatedPlacement{view.Key(p.GetPod()).String(), p.GetNode(), devices}, p.GetFormerNode()})
	}
	for _, e := range answer.GetEvictions() {
		why := view.NewEviction(&pb.Eviction{Reason: e.GetReason(), Message: e.GetMessage()})
		report.Evictions = append(report.Evictions, simulatedEviction{view.Key(e.GetPod()).String(), e.GetNode(), why.Reason, why.Message, e.GetRequeued()})
	}
	for _, w := range answer.GetWaiting() {
		waiting := view.Waiting{Pod: view.Key(w.GetPod()).String(), Reason: w.GetReason()}
		report.Pending = append(report.Pending, whatIfWait{waiting, view.Word(w.GetCause(), "PENDING_CAUSE_"), w.GetFormerNode(), w.GetWaitedBefore()})
	}
	return report
}

func (a *app) printWhatIf(report whatIfReport, all bool) {
	rows, reasons, names := shownPlacements, shownReasons, shownNames
	if all {
		rows, reasons, names = math.MaxInt, math.MaxInt, math.MaxInt
	}
	n, placements := report.Counts, display.Table{{"POD", "FROM", "TO"}}
	for _, p := range report.Placements[:min(rows, len(report.Placements))] {
		placements.Add(p.Pod, display.Cell(p.From), p.Node)
	}
	a.printFirstRows(placements, int(n.Placed))
	a.printFirstRows(evictionTable(report.Evictions[:min(rows, len(report.Evictions))]), int(n.Evicted))

	var newly []view.Waiting
	for _, w := range report.Pending {
		if all || !w.WaitedBefore {
			newly = append(newly, w.Waiting)
		}
	}
	if len(newly) > 0 {
		a.out.Linef("Pending:")
		view.PrintReasons(a.out, newly, reasons, names)
		if rest := int(n.Pending-n.StillPending) - len(newly); rest > 0 {
			a.out.Linef("  ... and %s", display.Count(rest, "more pod"))
		}
		a.out.Blank()
	}

	if n.LostNodes > 0 {
		ended := ""
		if n.Ended > 0 {
			ended = fmt.Sprintf(", and end %s with the nodes", display.Number(n.Ended))
		}
		a.out.Linef("Losing %s would displace %s%s.", display.Count(n.LostNodes, "node"), display.Count(n.Displaced, "pod"), ended)
	}
	still := ""
	if n.StillPending > 0 {
		still = fmt.Sprintf(", besides %s waiting already", display.Number(n.StillPending))
	}
	a.out.Linef("On %s, %s would be placed, %s evicted and %s left pending%s.", display.Count(n.Nodes, "node"),
		display.Count(n.Placed, "pod"), display.Number(n.Evicted), display.Number(n.Pending-n.StillPending), still)
}
