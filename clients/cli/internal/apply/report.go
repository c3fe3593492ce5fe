package apply

import (
	"fmt"

	"github.com/berth-scheduler/berth/clients/cli/internal/view"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

// Report is what became of a bundle.
type Report struct {
	// Settings is "changed" or "unchanged", or empty if the files set none.
	Settings   string `json:"settings,omitempty"`
	Queues     Tally  `json:"queues,omitzero"`
	Profiles   Tally  `json:"profiles,omitzero"`
	Namespaces Tally  `json:"namespaces"`
	Budgets    Tally  `json:"budgets,omitzero"`
	Nodes      Tally  `json:"nodes"`
	Pods       Tally  `json:"pods"`
	Outcome
}

// Outcome is what failed, and where the other pods stand in the end.
type Outcome struct {
	Failures       []Failure      `json:"failures"`
	Placed         int            `json:"placed"`
	Lost           int            `json:"lost"`
	Pending        []view.Waiting `json:"pending"`
	OnUnknownNodes []view.Adopted `json:"onUnknownNodes,omitempty"`
}

// Tally counts the items of one kind by their outcome.
type Tally struct {
	Created   int `json:"created"`
	Changed   int `json:"changed"`
	Unchanged int `json:"unchanged"`
	Failed    int `json:"failed"`
}

// Failure is an item that the server refused.
type Failure struct {
	Place   string `json:"place"`
	Kind    string `json:"kind"`
	Name    string `json:"name"`
	Message string `json:"message"`
}

// String gives the place, the item and the cause.
func (f Failure) String() string {
	return fmt.Sprintf("%s: %s %q: %s", f.Place, f.Kind, f.Name, f.Message)
}

// itemResult is what the results of all writes have in common.
type itemResult interface {
	GetError() *pb.ItemError
	GetChanged() bool
}

func (r *Report) count(tally *Tally, item Failure, result itemResult, created bool) {
	switch {
	case result.GetError() != nil:
		tally.Failed++
		item.Message = view.Refusal(result.GetError())
		r.Failures = append(r.Failures, item)
	case created:
		tally.Created++
	case result.GetChanged():
		tally.Changed++
	default:
		tally.Unchanged++
	}
}
