package core

import (
	"cmp"
	"maps"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/internal/cluster"
	"github.com/berth-scheduler/berth/internal/core/internal/nodeset"
	"github.com/berth-scheduler/berth/internal/core/internal/rules"
	"github.com/berth-scheduler/berth/internal/core/model"
)

const (
	// maxEmptiable is as many as one call drains.
	maxEmptiable = 500
	// maxSparingSearches bounds the pods that a destination is sought for.
	maxSparingSearches = 30_000
)

func isRemovable(n *cluster.Node, removable *model.Selector) bool {
	return removable == nil || removable.Matches(n.Labels)
}

func (s *Scheduler) idleNodes(removable *model.Selector) (idle []model.IdleNode) {
	for n := range s.cluster.Nodes() {
		if isRemovable(n, removable) && s.whyInUse(n) == "" {
			idle = append(idle, model.IdleNode{Node: n.Record, Since: idleSince(n.Record)})
		}
	}
	slices.SortFunc(idle, func(a, b model.IdleNode) int {
		return cmp.Or(cmp.Compare(a.Since, b.Since), cmp.Compare(a.Name, b.Name))
	})
	return idle
}

// emptiableNodes returns nodes that could all be drained at once, without the help of the added ones or of those
// that are idle and removable. None of them has any of the pods that were just placed.
func (s *Scheduler) emptiableNodes(removable *model.Selector, added []*cluster.Node, placed []*pod, cancelled func() bool) (_ []model.EmptiableNode, untried int) {
	if s.whyDrainsWait() != "" {
		return nil, 0
	}
	r := s.rehearse()
	defer r.end()
	wanted := map[*cluster.Node]bool{}
	for _, p := range placed {
		wanted[p.Node] = true
	}
	closed := slices.Clone(added)
	for _, n := range added {
		wanted[n] = true
	}
	var candidates []*cluster.Node
	for n := range s.cluster.Nodes() {
		switch {
		case wanted[n] || !isRemovable(n, removable) || n.Record.Overrides.Drain != nil:
		case s.whyInUse(n) == "":
			closed = append(closed, n)
		case len(s.reservations.byNode[n.Name])+len(s.reservations.arriving[n.Name]) == 0:
			candidates = append(candidates, n)
		}
	}
	for _, n := range closed {
		cordoned := *n.Record
		cordoned.Overrides.Cordoned = true
		r.suppose(&cordoned)
	}
	slices.SortStableFunc(candidates, func(a, b *cluster.Node) int { return cmp.Compare(fullnessOf(a), fullnessOf(b)) })

	chosen, untried := s.packAway(candidates, closed, cancelled)
	var emptiable []model.EmptiableNode
	for _, n := range s.drainable(chosen, closed, cancelled) {
		emptiable = append(emptiable, model.EmptiableNode{Node: n.Record, Pods: n.Tenants})
	}
	return emptiable, untried
}

// fullnessOf returns the greatest part that is taken of a node's CPU, memory or GPUs.
func fullnessOf(n *cluster.Node) (most float64) {
	for _, stock := range []cluster.Stock{n.Stock(model.CPU), n.Stock(model.Memory), n.DeviceStock(model.GPU)} {
		most = max(most, float64(stock.Used)/float64(max(stock.Capacity, 1)))
	}
	return most
}

// packAway picks the candidates whose pods can be packed onto the nodes that stay. A profile that spreads would
// send them to the very nodes that are next to go.
func (s *Scheduler) packAway(candidates, closed []*cluster.Node, cancelled func() bool) (chosen []*cluster.Node, untried int) {
	r := s.rehearse()
	defer r.end()
	staying := slices.Clone(s.cluster.Live())
	for _, n := range closed {
		staying.Put(n.Slot, false)
	}
	taken, searches := map[*cluster.Node]bool{}, 0
	for i, n := range candidates {
		if len(chosen) == maxEmptiable || searches >= maxSparingSearches || cancelled() {
			return chosen, len(candidates) - i
		}
		if taken[n] {
			continue
		}
		mark := len(r.steps)
		staying.Put(n.Slot, false)
		destinations, emptied := r.packOff(n, staying)
		if searches += len(destinations) + 1; !emptied {
			r.rewind(mark)
			staying.Put(n.Slot, true)
			continue
		}
		chosen = append(chosen, n)
		for _, to := range destinations {
			taken[to] = true
		}
	}
	return chosen, 0
}

// packOff moves a node's pods until one may not go, or cannot. Those that have moved are not available to their
// budgets, so all the moves of a rehearsal can be made at once.
func (r *rehearsal) packOff(n *cluster.Node, staying nodeset.Set) (destinations []*cluster.Node, emptied bool) {
	pods := slices.DeleteFunc(r.podsOn(n), func(p *pod) bool { return p.Class.BelongsToNode })
	if slices.ContainsFunc(pods, func(p *pod) bool { return !p.Is(cluster.Evictable) || p.Record.Spec.Group != nil }) {
		return nil, false
	}
	for _, p := range pods {
		if p.SpentBudget() != nil {
			return destinations, false
		}
		request := r.requestFor(p)
		request.Profile, request.Own = r.profiles[model.ProfilePack], append(request.Own, rules.Among(staying))
		putBack := r.without(p)
		to := r.searcher.Best(request)
		if putBack(); to == nil {
			return destinations, false
		}
		r.move(p, to)
		destinations = append(destinations, to)
	}
	return destinations, true
}

// drainable drops nodes until a real drain of the rest, after those that are under way, would be blocked nowhere.
func (s *Scheduler) drainable(nodes, closed []*cluster.Node, cancelled func() bool) []*cluster.Node {
	for len(nodes) > 0 && !cancelled() {
		gone, refs := map[string]bool{"": true}, []NodeRef{}
		for _, n := range slices.Concat(nodes, slices.Collect(maps.Keys(s.drains.nodes))) {
			gone[n.Name], refs = true, append(refs, NodeRef{Name: n.Name})
		}
		for _, n := range closed {
			gone[n.Name] = true
		}
		var sound []*cluster.Node
		for i, plan := range s.PlanDrains(refs, false)[:len(nodes)] {
			if !slices.ContainsFunc(plan.Moves, func(m model.Move) bool {
				return m.State != model.MoveStays && (m.State != model.MovePlanned || gone[m.Destination])
			}) {
				sound = append(sound, nodes[i])
			}
		}
		if len(sound) == len(nodes) {
			break
		}
		nodes = sound
	}
	return nodes
}
