package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/berth-scheduler/berth/clients/cli/internal/apply"
	"github.com/berth-scheduler/berth/clients/cli/internal/display"
	"github.com/berth-scheduler/berth/clients/cli/internal/view"
)

const (
	shownFailures = 20
	partlyApplied = "the files may be partly applied; it is safe to apply them again"
)

type applyOptions struct {
	resyncOptions
	prune, dryRun bool
}

func (a *app) applyCommand() *cobra.Command {
	var options applyOptions
	cmd := &cobra.Command{
		Use:   "apply -f FILE...",
		Short: "Send the nodes, pods, queues, budgets and settings in files to a server",
		Long: `Send the settings, queues, profiles, namespaces, budgets, nodes and pods in files to a
server, and wait until each pod is placed or known to have to wait.

All the files are checked first, so a bad one changes nothing. Applying the same files
again changes nothing either. A placed pod's spec cannot be changed: release it, and
apply it again.

With --prune the files are all that the source should have. Its other nodes and pods
are removed, except pods that may be starting, and those that differ are updated.`,
		Example: `  # Nodes, and pods to place on them
  berth apply -f nodes.csv -f pods.yaml

  # Every file in a folder, removing what was applied before and is no longer there
  berth apply -f cluster/ --prune

  # A copy of a Kubernetes cluster
  kubectl get nodes,pods -A -o json | berth apply -f -`,
		Args: filesOnly,
		RunE: func(cmd *cobra.Command, _ []string) error {
			switch {
			case options.prune:
				return a.prune(cmd.Context(), options)
			case options.force || options.dryRun:
				return usagef("--force and --dry-run need --prune; 'berth diff' shows how the files and the server differ")
			}
			return a.apply(cmd.Context(), options.resyncOptions)
		},
	}
	a.resyncFlags(cmd, &options.resyncOptions)
	cmd.Flags().BoolVar(&options.prune, "prune", false, "also remove the source's nodes and pods that the files do not have")
	cmd.Flags().BoolVar(&options.force, "force", false, "with --prune, remove them however many they are")
	cmd.Flags().BoolVar(&options.dryRun, "dry-run", false, "with --prune, change nothing, and show what would be done")
	return cmd
}

func (a *app) apply(ctx context.Context, options resyncOptions) error {
	if err := a.connectAs(ctx, options.source); err != nil {
		return err
	}
	bundle, err := a.readToApply(ctx, options.paths)
	if err != nil {
		return err
	}
	progress := display.NewProgress(a.stderr, "applying")
	report, err := apply.Run(ctx, a.client, bundle, options.source, progress.Set)
	progress.Close()
	if err != nil {
		a.warnf(partlyApplied)
		return err
	}
	a.warnOfUnknownNodes(report.OnUnknownNodes)
	failed := a.printFailures(report.Failures)
	return cmp.Or(a.print(options.format, report, func() { a.printApplied(report) }), failed)
}

func (a *app) warnOfUnknownNodes(pods []view.Adopted) {
	for _, pod := range pods[:min(len(pods), shownNames)] {
		a.warnf("pod %s runs on the node %q, which is unknown, so it holds no room", pod.Pod, pod.Node)
	}
	if rest := len(pods) - shownNames; rest > 0 {
		a.warnf("... and %s on unknown nodes", display.Count(rest, "more pod"))
	}
}

// printFailures returns errReported if there are any.
func (a *app) printFailures(failures []apply.Failure) error {
	for _, failure := range failures[:min(len(failures), shownFailures)] {
		a.notes.Linef("berth: %s", failure)
	}
	if rest := len(failures) - shownFailures; rest > 0 {
		a.notes.Linef("berth: ... and %s; -o json lists them all", display.Count(rest, "more failure"))
	}
	if len(failures) > 0 {
		return errReported
	}
	return nil
}

func (a *app) printApplied(report *apply.Report) {
	var table display.Table
	if report.Settings != "" {
		table.Add("settings:", report.Settings)
	}
	for _, row := range []struct {
		title string
		tally apply.Tally
	}{
		{"queues:", report.Queues}, {"profiles:", report.Profiles}, {"namespaces:", report.Namespaces}, {"budgets:", report.Budgets},
		{"nodes:", report.Nodes}, {"pods:", report.Pods},
	} {
		if words := tallyWords(row.tally); words != "" {
			table.Add(row.title, words)
		}
	}
	a.out.Table(table)
	a.printOutcome(report.Outcome)
}

func (a *app) printOutcome(report apply.Outcome) {
	if report.Placed+report.Lost+len(report.Pending)+len(report.OnUnknownNodes) == 0 {
		return
	}
	if len(report.Pending) > 0 {
		a.out.Blank()
		a.out.Linef("Pending:")
		view.PrintReasons(a.out, report.Pending, shownReasons, shownNames)
		a.out.Blank()
	}
	rest := ""
	if report.Lost > 0 {
		rest = fmt.Sprintf(", %s lost", display.Number(report.Lost))
	}
	if n := len(report.OnUnknownNodes); n > 0 {
		rest += fmt.Sprintf(", %s on an unknown node", display.Number(n))
	}
	a.out.Linef("%s placed, %s waiting%s.", display.Count(report.Placed, "pod"), display.Number(len(report.Pending)), rest)
	if report.Lost > 0 {
		a.notes.Linef("A lost pod may still be running, so it is not placed again. Once it has stopped, release it and apply it again.")
	}
}

func tallyWords(tally apply.Tally) string {
	var parts []string
	add := func(n int, word string) {
		if n > 0 {
			parts = append(parts, display.Number(n)+" "+word)
		}
	}
	add(tally.Created, "created")
	add(tally.Changed, "changed")
	add(tally.Unchanged, "unchanged")
	add(tally.Failed, "failed")
	return strings.Join(parts, ", ")
}
