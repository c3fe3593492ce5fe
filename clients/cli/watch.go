package cli

import (
	"context"
	"iter"
	"slices"

	"github.com/spf13/cobra"

	"github.com/berth-scheduler/berth/clients/cli/internal/view"
	berth "github.com/berth-scheduler/berth/clients/go"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

type watchOptions struct {
	cursor, format string
	count          int
}

func (a *app) watchCommand() *cobra.Command {
	var filter podFilter
	var options watchOptions
	cmd := &cobra.Command{
		Use:   "watch",
		Short: "Follow placements and evictions, or nodes, as they happen",
		Long: `Show every pod's placement, and then each change as it happens, until Ctrl-C. If the
server restarts, the watch goes on with no gap and no repeat.`,
		Example: `  berth watch
  berth watch nodes

  # What one node's agent would see, as lines of JSON
  berth watch --node n1 -o json

  # Go on from where an earlier watch with the same filter ended
  berth watch --cursor CURSOR`,
		ValidArgs: []string{"pods"},
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 && slices.Contains(podKind, args[0]) {
				args = args[1:]
			}
			return noArgs(cmd, args)
		},
		RunE: func(cmd *cobra.Command, _ []string) error {
			parsed, err := filter.parse()
			if err != nil {
				return err
			}
			return watch(cmd.Context(), a, options, podFeed, func(ctx context.Context) iter.Seq2[berth.Update[*pb.PlacementEvent], error] {
				return a.client.Watch(ctx, parsed, options.cursor)
			})
		},
	}
	a.serverFlags(cmd)
	a.podFilterFlags(cmd, &filter)
	options.flags(cmd)
	cmd.AddCommand(a.watchNodesCommand())
	return cmd
}

func (a *app) watchNodesCommand() *cobra.Command {
	var selector string
	var options watchOptions
	cmd := &cobra.Command{
		Use:     "nodes",
		Aliases: nodeKind.aliases("nodes"),
		Short:   "Follow nodes as they join, fall silent, drain and leave",
		Example: "  berth watch nodes\n  berth watch nodes -l pool=spot -o json",
		Args:    noArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			parsed, err := parseSelector(selector)
			if err != nil {
				return err
			}
			return watch(cmd.Context(), a, options, nodeFeed, func(ctx context.Context) iter.Seq2[berth.Update[*pb.NodeEvent], error] {
				return a.client.WatchNodes(ctx, parsed, options.cursor)
			})
		},
	}
	selectorFlag(cmd, &selector)
	options.flags(cmd)
	return cmd
}

func (o *watchOptions) flags(cmd *cobra.Command) {
	o.format = formatTable
	choiceFlag(cmd, &o.format, "output", "o", "the output's `FORMAT`", formatTable, formatJSON)
	cmd.Flags().StringVar(&o.cursor, "cursor", "", "show only the changes after this `CURSOR`")
	cmd.Flags().IntVar(&o.count, "count", 0, "end once at least `N` entries were shown")
}

func watch[Event any](ctx context.Context, a *app, options watchOptions, f feed[Event],
	updates func(context.Context) iter.Seq2[berth.Update[Event], error],
) error {
	if options.count < 0 {
		return usagef("--count cannot be negative")
	}
	a.onStreamBreak = &streamBreaks{lost: a.sayServerLost, back: func() { a.notes.Linef("The server is back.") }}
	if err := a.connect(ctx); err != nil {
		return err
	}
	show := f.asJSON(a.out)
	if options.format == formatTable {
		show = f.asTable(a.out)
	}
	cursor, shown := options.cursor, 0
	for update, err := range updates(ctx) {
		if ctx.Err() != nil {
			break // Ctrl-C is how a watch ends
		}
		if err != nil {
			return err
		}
		if update.Reset != pb.ResetReason_RESET_REASON_UNSPECIFIED {
			a.warnf("the watch could not go on from its cursor (%s), so it starts again with every %s", view.Words(update.Reset, "RESET_REASON_"), f.kind)
		}
		if err := show(update); err != nil {
			return err
		}
		cursor, shown = update.Cursor, shown+len(update.Events)
		if options.count > 0 && shown >= options.count {
			break
		}
	}
	if options.format == formatTable && cursor != "" && a.output.err == nil {
		a.notes.Linef("To go on from here: --cursor %s", cursor)
	}
	return nil
}

func (a *app) sayServerLost() {
	a.warnf("lost the server at %s; trying again until it is back", a.server)
}
