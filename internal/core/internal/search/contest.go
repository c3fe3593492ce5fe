package search

import (
	"cmp"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/internal/cluster"
	"github.com/berth-scheduler/berth/internal/core/internal/nodeset"
	"github.com/berth-scheduler/berth/internal/core/internal/rules"
)

// A contest finds the feasible node with the highest total. The zero value is ready, and keeps its memory.
type contest struct {
	// heats has one for each scorer that tells the nodes apart, and then some that are spare.
	heats []heat
	used  int

	room     *rules.Room
	feasible *nodeset.Meet
	turn     cluster.Turn
	winner   *cluster.Node
	total    int64
}

// A heat is the feasible nodes, divided by one scorer.
type heat struct {
	cells nodeset.Cells
	// ranks lists the cells, best first.
	ranks []rank
	// later is the most that the heats after this one can add.
	later int64
}

type rank struct {
	cell  int
	bonus int64
}

func (c *contest) hold(plan *rules.Plan, feasible *nodeset.Meet, turn cluster.Turn) *cluster.Node {
	c.room, c.feasible, c.turn, c.winner, c.used = plan.Room, feasible, turn, nil, 0
	for _, scorer := range plan.Scorers {
		c.addHeat(scorer)
	}
	var later int64
	for i := c.used - 1; i >= 0; i-- {
		c.heats[i].later, later = later, later+c.heats[i].ranks[0].bonus
	}
	c.visit(0, 0)
	return c.winner
}

func (c *contest) addHeat(scorer rules.WeightedScorer) {
	if c.used == len(c.heats) {
		c.heats = append(c.heats, heat{})
	}
	h := &c.heats[c.used]
	h.cells.Reset(c.feasible)
	if scorer.Split(&h.cells); len(h.cells.Raw) == 1 {
		return
	}
	scorer.Normalize(h.cells.Raw)
	h.ranks = h.ranks[:0]
	for cell, score := range h.cells.Raw {
		h.ranks = append(h.ranks, rank{cell, scorer.Weight * int64(score)})
	}
	slices.SortFunc(h.ranks, func(a, b rank) int { return cmp.Compare(b.bonus, a.bonus) })
	if h.ranks[0].bonus != h.ranks[len(h.ranks)-1].bonus {
		c.used++
	}
}

// visit tries each combination of one cell from each of the remaining heats, until none can win.
func (c *contest) visit(next int, bonus int64) {
	if next == c.used {
		c.judge(bonus)
		return
	}
	h, whole := &c.heats[next], c.feasible.Mark()
	for _, r := range h.ranks {
		if c.winner != nil && bonus+r.bonus+h.later+c.room.Ceiling() < c.total {
			return
		}
		// Where several heats follow, finding that a combination is empty spares all that it is part of.
		if h.cells.Enter(r.cell); next == 0 || next == c.used-1 || !c.feasible.Empty() {
			c.visit(next+1, bonus+r.bonus)
		}
		c.feasible.Rewind(whole)
	}
}

func (c *contest) judge(bonus int64) {
	var floor int64
	if c.winner != nil {
		floor = max(c.total-bonus, 0)
	}
	score, n := c.room.Best(c.feasible, floor, c.turn)
	if n != nil && (c.winner == nil || score+bonus > c.total || c.turn.Before(n, c.winner)) {
		c.winner, c.total = n, score+bonus
	}
}
