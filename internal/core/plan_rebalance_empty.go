package core

import (
	"cmp"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/internal/cluster"
	"github.com/berth-scheduler/berth/internal/core/internal/rules"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// PlanEmptying returns at most so many moves that empty nodes, each altogether or not at all. If it is to
// consolidate, pods are packed onto any nodes that are in use; otherwise they go to none of those named.
// It changes nothing, and what it returns means nothing if it was cancelled.
func (s *Scheduler) PlanEmptying(names []string, consolidate bool, most int, cancelled func() bool) (*model.Rebalance, *Error) {
	var nodes []*cluster.Node
	for _, name := range names {
		if _, err := s.findNode(NodeRef{Name: name}); err != nil {
			return nil, err
		}
		nodes = append(nodes, s.cluster.Node(name))
	}
	b := s.newRebalancer(most, cancelled)
	slices.SortFunc(nodes, func(m, n *cluster.Node) int {
		return cmp.Or(cmp.Compare(m.Tenants, n.Tenants), cmp.Compare(m.Stock(model.CPU).Used, n.Stock(model.CPU).Used), cmp.Compare(m.Slot, n.Slot))
	})
	nodes = slices.Compact(nodes)

	open := b.everyNode()
	offered := rules.Offered{Among: rules.Among(open), Others: "to be emptied"}
	if consolidate {
		b.scoring, offered.Others = s.profile(model.ProfilePack), "empty or to be emptied"
		for n := range s.cluster.Nodes() {
			open.Put(n.Slot, n.Tenants > 0)
		}
	} else {
		for _, n := range nodes {
			open.Put(n.Slot, false)
		}
	}
	filled := map[*cluster.Node]bool{}
	for _, n := range nodes {
		if cancelled() {
			break
		} else if filled[n] {
			continue
		}
		before, wasOpen := len(b.hops), open.Has(n.Slot)
		if open.Put(n.Slot, false); !b.empty(n, offered) {
			open.Put(n.Slot, wasOpen)
		} else if len(b.hops) > before {
			b.Emptied = append(b.Emptied, n.Name)
		}
		for _, h := range b.hops[before:] {
			filled[h.to] = true
		}
	}
	return b.finish(), nil
}

// empty moves every pod that has to leave a node, or none.
func (b *rebalancer) empty(n *cluster.Node, offered rules.Offered) bool {
	if slices.ContainsFunc(n.Pods, func(held *cluster.Pod) bool { return held.Is(cluster.Reserved) && !held.Class.BelongsToNode }) {
		b.fallShort(n, nil, func() string { return "room is kept on it for a pod that has yet to come" })
		return false
	}
	pods := slices.DeleteFunc(b.podsOn(n), func(p *pod) bool { return p.Class.BelongsToNode || p.Is(cluster.Vacating) })
	for _, p := range pods {
		if why := b.whyStays(p); why != "" {
			b.fallShort(n, p, func() string { return why })
			return false
		}
	}
	if len(pods) > b.movesLeft() {
		b.fallShort(n, nil, b.outOfMoves)
		return false
	}
	mark := len(b.steps)
	stuck := b.relocateAll(pods, offered)
	if stuck != nil {
		b.fallShort(n, stuck, func() string { return b.whyStuck(stuck, offered) })
		b.rewind(mark)
	}
	return stuck == nil
}
