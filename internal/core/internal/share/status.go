package share

import (
	"fmt"
	"maps"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// Statuses returns how every queue stands, by name.
func (b *Books) Statuses() []model.QueueStatus {
	names := slices.Sorted(maps.Keys(b.queues))
	dues := b.newDues(names)
	statuses := make([]model.QueueStatus, len(names))
	for i, name := range names {
		q := b.queues[name]
		statuses[i] = model.QueueStatus{
			Queue: q.Record, Used: q.used.totals(), Backlog: q.waiting.totals(),
			PlacedPods: q.used.countPods(), PendingPods: q.waiting.countPods(),
		}
		statuses[i].DominantResource, statuses[i].Share = b.dominant(&q.used)
		resource := statuses[i].DominantResource
		if statuses[i].Share == 0 {
			resource, _ = b.dominant(&q.waiting)
		}
		statuses[i].FairShare = dues.of(q, resource)
	}
	return statuses
}

func (b *Books) dominant(s *sum) (resource string, share float64) {
	for name, a := range s.all() {
		if f := b.fraction(name, a); f > share || f == share && name < resource {
			resource, share = name, f
		}
	}
	return resource, share
}

// Standing says how a queue stands, for a pod that waits in it with this charge.
func (b *Books) Standing(q *Queue, c Charge) string {
	text := fmt.Sprintf("queue %s (weight %d) holds ", q.name, q.Record.Weight)
	if resource, share := b.dominant(&q.used); share == 0 {
		text += "nothing"
	} else {
		text += fmt.Sprintf("%s of the cluster's %s %s (%.3g%%)",
			q.used.get(resource).total(resource).Quantity(), b.capacity.get(resource).total(resource).Quantity(), resource, 100*share)
	}
	if q.isOwed(c) {
		return text + ", and this is within its guarantee"
	}
	for _, g := range q.Record.Guarantee {
		if q.settled.get(g.Name).plus(c.get(g.Name)).exceeds(units(g.Amount)) {
			return fmt.Sprintf("%s, and this is beyond its guarantee of %s %s", text, model.FormatAmount(g.Name, g.Amount), g.Name)
		}
	}
	return text
}
