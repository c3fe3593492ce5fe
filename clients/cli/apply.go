package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/berth-scheduler/berth/clients/cli/internal/apply"
	"github.com/berth-scheduler/berth/clients/cli/internal/display"
	"github.com/berth-scheduler/berth/clients/cli/internal/view"
)

const shownFailures = 20

func (a *app) applyCommand() *cobra.Command {
	var paths []string
	var format string
	cmd := &cobra.Command{
		Use:   "apply -f FILE...",
		Short: "Send the settings, namespaces, nodes and pods in files to a server",
		Long: `Send the settings, namespaces, nodes and pods in files to a server, and wait until each
pod is placed or known to fit nowhere.

All the files are checked first, so a bad one changes nothing. Applying the same files
again changes nothing either. A pod's spec cannot be changed: release it, and apply it again.`,
		Example: `  # Nodes, and pods to place on them
  berth apply -f nodes.csv -f pods.yaml

  # Every file in a folder
  berth apply -f cluster/

  # A copy of a Kubernetes cluster
  kubectl get nodes,pods -A -o json | berth apply -f -`,
		Args: filesOnly,
		RunE: func(cmd *cobra.Command, _ []string) error { return a.apply(cmd.Context(), paths, format) },
	}
	a.serverFlags(cmd)
	fileFlag(cmd, &paths)
	outputFlag(cmd, &format)
	return cmd
}

func (a *app) apply(ctx context.Context, paths []string, format string) error {
	if err := a.connect(ctx); err != nil {
		return err
	}
	bundle, err := a.readFiles(ctx, paths)
	if err != nil {
		return err
	}
	progress := display.NewProgress(a.stderr, "applying")
	report, err := apply.Run(ctx, a.client, bundle, progress.Set)
	progress.Close()
	if err != nil {
		a.warnf("the files may be partly applied; it is safe to apply them again")
		return err
	}

	for i, failure := range report.Failures {
		if i == shownFailures {
			a.notes.Linef("berth: ... and %s; -o json lists them all", display.Count(len(report.Failures)-i, "more failure"))
			break
		}
		a.notes.Linef("berth: %s", failure)
	}
	if err := a.print(format, report, func() { a.printApplied(report) }); err != nil {
		return err
	}
	if len(report.Failures) > 0 {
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
	}{{"namespaces:", report.Namespaces}, {"nodes:", report.Nodes}, {"pods:", report.Pods}} {
		if words := tallyWords(row.tally); words != "" {
			table.Add(row.title, words)
		}
	}
	a.out.Table(table)
	if report.Placed+report.Lost+len(report.Pending) == 0 {
		return
	}
	if len(report.Pending) > 0 {
		a.out.Blank()
		a.out.Linef("Pending:")
		view.PrintReasons(a.out, report.Pending, shownReasons, shownNames)
		a.out.Blank()
	}
	lost := ""
	if report.Lost > 0 {
		lost = fmt.Sprintf(", %s lost", display.Number(report.Lost))
	}
	a.out.Linef("%s placed, %s waiting%s.", display.Count(report.Placed, "pod"), display.Number(len(report.Pending)), lost)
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
