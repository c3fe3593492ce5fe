package apply

import (
	"strings"

	"github.com/berth-scheduler/berth/clients/cli/internal/view"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

// Drift is how a server and some files disagree.
type Drift struct {
	// Differences may be cut short; the counts are not.
	Differences []Difference `json:"differences"`
	Missing     int32        `json:"missing"`
	Redundant   int32        `json:"redundant"`
	Different   int32        `json:"different"`
	Strays      int32        `json:"strays"`
	Unchanged   int32        `json:"unchanged"`
	// Skipped counts the objects that changed during the comparison.
	Skipped int32 `json:"skipped"`
	// Refusal says why the drift may not be repaired unforced.
	Refusal string `json:"refusal,omitempty"`
}

// Difference is the drift of one object.
type Difference struct {
	Drift   string `json:"drift"`
	Kind    string `json:"kind"`
	Name    string `json:"name,omitempty"`
	Message string `json:"message"`
	Kept    bool   `json:"kept"`
}

// Object writes the kind and the name.
func (d Difference) Object() string { return strings.TrimSpace(d.Kind + " " + d.Name) }

// Total counts the differences, listed or not.
func (d *Drift) Total() int { return int(d.Missing + d.Redundant + d.Different + d.Strays) }

// note counts an object that no resync covers.
func (d *Drift) note(kind, name string, exists, same bool, ifDifferent string) {
	switch {
	case !exists:
		d.Missing++
		d.Differences = append(d.Differences, Difference{Drift: "missing", Kind: kind, Name: name, Message: "created"})
	case !same:
		d.Different++
		d.Differences = append(d.Differences, Difference{Drift: "different", Kind: kind, Name: name, Message: ifDifferent})
	default:
		d.Unchanged++
	}
}

func (d *Drift) add(result *pb.ResyncResult) {
	d.Missing += result.GetMissing()
	d.Redundant += result.GetRedundant()
	d.Different += result.GetDifferent()
	d.Strays += result.GetStrays()
	d.Unchanged += result.GetUnchanged()
	d.Skipped += result.GetSkipped()
	d.Refusal = result.GetError().GetMessage()
	for _, drift := range result.GetDrift() {
		kind, name := "node", drift.GetNode().GetName()
		if pod := drift.GetPod(); pod != nil {
			kind, name = "pod", view.Key(pod).String()
		}
		d.Differences = append(d.Differences, Difference{view.Word(drift.GetKind(), "DRIFT_KIND_"), kind, name, drift.GetMessage(), drift.GetKept()})
	}
}
