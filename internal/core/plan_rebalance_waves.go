package core

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// maxWave is how many pods a plan has stopping at once.
const maxWave = 64

// A wave is moves that can be under way together, and finish in any order.
type wave struct {
	number int
	hops   []hop
}

// admits reports whether the next move owes nothing to those of the wave, and takes nothing from them.
func (w *wave) admits(s *Scheduler, next hop) bool {
	drawing := func(draws func(hop) bool) (count int) {
		for _, h := range w.hops {
			if draws(h) {
				count++
			}
		}
		return count
	}
	for _, budget := range next.Budgets() {
		if drawing(func(h hop) bool { return slices.Contains(h.Budgets(), budget) }) >= budget.Allowed() {
			return false
		}
	}
	if g := s.gangOf(next.Record); g != nil && drawing(func(h hop) bool { return s.gangOf(h.Record) == g }) >= g.live-g.minimum() {
		return false
	}
	return len(w.hops) < maxWave && !slices.ContainsFunc(w.hops, func(h hop) bool {
		return h.from == next.to || mayMind(h.Record.Spec, next.Record.Spec) || mayMind(next.Record.Spec, h.Record.Spec)
	})
}

// mayMind reports whether the nodes that one pod fits could depend on where another is, other than by the
// room on them. It errs towards yes.
func mayMind(pod, other *model.PodSpec) bool {
	picks := func(term model.PodTerm) bool { return term.Selector.Matches(other.Labels) }
	return slices.ContainsFunc(pod.PodAffinity.Required, picks) || slices.ContainsFunc(pod.PodAntiAffinity.Required, picks) ||
		slices.ContainsFunc(pod.Spread, func(c model.SpreadConstraint) bool { return !c.Preferred && c.Selector.Matches(other.Labels) }) ||
		slices.ContainsFunc(pod.Limits, func(l model.PodLimit) bool { return l.Selector.Matches(other.Labels) }) ||
		slices.ContainsFunc(pod.Volumes, func(mine model.Volume) bool {
			return slices.ContainsFunc(other.Volumes, func(theirs model.Volume) bool { return mine.VolumeKey == theirs.VolumeKey })
		})
}
