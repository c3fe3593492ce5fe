package core

import (
	"cmp"
	"maps"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/internal/cluster"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// DrainPlan is what draining a node would do, or has yet to do.
type DrainPlan struct {
	Moves []model.Move
	Err   *Error
}

// PlanDrains returns a plan for each node, if all of them were drained together from now. It changes nothing.
func (s *Scheduler) PlanDrains(refs []NodeRef, force bool) []DrainPlan {
	plans := make([]DrainPlan, len(refs))
	r := s.rehearse()
	defer r.end()
	asked := map[*cluster.Node]struct{}{}
	for i, ref := range refs {
		var record *model.Node
		if record, plans[i].Err = s.findNode(ref); plans[i].Err == nil {
			drain := record.Overrides.Drain
			asked[r.suppose(s.asDraining(record, force || drain != nil && drain.Force))] = struct{}{}
		}
	}
	all := maps.Clone(s.drains.nodes)
	maps.Copy(all, asked)
	pods, moves := s.podsToDrain(slices.Collect(maps.Keys(all))), map[string][]model.Move{}

	planner := drainPlanner{rehearsal: r, waves: map[*cluster.Budget]*waves{}, obstacles: map[*pod]string{}}
	for _, p := range pods {
		planner.note(p)
	}
	r.moveEvicting(pods, func(p *pod, to *cluster.Node) {
		move := newMove(p, model.MoveEvicting, to)
		if p.Record.Overdue {
			move.Reason = whyNotEvictable(p)
		}
		moves[p.Record.Node] = append(moves[p.Record.Node], move)
	})
	for _, p := range pods {
		if _, ok := asked[p.Node]; ok && p.Record.State != model.Evicting {
			moves[p.Record.Node] = append(moves[p.Record.Node], planner.plan(p))
		}
	}
	for i := range plans {
		if plans[i].Err == nil {
			plans[i].Moves = moves[refs[i].Name]
		}
	}
	return plans
}

// drainPlanner supposes that each wave's pods come back, so that the next has the same budgets to draw on.
type drainPlanner struct {
	*rehearsal
	waves     map[*cluster.Budget]*waves
	obstacles map[*pod]string
}

// waves is how many pods a budget lets move at once, and how many have moved or are moving.
type waves struct{ size, moved int }

// note takes down what the rehearsal is about to disturb.
func (d *drainPlanner) note(p *pod) {
	var spent string
	for _, budget := range p.Budgets() {
		size := budget.Available + budget.Moving - budget.Required
		if d.waves[budget] = (&waves{size, size - budget.Allowed()}); size <= 0 {
			spent = whyBudgetForbids(p)
		}
	}
	d.obstacles[p] = cmp.Or(whyNotEvictable(p), spent, d.whyDrainsWait())
}

func (d *drainPlanner) plan(p *pod) model.Move {
	if p.Class.BelongsToNode {
		move := newMove(p, model.MoveStays, nil)
		move.Reason = "it belongs to the node"
		return move
	}
	to := d.destination(p)
	move := newMove(p, model.MoveBlocked, to)
	if move.Reason = d.obstacles[p]; move.Reason == "" && to == nil && !p.Node.Record.Overrides.Drain.Force {
		move.Reason = d.whyNowhere(p) + "; a forced drain would evict it regardless"
	}
	if move.Reason != "" {
		return move
	}
	move.State, move.Wave = model.MovePlanned, 1
	for _, budget := range p.Budgets() {
		w := d.waves[budget]
		move.Wave, w.moved = max(move.Wave, 1+w.moved/w.size), w.moved+1
	}
	d.move(p, to)
	return move
}

func newMove(p *pod, state model.MoveState, to *cluster.Node) model.Move {
	move := model.Move{Key: p.Record.Key, UID: p.Record.UID, State: state}
	if to != nil {
		move.Destination = to.Name
	}
	return move
}
