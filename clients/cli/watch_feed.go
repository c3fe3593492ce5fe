package cli

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/berth-scheduler/berth/clients/cli/internal/display"
	"github.com/berth-scheduler/berth/clients/cli/internal/view"
	berth "github.com/berth-scheduler/berth/clients/go"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// feed is how the events of one kind of watch are shown.
type feed[Event any] struct {
	kind   string
	titles []string
	widths []int // the least for each column but the last
	// entry returns an event as a row under the titles, and as a line of JSON.
	entry func(Event) (row []string, line any, err error)
}

// watchLine is what all lines of JSON have. Its type is snapshot, pod, node, removed or cursor.
type watchLine struct {
	Type     string `json:"type"`
	Cursor   string `json:"cursor,omitempty"`
	Revision int64  `json:"revision,omitempty"`
}

// removal is why an object left a watch, if it did.
type removal struct {
	Removal string `json:"removal,omitempty"`
	Message string `json:"message,omitempty"`
}

func (r removal) head(kind string) watchLine {
	if r.Removal != "" {
		return watchLine{Type: "removed"}
	}
	return watchLine{Type: kind}
}

var podFeed = feed[*pb.PlacementEvent]{"pod", []string{"POD", "STATE", "NODE", "DETAILS"}, []int{24, 8, 12}, podEntry}

func podEntry(event *pb.PlacementEvent) ([]string, any, error) {
	pod, gone := view.NewPlacement(event.GetPlacement()), removal{Message: event.GetMessage()}
	details := pod.Demand()
	if reason := event.GetRemoval(); reason != pb.RemovalReason_REMOVAL_REASON_UNSPECIFIED {
		gone.Removal, details = view.Word(reason, "REMOVAL_REASON_"), gone.Message
	}
	node := display.Cell(cmp.Or(pod.Node, pod.LastNode, pod.NominatedNode))
	return []string{pod.Pod, cmp.Or(gone.Removal, pod.Status()), node, strings.TrimSpace(pod.Grants() + " " + details)}, struct {
		watchLine
		view.Placement
		removal
	}{gone.head("pod"), pod, gone}, nil
}

var nodeFeed = feed[*pb.NodeEvent]{"node", []string{"NODE", "STATUS", "ZONE", "TAINTS"}, []int{16, 12, 8}, nodeEntry}

func nodeEntry(event *pb.NodeEvent) ([]string, any, error) {
	node, err := view.NewNode(event.GetNode())
	if err != nil {
		return nil, nil, err
	}
	var gone removal
	if reason := event.GetRemoval(); reason != pb.RemovalReason_REMOVAL_REASON_UNSPECIFIED {
		gone.Removal = view.Word(reason, "REMOVAL_REASON_")
	}
	// A watch does not carry what a node's pods hold.
	line := struct {
		watchLine
		view.NodeState
		removal
	}{gone.head("node"), node.NodeState, gone}
	return []string{node.Node, cmp.Or(gone.Removal, node.Status()), display.Cell(node.Labels[model.LabelZone]), strings.Join(node.Taints, ",")}, line, nil
}

// asTable returns a function that prints an update's rows, the first time under a header.
func (f feed[Event]) asTable(out display.Printer) func(berth.Update[Event]) error {
	table := out.Feed(slices.Concat([]int{len(time.TimeOnly)}, f.widths)...)
	rows := display.Table{slices.Concat([]string{"TIME"}, f.titles)}
	return func(update berth.Update[Event]) error {
		now := []string{time.Now().Format(time.TimeOnly)}
		for _, event := range update.Events {
			row, _, err := f.entry(event)
			if err != nil {
				return err
			}
			rows.Add(slices.Concat(now, row)...)
		}
		table.Add(rows)
		rows = nil
		return nil
	}
}

// asJSON returns a function that prints an update's lines.
func (f feed[Event]) asJSON(out display.Printer) func(berth.Update[Event]) error {
	return func(update berth.Update[Event]) error {
		if update.Snapshot {
			if err := out.JSONLine(watchLine{Type: "snapshot"}); err != nil {
				return err
			}
		}
		for _, event := range update.Events {
			_, line, err := f.entry(event)
			if err == nil {
				err = out.JSONLine(line)
			}
			if err != nil {
				return err
			}
		}
		return out.JSONLine(watchLine{"cursor", update.Cursor, update.Revision})
	}
}
