package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/berth-scheduler/berth/clients/cli/internal/drain"
	"github.com/berth-scheduler/berth/clients/cli/internal/view"
)

const drainGoesOn = "'berth drain' waits for it again, and 'berth uncordon' ends it"

type drainOptions struct {
	selector, format      string
	dryRun, force, noWait bool
	timeout               time.Duration
}

func (a *app) drainCommand() *cobra.Command {
	var options drainOptions
	cmd := &cobra.Command{
		Use:   "drain (NODE... | -l SELECTOR)",
		Short: "Move the pods off nodes, within their budgets",
		Long: `Cordon nodes and have their pods evicted, as fast as budgets and room elsewhere allow,
and wait until they have left. Pods that belong to a node, as a DaemonSet's do, stay.

The server drains until the node is uncordoned, whatever becomes of this command. It
stops nothing itself: a pod leaves when it is reported stopped, or released. Without an
orchestrator, do that with 'berth report'.`,
		Example: `  # Where would each pod go, and what blocks the rest?
  berth drain n1 --dry-run

  berth drain n1 n2 --timeout 10m
  berth drain -l topology.kubernetes.io/zone=a --no-wait

  # End it
  berth uncordon n1`,
		ValidArgsFunction: a.complete(a.nodeNames),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.drain(cmd.Context(), nodeKind.skip(args), options)
		},
	}
	a.serverFlags(cmd)
	selectorFlag(cmd, &options.selector)
	outputFlag(cmd, &options.format)
	cmd.Flags().BoolVar(&options.dryRun, "dry-run", false, "change nothing, and show the plan, or how far a drain has come")
	cmd.Flags().BoolVar(&options.force, "force", false, "also evict pods that no other node has room for; budgets and do-not-evict marks still bind")
	cmd.Flags().BoolVar(&options.noWait, "no-wait", false, "start the drain, show the plan and return")
	cmd.Flags().DurationVar(&options.timeout, "timeout", 0, "how long to wait before failing (default for ever)")
	return cmd
}

func (a *app) drain(ctx context.Context, names []string, options drainOptions) error {
	waits := !options.dryRun && !options.noWait
	switch {
	case options.timeout < 0:
		return usagef("--timeout cannot be negative")
	case options.timeout > 0 && !waits:
		return usagef("--timeout limits a wait, and with --dry-run or --no-wait there is none")
	}
	nodes, missing, err := a.pickNodes(ctx, names, options.selector)
	if err != nil || len(nodes) == 0 {
		return cmp.Or(err, missing)
	}
	d, err := drain.Start(ctx, a.client, nodes, options.force, options.dryRun)
	if err != nil {
		return err
	}
	var unfinished error
	if waits {
		if missing != nil { // now, rather than after a long wait
			a.complain(missing)
		}
		if unfinished = a.awaitDrain(ctx, d, options.timeout); ctx.Err() != nil {
			a.notes.Linef("The drain goes on: %s.", drainGoesOn)
			return ctx.Err()
		}
	}
	err = a.print(options.format, map[string]any{"nodes": d.Nodes}, func() { a.printDrain(d, options.dryRun) })
	if err = errors.Join(err, d.Failures(), unfinished); !waits {
		return errors.Join(missing, err)
	} else if err == nil && missing != nil {
		return errReported
	}
	return err
}

func (a *app) awaitDrain(ctx context.Context, d *drain.Drain, timeout time.Duration) error {
	if timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, timeout)
		defer cancel()
	}
	if d.Total().Remaining > 0 {
		a.notes.Linef("Draining. A pod leaves when its orchestrator, or 'berth report stopped', says that it has stopped.")
	}
	narrator := drain.Narrator{Out: a.notes}
	err := d.Wait(ctx, func() { narrator.Tell(d) }, a.sayServerLost)
	// A call can fail by its deadline just before the context knows.
	if deadline, ok := ctx.Deadline(); err != nil && ok && !time.Now().Before(deadline) {
		return fmt.Errorf("the drain is not done after %s, and goes on: %s", timeout, drainGoesOn)
	}
	return err
}

func (a *app) printDrain(d *drain.Drain, dryRun bool) {
	total := d.Total()
	if table := view.MoveTable(d.Nodes); len(table) > 1 && (dryRun || total.Remaining > 0) {
		a.out.Table(table)
		a.out.Blank()
	}
	if dryRun {
		a.out.Linef("%s Nothing was changed.", drain.Summary(total))
		return
	}
	for _, node := range d.Nodes {
		if node.Remaining == 0 {
			a.out.Linef("node %s drained", node.Node)
		} else {
			a.out.Linef("node %s draining; %s", node.Node, drain.Summary(node))
		}
	}
}
