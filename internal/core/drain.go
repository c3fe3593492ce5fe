package core

import (
	"cmp"
	"maps"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/internal/cluster"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// maxDraining is how many pods all drains together have stopping at once.
const maxDraining = 256

// drains is the nodes that are being emptied. All else about a drain is worked out from the cluster as
// it stands, so there is no progress to store or to lose.
type drains struct {
	nodes map[*cluster.Node]struct{}
	// settledAt is the count of edits when there was last found to be nothing to do.
	settledAt int64
}

// Drain cordons a node and has its pods evicted, until it is uncordoned. Unless forced, a pod is
// evicted only when another node has room for it.
func (s *Scheduler) Drain(ref NodeRef, force bool) Result[model.Node] {
	before, err := s.findNode(ref)
	if err != nil || before.Overrides.Drain != nil && before.Overrides.Drain.Force == force {
		return Result[model.Node]{Object: before, Err: err}
	}
	after := s.asDraining(before, force)
	s.putNode(before, after)
	return Result[model.Node]{Object: after, Changed: true}
}

func (s *Scheduler) asDraining(node *model.Node, force bool) *model.Node {
	after, drain := *node, &model.Drain{Since: s.now, Force: force}
	if node.Overrides.Drain != nil {
		drain.Since = node.Overrides.Drain.Since
	}
	after.Overrides.Cordoned, after.Overrides.Drain = true, drain
	return &after
}

// advanceDrains evicts the next wave, and reports whether there was one.
func (s *Scheduler) advanceDrains() bool {
	if len(s.drains.nodes) == 0 || s.drains.settledAt == s.edits || s.whyDrainsWait() != "" {
		return false
	}
	pods := s.podsToDrain(slices.Collect(maps.Keys(s.drains.nodes)))
	r := s.rehearse()
	room := maxDraining - r.moveEvicting(pods, func(*pod, *cluster.Node) {})
	var wave []*pod
	for _, p := range pods {
		if len(wave) >= room {
			break
		}
		if p.Is(cluster.Evictable) && !p.Class.BelongsToNode && p.SpentBudget() == nil {
			if to := r.destination(p); to != nil || p.Node.Record.Overrides.Drain.Force {
				r.move(p, to)
				wave = append(wave, p)
			}
		}
	}
	r.end()

	for _, p := range wave {
		s.evict(p, model.Drained, "node "+p.Record.Node+" is being drained")
	}
	if len(wave) == 0 {
		s.drains.settledAt = s.edits
	}
	return len(wave) > 0
}

// whyDrainsWait returns what holds up every drain, or "".
func (s *Scheduler) whyDrainsWait() string {
	if s.settings.PauseEvictions {
		return evictionsPaused
	}
	return s.hold().Reason // an evicted pod could not be placed
}

// podsToDrain returns the pods on draining nodes: the oldest drain's first, and then the most important.
func (s *Scheduler) podsToDrain(nodes []*cluster.Node) (pods []*pod) {
	slices.SortFunc(nodes, func(a, b *cluster.Node) int {
		return cmp.Or(cmp.Compare(a.Record.Overrides.Drain.Since, b.Record.Overrides.Drain.Since), cmp.Compare(a.Slot, b.Slot))
	})
	for _, n := range nodes {
		onNode := s.podsOn(n)
		slices.SortStableFunc(onNode, func(a, b *pod) int { return cmp.Compare(b.Priority(), a.Priority()) })
		pods = append(pods, onNode...)
	}
	return pods
}
