package view

import (
	"github.com/berth-scheduler/berth/clients/cli/internal/display"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

// NodeDrain is how the drain of one node stands, or would.
type NodeDrain struct {
	Node      string `json:"node"`
	Remaining int32  `json:"remaining"`
	Evicting  int32  `json:"evicting"`
	Blocked   int32  `json:"blocked"`
	Moves     []Move `json:"moves"`
}

// Move is what a drain does with one pod.
type Move struct {
	Pod         string `json:"pod"`
	State       string `json:"state"`
	Destination string `json:"destination,omitempty"`
	Wave        int32  `json:"wave,omitempty"`
	Reason      string `json:"reason,omitempty"`
}

// NewNodeDrain flattens a result that has no error.
func NewNodeDrain(node string, result *pb.DrainResult) NodeDrain {
	entry := NodeDrain{node, result.GetRemaining(), result.GetEvicting(), result.GetBlocked(), []Move{}}
	for _, m := range result.GetMoves() {
		entry.Moves = append(entry.Moves, Move{Key(m.GetPod()).String(), Word(m.GetState(), "DRAIN_MOVE_STATE_"), m.GetDestination(), m.GetWave(), m.GetReason()})
	}
	return entry
}

// MoveTable has a row for each pod on the nodes.
func MoveTable(drains []NodeDrain) display.Table {
	type row struct {
		Move
		from string
	}
	var rows []row
	for _, drain := range drains {
		for _, move := range drain.Moves {
			rows = append(rows, row{move, drain.Node})
		}
	}
	return table(rows, []column[row]{
		{"POD", always, func(r *row) string { return r.Pod }},
		{"FROM", always, func(r *row) string { return r.from }},
		{"TO", always, func(r *row) string { return r.Destination }},
		{"STATE", always, func(r *row) string { return r.State }},
		{"WAVE", ifAny, func(r *row) string { return unlessZero(int64(r.Wave)) }},
		{"REASON", ifAny, func(r *row) string { return r.Reason }},
	})
}
