package cli

import (
	"context"
	"math"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/berth-scheduler/berth/clients/cli/internal/display"
	"github.com/berth-scheduler/berth/clients/cli/internal/simulation"
	"github.com/berth-scheduler/berth/clients/cli/internal/view"
	"github.com/berth-scheduler/berth/core/model"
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
}

func (a *app) simulateCommand() *cobra.Command {
	var options simulateOptions
	cmd := &cobra.Command{
		Use:   "simulate -f FILE...",
		Short: "Place the pods in files on the nodes in files, with no server",
		Long: `Place the pods in files on the nodes in files, with the code that the server runs.

Nodes and running pods are loaded first. Then all pending pods are submitted, in
file order, and placed. Pods that fit nowhere do not change the exit status.`,
		Example: `  # Will it fit?
  berth simulate -f nodes.yaml -f pods.yaml

  # A Helm chart on a cluster's nodes, packed tightly
  helm template ./chart | berth simulate -f nodes.json -f - --profile pack

  # Every decision, for a script
  berth simulate -f nodes.csv -f pods.csv -o json`,
		Args: filesOnly,
		RunE: func(cmd *cobra.Command, _ []string) error { return a.simulate(cmd.Context(), options) },
	}
	fileFlag(cmd, &options.paths)
	choiceFlag(cmd, &options.profile, "profile", "", "the `PROFILE` of pods that name none", profiles...)
	outputFlag(cmd, &options.format)
	cmd.Flags().BoolVar(&options.all, "all", false, "list every placement and pending pod in the table")
	return cmd
}

type simulateReport struct {
	Placements []simulatedPlacement `json:"placements"`
	Pending    []view.Waiting       `json:"pending"`
	Allocation view.Allocations     `json:"allocation"`
	Stats      simulateStats        `json:"stats"`
}

type simulatedPlacement struct {
	Pod     string   `json:"pod"`
	Node    string   `json:"node"`
	Devices []string `json:"devices"`
}

type simulateStats struct {
	Decided int     `json:"decided"`
	Seconds float64 `json:"seconds"`
	Nodes   int     `json:"nodes"`
	Adopted int     `json:"adopted"`
	Placed  int     `json:"placed"`
	Pending int     `json:"pending"`
}

func (a *app) simulate(ctx context.Context, options simulateOptions) error {
	bundle, err := a.readFiles(ctx, options.paths)
	if err != nil {
		return err
	}
	if len(bundle.Nodes) == 0 {
		a.warnf("the files hold no nodes; add some with another -f")
	}
	progress := display.NewProgress(a.stderr, "placing")
	result, err := simulation.Run(ctx, bundle, options.profile, progress.Set)
	progress.Close()
	if err != nil {
		return err
	}

	decided := len(result.Placed) + len(result.Pending)
	report := simulateReport{
		Placements: make([]simulatedPlacement, len(result.Placed)),
		Pending:    make([]view.Waiting, len(result.Pending)),
		Allocation: result.Allocation(),
		Stats: simulateStats{
			Decided: decided,
			Seconds: result.Elapsed.Seconds(),
			Nodes:   len(bundle.Nodes),
			Adopted: len(bundle.Pods) - decided,
			Placed:  len(result.Placed),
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
	for i, waiting := range result.Pending {
		report.Pending[i] = view.Waiting{Pod: waiting.Pod.String(), Reason: waiting.Reason}
	}
	return a.print(options.format, report, func() { a.printSimulation(result, report, options.all) })
}

// printSimulation ends with the summary, since the end is what stays on the screen.
func (a *app) printSimulation(result *simulation.Result, report simulateReport, all bool) {
	placements, reasons, names := shownPlacements, shownReasons, shownNames
	if all {
		placements, reasons, names = math.MaxInt, math.MaxInt, math.MaxInt
	}
	if len(result.Placed) > 0 {
		a.out.Table(placementTable(result.Placed[:min(placements, len(result.Placed))]))
		if rest := len(result.Placed) - placements; rest > 0 {
			a.out.Linef("... and %s more; --all lists them", display.Number(rest))
		}
		a.out.Blank()
	}
	if len(report.Pending) > 0 {
		a.out.Linef("Pending:")
		view.PrintReasons(a.out, report.Pending, reasons, names)
		a.out.Blank()
	}
	if len(report.Allocation) > 0 {
		a.out.Table(report.Allocation.Table())
		a.out.Blank()
	}

	stats, rest := report.Stats, ""
	if stats.Pending > 0 {
		rest += "; " + display.Number(stats.Pending) + " pending"
	}
	if stats.Adopted > 0 {
		rest += "; " + display.Number(stats.Adopted) + " running already"
	}
	a.out.Linef("Placed %s of %s on %s in %s%s.", display.Number(stats.Placed), display.Count(stats.Decided, "pod"),
		display.Count(stats.Nodes, "node"), display.Duration(result.Elapsed), rest)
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
