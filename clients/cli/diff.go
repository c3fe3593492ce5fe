package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/berth-scheduler/berth/clients/cli/internal/apply"
	"github.com/berth-scheduler/berth/clients/cli/internal/display"
)

const defaultSource = "apply"

// resyncOptions is the flags that diff and apply share.
type resyncOptions struct {
	paths          []string
	source, format string
	force          bool
}

func (a *app) resyncFlags(cmd *cobra.Command, options *resyncOptions) {
	a.serverFlags(cmd)
	fileFlag(cmd, &options.paths)
	outputFlag(cmd, &options.format)
	cmd.Flags().StringVar(&options.source, "source", defaultSource, "the `SOURCE` that the files' nodes and pods belong to")
}

func (a *app) diffCommand() *cobra.Command {
	var options resyncOptions
	cmd := &cobra.Command{
		Use:   "diff -f FILE...",
		Short: "Show how a server differs from files",
		Long: `Show how a server differs from files, and what 'berth apply --prune' would do about it.
Nothing is changed. Only the source's own nodes and pods can be redundant.

The exit status is as diff's: 0 if nothing differs, 1 if something does, 2 for trouble.`,
		Example:     "  berth diff -f cluster/\n  berth diff -f jobs.yaml --source jobs -o json",
		Args:        filesOnly,
		Annotations: map[string]string{failsAsDiff: ""},
		RunE: func(cmd *cobra.Command, _ []string) error {
			resync, err := a.prepareResync(cmd.Context(), options)
			if err != nil {
				return err
			}
			drift, err := a.diff(cmd.Context(), resync, options.format)
			if err == nil && drift.Total() > 0 {
				return errDiffers
			}
			return err
		},
	}
	a.resyncFlags(cmd, &options)
	return cmd
}

func (a *app) connectAs(ctx context.Context, source string) error {
	if err := checkNames("--source", source); err != nil {
		return err
	}
	return a.connect(ctx)
}

func (a *app) prepareResync(ctx context.Context, options resyncOptions) (apply.Resync, error) {
	if err := a.connectAs(ctx, options.source); err != nil {
		return apply.Resync{}, err
	}
	bundle, err := a.readToApply(ctx, options.paths)
	return apply.Resync{Client: a.client, Bundle: bundle, Source: options.source, Force: options.force}, err
}

func (a *app) diff(ctx context.Context, resync apply.Resync, format string) (*apply.Drift, error) {
	drift, err := resync.Diff(ctx)
	if err != nil {
		return nil, err
	}
	if drift.Refusal != "" {
		a.warnf("'berth apply --prune' would need --force: %s", drift.Refusal)
	}
	return drift, a.print(format, drift, func() { a.printDrift(drift, false) })
}

func (a *app) prune(ctx context.Context, options applyOptions) error {
	resync, err := a.prepareResync(ctx, options.resyncOptions)
	switch {
	case err != nil:
		return err
	case len(resync.Bundle.Nodes)+len(resync.Bundle.Pods) == 0 && !options.force:
		// The server lets a few removals pass, but this is how a broken pipeline looks.
		return fmt.Errorf("the files hold no nodes or pods; to remove all that the source %s has, add --force", options.source)
	case options.dryRun:
		_, err := a.diff(ctx, resync, options.format)
		return err
	}
	progress := display.NewProgress(a.stderr, "applying")
	report, err := resync.Prune(ctx, progress.Set)
	progress.Close()
	if err != nil {
		a.warnf(partlyApplied)
		return err
	}
	a.warnOfUnknownNodes(report.OnUnknownNodes)
	failed := a.printFailures(report.Failures)
	err = a.print(options.format, report, func() {
		a.printDrift(report.Drift, report.Refusal == "")
		a.printOutcome(report.Outcome)
	})
	switch {
	case report.Refusal != "":
		failed = fmt.Errorf("refused without --force: %s", report.Refusal)
	case slices.ContainsFunc(report.Differences, func(d apply.Difference) bool { return d.Kept && d.Drift != "redundant" }):
		failed = errors.New("some of the files' objects could not be applied; see what was kept")
	}
	return cmp.Or(err, failed)
}

// printDrift puts what is kept last, where it stays on the screen.
func (a *app) printDrift(drift *apply.Drift, repaired bool) {
	changed, kept := display.Table{{"DRIFT", "OBJECT", "WOULD BE DONE"}}, display.Table{{"DRIFT", "OBJECT", "WOULD BE KEPT"}}
	if repaired {
		changed[0][2], kept[0][2] = "DONE", "KEPT"
	}
	for _, d := range drift.Differences {
		if d.Kept {
			kept.Add(d.Drift, d.Object(), d.Message)
		} else {
			changed.Add(d.Drift, d.Object(), d.Message)
		}
	}
	for _, table := range []display.Table{changed, kept} {
		if len(table) > 1 {
			a.out.Table(table)
			a.out.Blank()
		}
	}
	if rest := drift.Total() - len(drift.Differences); rest > 0 {
		a.out.Linef("... and %s that the server did not list", display.Count(rest, "more difference"))
	}
	if drift.Skipped > 0 {
		a.warnf("%s changed meanwhile and could not be compared; run this again", display.Count(drift.Skipped, "object"))
	}
	if drift.Total() == 0 {
		a.notes.Linef("No differences in %s.", display.Count(drift.Unchanged, "object"))
		return
	}
	var counts []string
	for _, count := range []struct {
		n    int32
		word string
	}{{drift.Missing, "missing"}, {drift.Redundant, "redundant"}, {drift.Different, "different"}, {drift.Strays, "stray"}, {drift.Unchanged, "unchanged"}} {
		if count.n > 0 {
			counts = append(counts, display.Number(count.n)+" "+count.word)
		}
	}
	a.out.Linef("%s.", strings.Join(counts, ", "))
}
