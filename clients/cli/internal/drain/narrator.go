package drain

import (
	"fmt"

	"github.com/berth-scheduler/berth/clients/cli/internal/display"
	"github.com/berth-scheduler/berth/clients/cli/internal/view"
)

// shownChanges is how many pods are named after one look.
const shownChanges = 10

// Narrator writes a line for each thing that happens in a drain.
type Narrator struct {
	Out display.Printer

	said    map[string]string // by pod
	summary string
}

// Tell writes what has changed since it was last called.
func (n *Narrator) Tell(d *Drain) {
	before, changes := n.said, 0
	n.said = map[string]string{}
	for _, node := range d.Nodes {
		for _, move := range node.Moves {
			news := describe(move)
			n.said[move.Pod] = news
			if news == "" || news == before[move.Pod] {
				continue
			}
			if changes++; changes <= shownChanges {
				n.Out.Linef("  %s on %s %s", move.Pod, node.Node, news)
			}
		}
	}
	if changes > shownChanges {
		n.Out.Linef("  ... and %s more; --dry-run lists them", display.Number(changes-shownChanges))
	}
	if summary := Summary(d.Total()); summary != n.summary && d.Total().Remaining > 0 {
		n.summary = summary
		n.Out.Linef("%s", summary)
	}
}

func describe(move view.Move) string {
	switch {
	case move.State == "blocked":
		return "is blocked: " + move.Reason
	case move.State != "evicting":
		return ""
	case move.Reason != "":
		return "is overdue: " + move.Reason
	}
	return "was asked to stop"
}

// Summary counts the pods that have yet to leave.
func Summary(sum view.NodeDrain) string {
	return fmt.Sprintf("%s to leave: %s evicting, %s planned, %s blocked.", display.Count(sum.Remaining, "pod"),
		display.Number(sum.Evicting), display.Number(sum.Remaining-sum.Evicting-sum.Blocked), display.Number(sum.Blocked))
}
