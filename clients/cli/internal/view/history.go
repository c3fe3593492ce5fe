package view

import (
	"fmt"
	"strings"

	"github.com/berth-scheduler/berth/clients/cli/internal/display"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// DescribeGonePod writes who a pod was, for its history to follow.
func DescribeGonePod(out display.Printer, key model.Key, history *pb.PodHistory) {
	var f fields
	f.add("Pod", key.String())
	f.add("UID", history.GetUid())
	f.add("State", "gone")
	out.Table(f.rows)
}

// DescribeHistory writes what happened to a pod, oldest first.
func DescribeHistory(out display.Printer, history *pb.PodHistory) {
	rows := display.Table{{"TIME", "EVENT", "NODE", "DETAIL"}}
	for _, event := range history.GetEvents() {
		rows.Add(display.Cell(timestamp(instant(event.GetTime()))), Word(event.GetKind(), "POD_EVENT_KIND_"),
			display.Cell(event.GetNode()), display.Cell(detailOf(event)))
	}
	title := "History"
	if history.GetIncomplete() {
		title += " (earlier events are gone, but for what the pod's record tells)"
	}
	section(out, title, rows)
}

func detailOf(event *pb.PodEvent) string {
	if e := NewEviction(event.GetEviction()); e != nil {
		return e.Reason + ": " + e.Message
	}
	var notes []string
	if profile := event.GetDecision().GetProfile(); profile != "" {
		notes = append(notes, "profile "+profile)
	}
	if scores := event.GetDecision().GetScores(); scores != nil {
		notes = append(notes, fmt.Sprintf("fit %d, balance %d", scores.GetFit(), scores.GetBalance()))
	}
	if len(notes) == 0 {
		return event.GetMessage()
	}
	return fmt.Sprintf("%s (%s)", event.GetMessage(), strings.Join(notes, ", "))
}
