package view

import (
	"fmt"

	"github.com/berth-scheduler/berth/clients/cli/internal/display"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

const shownShortfalls = 10

// Rebalance is a plan of moves.
type Rebalance struct {
	Moves          []PlannedMove `json:"moves"`
	EmptiedNodes   []string      `json:"emptiedNodes,omitempty"`
	RoomOn         string        `json:"roomOn,omitempty"`
	Shortfalls     []Shortfall   `json:"shortfalls"`
	ShortfallCount int32         `json:"shortfallCount"`
}

// PlannedMove is one step of a plan.
type PlannedMove struct {
	Wave        int32  `json:"wave"`
	Pod         string `json:"pod"`
	From        string `json:"from"`
	Destination string `json:"destination"`
}

// Shortfall is something that a plan cannot do.
type Shortfall struct {
	Node   string `json:"node,omitempty"`
	Pod    string `json:"pod,omitempty"`
	Reason string `json:"reason"`
}

// NewRebalance flattens a plan.
func NewRebalance(plan *pb.PlanRebalanceResponse) Rebalance {
	r := Rebalance{[]PlannedMove{}, plan.GetEmptiedNodes(), plan.GetRoomOn(), []Shortfall{}, plan.GetShortfallCount()}
	for _, m := range plan.GetMoves() {
		r.Moves = append(r.Moves, PlannedMove{m.GetWave(), Key(m.GetMove().GetPod()).String(), m.GetFromNode(), m.GetMove().GetDestination()})
	}
	for _, s := range plan.GetShortfalls() {
		shortfall := Shortfall{Node: s.GetNode(), Reason: s.GetReason()}
		if s.GetPod() != nil {
			shortfall.Pod = Key(s.GetPod()).String()
		}
		r.Shortfalls = append(r.Shortfalls, shortfall)
	}
	return r
}

// Print writes the moves, what they achieve, and the first of what they do not.
func (r Rebalance) Print(out display.Printer) {
	if len(r.Moves) > 0 {
		out.Table(table(r.Moves, []column[PlannedMove]{
			{"WAVE", always, func(m *PlannedMove) string { return fmt.Sprint(m.Wave) }},
			{"POD", always, func(m *PlannedMove) string { return m.Pod }},
			{"FROM", always, func(m *PlannedMove) string { return m.From }},
			{"TO", always, func(m *PlannedMove) string { return m.Destination }},
		}))
		out.Blank()
	}
	if out.Linef("%s", r.summary()); len(r.Shortfalls) == 0 {
		return
	}
	shown := r.Shortfalls[:min(len(r.Shortfalls), shownShortfalls)]
	out.Blank()
	out.Table(table(shown, []column[Shortfall]{
		{"NODE", ifAny, func(s *Shortfall) string { return s.Node }},
		{"POD", ifAny, func(s *Shortfall) string { return s.Pod }},
		{"WHY NOT", always, func(s *Shortfall) string { return s.Reason }},
	}))
	if more := int(r.ShortfallCount) - len(shown); more > 0 {
		out.Linef("and %s more; -o json lists up to 100", display.Number(more))
	}
}

func (r Rebalance) summary() string {
	switch {
	case len(r.Moves) == 0 && r.RoomOn != "":
		return "No moves are needed: the pod fits " + r.RoomOn + "."
	case len(r.Moves) == 0 && r.ShortfallCount == 0:
		return "No moves are needed."
	case len(r.Moves) == 0:
		return "No moves were found."
	}
	moves := display.Count(len(r.Moves), "move") + " in " + display.Count(r.Moves[len(r.Moves)-1].Wave, "wave")
	switch {
	case r.RoomOn != "":
		return fmt.Sprintf("%s would make room on %s.", moves, r.RoomOn)
	case len(r.EmptiedNodes) > 0:
		return fmt.Sprintf("%s would empty %s: %s.", moves, display.Count(len(r.EmptiedNodes), "node"), display.Some(r.EmptiedNodes, shownShortfalls))
	}
	return moves + " would even out the spread."
}
