package cli

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/berth-scheduler/berth/clients/cli/internal/display"
	"github.com/berth-scheduler/berth/clients/cli/internal/view"
	berth "github.com/berth-scheduler/berth/clients/go"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

type watchOptions struct {
	podFilter
	cursor, format string
	count          int
}

func (a *app) watchCommand() *cobra.Command {
	options := watchOptions{format: formatTable}
	cmd := &cobra.Command{
		Use:   "watch",
		Short: "Follow placements as they happen",
		Long: `Show every pod's placement, and then each change as it happens, until Ctrl-C. If the
server restarts, the watch goes on with no gap and no repeat.`,
		Example: `  berth watch

  # What one node's agent would see, as lines of JSON
  berth watch --node n1 -o json

  # Go on from where an earlier watch with the same filter ended
  berth watch --cursor CURSOR`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 && slices.Contains(podKind, args[0]) {
				args = args[1:]
			}
			return noArgs(cmd, args)
		},
		RunE: func(cmd *cobra.Command, _ []string) error { return a.watch(cmd.Context(), options) },
	}
	a.serverFlags(cmd)
	a.podFilterFlags(cmd, &options.podFilter)
	choiceFlag(cmd, &options.format, "output", "o", "the output's `FORMAT`", formatTable, formatJSON)
	cmd.Flags().StringVar(&options.cursor, "cursor", "", "show only the changes after this `CURSOR`")
	cmd.Flags().IntVar(&options.count, "count", 0, "end once at least `N` placements were shown")
	return cmd
}

func (a *app) watch(ctx context.Context, options watchOptions) error {
	filter, err := options.parse()
	if err != nil {
		return err
	}
	if options.count < 0 {
		return usagef("--count cannot be negative")
	}
	if err := a.connect(ctx); err != nil {
		return err
	}
	show := a.printWatchJSON
	if options.format == formatTable {
		show = a.watchTable()
	}
	cursor, shown := options.cursor, 0
	for update, err := range a.client.Watch(ctx, filter, cursor) {
		if ctx.Err() != nil {
			break // Ctrl-C is how a watch ends
		}
		if err != nil {
			return err
		}
		if update.Reset != pb.ResetReason_RESET_REASON_UNSPECIFIED {
			a.warnf("the watch could not go on from its cursor (%s), so it starts again with every pod", view.Words(update.Reset, "RESET_REASON_"))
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

// watchTable returns a function that prints an update's rows, the first time under a header.
func (a *app) watchTable() func(berth.Update) error {
	feed := a.out.Feed(8, 24, 8, 12)
	rows := display.Table{{"TIME", "POD", "STATE", "NODE", "DETAILS"}}
	return func(update berth.Update) error {
		now := time.Now().Format(time.TimeOnly)
		for _, event := range update.Events {
			pod := view.NewPlacement(event.GetPlacement())
			state := cmp.Or(removal(event), pod.Status())
			details := strings.TrimSpace(pod.Grants() + " " + event.GetMessage())
			rows.Add(now, pod.Pod, state, display.Cell(cmp.Or(pod.Node, pod.LastNode)), details)
		}
		feed.Add(rows)
		rows = nil
		return nil
	}
}

func removal(event *pb.PlacementEvent) string {
	if event.GetRemoval() == pb.RemovalReason_REMOVAL_REASON_UNSPECIFIED {
		return ""
	}
	return strings.ReplaceAll(view.Words(event.GetRemoval(), "REMOVAL_REASON_"), " ", "-")
}

// watchLine is one line of JSON. Its type is snapshot, pod, removed or cursor.
type watchLine struct {
	Type string `json:"type"`
	*view.Placement
	Removal  string `json:"removal,omitempty"`
	Message  string `json:"message,omitempty"`
	Cursor   string `json:"cursor,omitempty"`
	Revision int64  `json:"revision,omitempty"`
}

func (a *app) printWatchJSON(update berth.Update) error {
	var lines []watchLine
	if update.Snapshot {
		lines = append(lines, watchLine{Type: "snapshot"})
	}
	for _, event := range update.Events {
		line := watchLine{Type: "pod", Placement: new(view.NewPlacement(event.GetPlacement())), Message: event.GetMessage()}
		if line.Removal = removal(event); line.Removal != "" {
			line.Type = "removed"
		}
		lines = append(lines, line)
	}
	for _, line := range append(lines, watchLine{Type: "cursor", Cursor: update.Cursor, Revision: update.Revision}) {
		if err := a.out.JSONLine(line); err != nil {
			return err
		}
	}
	return nil
}
