package share

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/berth-scheduler/berth/core/model"
)

// Statuses returns how every queue stands, by name.
func (b *Books) Statuses() []model.QueueStatus {
	names := slices.Sorted(maps.Keys(b.queues))
	children := map[*Queue][]*Queue{}
	for _, name := range names {
		children[b.queues[name].parent] = append(children[b.queues[name].parent], b.queues[name])
	}
	fair := map[*Queue]float64{nil: 1}
	var divide func(parent *Queue)
	divide = func(parent *Queue) {
		for i, part := range b.divide(fair[parent], children[parent]) {
			fair[children[parent][i]] = part
			divide(children[parent][i])
		}
	}
	divide(nil)

	statuses := make([]model.QueueStatus, len(names))
	for i, name := range names {
		q := b.queues[name]
		statuses[i] = model.QueueStatus{
			Queue: q.Record, Used: q.used.totals(), Backlog: q.waiting.totals(),
			PlacedPods: q.used.countPods(), PendingPods: q.waiting.countPods(), FairShare: fair[q],
		}
		statuses[i].DominantResource, statuses[i].Share = b.dominant(&q.used)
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

// divide shares out a fraction of the cluster by weight. No sibling gets more than it wants or may have,
// nor less than it is guaranteed of that.
func (b *Books) divide(whole float64, siblings []*Queue) []float64 {
	if len(siblings) == 0 {
		return nil
	}
	least, most, parts := make([]float64, len(siblings)), make([]float64, len(siblings)), make([]float64, len(siblings))
	for i, q := range siblings {
		var demand sum
		demand.addSum(&q.used, +1)
		demand.addSum(&q.waiting, +1)
		resource, wanted := b.dominant(&demand)
		most[i] = wanted
		for _, limit := range q.limit {
			if asked := demand.get(limit.Name); asked.exceeds(units(limit.Amount)) {
				most[i] = min(most[i], wanted*units(limit.Amount).float()/asked.float())
			}
		}
		guarantee, _ := q.Record.Guarantee.Get(resource)
		least[i] = min(b.fraction(resource, units(guarantee)), most[i], whole)
	}
	// Bisection finds what one unit of weight gets.
	low, high := 0.0, whole
	for range 60 {
		level, total := (low+high)/2, 0.0
		for i, q := range siblings {
			parts[i] = min(max(level*float64(q.Record.Weight), least[i]), most[i])
			total += parts[i]
		}
		if total > whole {
			high = level
		} else {
			low = level
		}
	}
	for i := range parts {
		parts[i] = math.Round(parts[i]*1e9) / 1e9
	}
	return parts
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
