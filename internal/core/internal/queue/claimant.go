package queue

import (
	"maps"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/internal/heap"
	"github.com/berth-scheduler/berth/internal/core/internal/share"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// A Claimant is a group, with all that it takes to pass over most. Those may be many thousands, and a
// look at each would miss the processor's cache. It holds until the queue changes.
type Claimant[P Pod] struct {
	Group *Group[P]
	Queue *share.Queue
	Place heap.Key
	// The rest is known only of a parked group. Since is when its oldest pod began to wait.
	Since   model.Time
	Cause   model.WaitCause
	Impasse bool
}

// Claimant describes a group that is not empty, as it is now.
func (q *Queue[P]) Claimant(g *Group[P]) Claimant[P] {
	c := g.claimant()
	c.Cause, c.Impasse = g.Cause(), q.AtImpasse(g)
	return c
}

func (g *Group[P]) claimant() Claimant[P] {
	c := Claimant[P]{Group: g, Queue: g.Class.Account.Queue, Place: g.place}
	if w := g.watch; w != nil {
		c.Since, c.Cause, c.Impasse = g.First().WaitingSince(), w.Cause, w.Impasse
	}
	return c
}

// Claimants returns the parked groups in a list for each queue, in their order. It is for when Next has just found nothing.
func (q *Queue[P]) Claimants() [][]Claimant[P] {
	counts := map[*share.Queue]int{}
	for c := range q.byAge.All() {
		counts[c.Queue]++
	}
	lists := make(map[*share.Queue][]Claimant[P], len(counts))
	for of, count := range counts {
		lists[of] = make([]Claimant[P], 0, count)
	}
	for c := range q.byAge.All() {
		lists[c.Queue] = append(lists[c.Queue], c)
	}
	for _, list := range lists {
		slices.SortFunc(list, func(a, b Claimant[P]) int {
			if a.Place.Less(b.Place) {
				return -1
			}
			return +1
		})
	}
	return slices.Collect(maps.Values(lists))
}
