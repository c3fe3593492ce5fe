package core

import (
	"cmp"
	"maps"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/internal/cluster"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// isTenant reports whether a pod that counts on a node has been placed there, and is not the node's own.
func isTenant(p *cluster.Pod) bool { return !p.Is(cluster.Reserved) && !p.Class.BelongsToNode }

func hasTenants(n *cluster.Node) bool {
	return n.Tenants > n.Reserved || slices.ContainsFunc(n.Pods, isTenant)
}

// whyInUse returns what a node's removal would disturb, or "" if it is empty.
func (s *Scheduler) whyInUse(n *cluster.Node) string {
	if hasTenants(n) {
		return "it holds pods; drain it first"
	}
	if len(s.reservations.arriving[n.Name]) > 0 {
		return "a pod is being moved to it"
	}
	for p := range s.reservations.byNode[n.Name] {
		if !p.Class.BelongsToNode {
			return "room is kept on it for a pod that waits"
		}
	}
	return ""
}

// RetireNode is RemoveNode, on the condition that the removal states.
func (s *Scheduler) RetireNode(removal NodeRemoval) Result[model.Node] {
	if node, err := s.findNode(removal.NodeRef); err == nil && removal.IfEmpty {
		if why := s.whyInUse(s.cluster.Node(node.Name)); why != "" {
			return Result[model.Node]{Object: node, Err: refuse(InUse, "node %s is not empty: %s", node.Name, why)}
		}
	}
	return s.RemoveNode(removal.NodeRef)
}

// noteDeparture remembers a node that a pod has left empty. Most changes to a pod put it straight back,
// so nothing is written until the revision closes.
func (s *Scheduler) noteDeparture(p *pod, n *cluster.Node) {
	if p.Class.BelongsToNode || hasTenants(n) {
		return
	}
	if s.vacated == nil {
		s.vacated = map[*cluster.Node]struct{}{}
	}
	s.vacated[n] = struct{}{}
}

// dateVacancies stores the time on the nodes that this revision has emptied. No rule reads it, so the
// indexes are left alone.
func (s *Scheduler) dateVacancies() {
	if len(s.vacated) == 0 {
		return
	}
	for _, n := range slices.SortedFunc(maps.Keys(s.vacated), func(a, b *cluster.Node) int { return cmp.Compare(a.Slot, b.Slot) }) {
		if s.cluster.At(n.Slot) != n || hasTenants(n) || idleSince(n.Record) >= s.now {
			continue
		}
		before, after := n.Record, *n.Record
		after.VacatedAt, n.Record = s.now, &after
		s.open.Nodes = append(s.open.Nodes, Change[model.Node]{before, &after})
		s.lookout.count(&after, +1)
		s.lookout.count(before, -1)
	}
	s.vacated = nil
}

// idleSince means something only for a node that is empty.
func idleSince(node *model.Node) model.Time { return max(node.RegisteredAt, node.VacatedAt) }
