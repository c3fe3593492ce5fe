package cli

import (
	"context"
	"math"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/berth-scheduler/berth/clients/cli/internal/display"
	"github.com/berth-scheduler/berth/clients/cli/internal/files"
	"github.com/berth-scheduler/berth/clients/cli/internal/simulation"
	"github.com/berth-scheduler/berth/clients/cli/internal/view"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/wire"
)

// How much of a long result is shown, unless --all is given.
const (
	shownPlacements = 30
	shownReasons    = 8
	shownNames      = 3
)

type simulateOptions struct {
	paths           []string
	profile, format string
	all             bool
	replay          replayOptions
}

func (a *app) simulateCommand() *cobra.Command {
	var options simulateOptions
	cmd := &cobra.Command{
		Use:   "simulate -f FILE...",
		Short: "Place the pods in files on the nodes in files, with no server",
		Long: `Place the pods in files on the nodes in files, with the code that the server runs.

Nodes and running pods are loaded first. Then all pending pods are submitted, in
file order, and placed. A pod that is evicted stops at once, and waits for a node
again. Pods that fit nowhere do not change the exit status.

With --replay, pods come at their creation_time and go when they have run, on a
virtual clock. The result is how long they waited, and how well the nodes were used.`,
		Example: `  # Will it fit?
  berth simulate -f nodes.yaml -f pods.yaml

  # A Helm chart on a cluster's nodes, packed tightly
  helm template ./chart | berth simulate -f nodes.json -f - --profile pack

  # Every decision, for a script
  berth simulate -f nodes.csv -f pods.csv -o json

  # Which profile keeps a trace's pods waiting least?
  berth simulate --replay -f nodes.csv -f trace.csv --profile spread,pack --report replay.html`,
		Args: filesOnly,
		RunE: func(cmd *cobra.Command, _ []string) error { return a.simulateOrReplay(cmd, options) },
	}
	fileFlag(cmd, &options.paths)
	profileFlag(cmd, &options.profile, "the `PROFILE` of pods that name none", completeBuiltInProfiles)
	cmd.Flags().Lookup("profile").Value = profileList{&options.profile}
	replayFlags(cmd, &options.replay)
	outputFlag(cmd, &options.format)
	cmd.Flags().BoolVar(&options.all, "all", false, "list every placement, eviction and pending pod in the table")
	return cmd
}

type simulateReport struct {
	Placements []simulatedPlacement `json:"placements"`
	Evictions  []simulatedEviction  `json:"evictions"`
	Pending    []view.Waiting       `json:"pending"`
	Allocation view.Allocations     `json:"allocation"`
	Queues     []view.Queue         `json:"queues,omitempty"`
	Groups     []view.Group         `json:"groups,omitempty"`
	Stats      simulateStats        `json:"stats"`
}

type simulatedPlacement struct {
	Pod     string   `json:"pod"`
	Node    string   `json:"node"`
	Devices []string `json:"devices"`
}

type simulatedEviction struct {
	Pod      string `json:"pod"`
	Node     string `json:"node"`
	Reason   string `json:"reason"`
	Message  string `json:"message"`
	Requeued bool   `json:"requeued"`
}

type simulateStats struct {
	Decided int     `json:"decided"`
	Seconds float64 `json:"seconds"`
	Nodes   int     `json:"nodes"`
	Adopted int     `json:"adopted"`
	Placed  int     `json:"placed"`
	Evicted int     `json:"evicted"`
	Pending int     `json:"pending"`
}

func (a *app) simulate(ctx context.Context, options simulateOptions) error {
	defer padHeap()()
	bundle, err := a.readFiles(ctx, options.paths)
	if err != nil {
		return err
	}
	if len(bundle.Nodes) == 0 {
		a.warnf("the files hold no nodes; add some with another -f")
	}
	a.warnOfUnknownNodes(podsOnUnknownNodes(bundle))
	progress := display.NewProgress(a.stderr, "placing")
	result, err := simulation.Run(ctx, bundle, options.profile, progress.Set)
	progress.Close()
	if err != nil {
		return err
	}

	report := newSimulateReport(result, len(bundle.Nodes))
	return a.print(options.format, report, func() { a.printSimulation(result, report, options.all) })
}

func podsOnUnknownNodes(bundle *files.Bundle) (pods []view.Adopted) {
	known := make(map[string]bool, len(bundle.Nodes))
	for _, node := range bundle.Nodes {
		known[node.Model.Name] = true
	}
	for _, item := range bundle.Pods {
		if pod := item.Model; pod.Node != "" && !known[pod.Node] {
			pods = append(pods, view.Adopted{Pod: pod.Key.String(), Node: pod.Node})
		}
	}
	return pods
}

func newSimulateReport(result *simulation.Result, nodes int) simulateReport {
	report := simulateReport{
		Placements: make([]simulatedPlacement, len(result.Placed)),
		Evictions:  make([]simulatedEviction, len(result.Evicted)),
		Pending:    make([]view.Waiting, len(result.Pending)),
		Allocation: result.Allocation(),
		Queues:     result.Queues(),
		Groups:     result.Groups(),
		Stats: simulateStats{
			Decided: len(result.Placed) + len(result.Pending),
			Seconds: result.Elapsed.Seconds(),
			Nodes:   nodes,
			Adopted: result.Adopted,
			Placed:  len(result.Placed),
			Evicted: len(result.Evicted),
			Pending: len(result.Pending),
		},
	}
	for i, pod := range result.Placed {
		devices := make([]string, len(pod.Grants))
		for j, grant := range pod.Grants {
			devices[j] = grant.ID
		}
		report.Placements[i] = simulatedPlacement{pod.String(), pod.Node, devices}
	}
	for i, evicted := range result.Evicted {
		pod, why := evicted.Pod, view.NewEviction(wire.PlacementToProto(evicted.Pod).GetEviction())
		report.Evictions[i] = simulatedEviction{pod.String(), pod.Node, why.Reason, why.Message, evicted.Requeued}
	}
	for i, waiting := range result.Pending {
		report.Pending[i] = view.Waiting{Pod: waiting.Pod.String(), Reason: waiting.Reason}
	}
	return report
}

// printSimulation ends with the summary, since the end is what stays on the screen.
func (a *app) printSimulation(result *simulation.Result, report simulateReport, all bool) {
	placements, reasons, names := shownPlacements, shownReasons, shownNames
	if all {
		placements, reasons, names = math.MaxInt, math.MaxInt, math.MaxInt
	}
	a.printFirstRows(placementTable(result.Placed[:min(placements, len(result.Placed))]), len(result.Placed))
	a.printFirstRows(evictionTable(report.Evictions[:min(placements, len(report.Evictions))]), len(report.Evictions))
	if len(report.Pending) > 0 {
		a.out.Linef("Pending:")
		view.PrintReasons(a.out, report.Pending, reasons, names)
		a.out.Blank()
	}
	a.printFirstRows(view.GroupTable(report.Groups[:min(placements, len(report.Groups))]), len(report.Groups))
	queues := view.QueueTable(report.Queues, false)
	a.printFirstRows(queues[:1+min(placements, len(report.Queues))], len(report.Queues))
	if len(report.Allocation) > 0 {
		a.out.Table(report.Allocation.Table())
		a.out.Blank()
	}

	stats, rest := report.Stats, ""
	if stats.Pending > 0 {
		rest += "; " + display.Number(stats.Pending) + " pending"
	}
	if stats.Evicted > 0 {
		rest += "; " + display.Number(stats.Evicted) + " evicted"
	}
	if stats.Adopted > 0 {
		rest += "; " + display.Number(stats.Adopted) + " running already"
	}
	a.out.Linef("Placed %s of %s on %s in %s%s.", display.Number(stats.Placed), display.Count(stats.Decided, "pod"),
		display.Count(stats.Nodes, "node"), display.Duration(result.Elapsed), rest)
}

// printFirstRows writes a table that has the first of so many rows, if there are any.
func (a *app) printFirstRows(table display.Table, rows int) {
	if rows == 0 {
		return
	}
	a.out.Table(table)
	if rest := rows - (len(table) - 1); rest > 0 {
		a.out.Linef("... and %s more; --all lists them", display.Number(rest))
	}
	a.out.Blank()
}

func evictionTable(evictions []simulatedEviction) display.Table {
	table := display.Table{{"EVICTED", "FROM", "THEN", "REASON"}}
	for _, e := range evictions {
		then := "released"
		if e.Requeued {
			then = "requeued"
		}
		table.Add(e.Pod, e.Node, then, e.Message)
	}
	return table
}

func placementTable(pods []*model.Pod) display.Table {
	table := display.Table{{"POD", "NODE", "DEVICES"}}
	for _, pod := range pods {
		grants := make([]string, len(pod.Grants))
		for i, grant := range pod.Grants {
			grants[i] = view.Grant(grant.ID, grant.Share)
		}
		table.Add(pod.String(), pod.Node, display.Cell(strings.Join(grants, ",")))
	}
	if !slices.ContainsFunc(pods, func(pod *model.Pod) bool { return len(pod.Grants) > 0 }) {
		for i := range table {
			table[i] = table[i][:2]
		}
	}
	return table
}
