package core

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/core/internal/cluster"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// These bound the nodes that one plan suggests, and those with their daemons.
const maxBought, maxBoughtWithDaemons = 100_000, 1_000_000

// A buyer finds nodes for the waiting pods.
//
// A packer proposes a basket of nodes, but only a trial is believed: the basket is registered, and the real
// scheduler places what it can. What is left is packed in its turn, to top the basket up. Every answer is
// that of the last trial, so the packer's guesses can cost money but never break the promise.
type buyer struct {
	*Scheduler
	cancelled func() bool
	waiting   []*pod // oldest first
	offers    []*nodeOffer
	coming    []arrival
	// room is how many nodes may be bought in all.
	room int

	shapes      map[*cluster.Class]string
	suitability map[string]*suitability // by shape

	// These are the trial's: the head before any, the nodes that the present one added, and the work of all.
	start  Head
	added  []*cluster.Node
	effort int
}

// Demand says what is waiting, which nodes would place it, and which can be spared. It uses the scheduler up,
// and returns nil once it is cancelled.
func (s *Scheduler) Demand(query *model.DemandQuery, cancelled func() bool) *model.Demand {
	b := s.newBuyer(query, cancelled)
	idle := s.idleNodes(query.Removable)

	b.schedule()
	demand := &model.Demand{Waiting: b.census(), Coming: len(b.coming)}
	final := b.try(b.emptyBasket())
	demand.PlacedAnyway = len(final.placed)
	if len(b.offers) > 0 {
		final = b.buy(final)
		demand.Unmet = b.unmet(final)
	}
	if cancelled() {
		return nil
	}
	demand.Placed, demand.Purchases = len(final.placed), b.purchases(final)
	if s.hold().Cause == 0 {
		demand.Idle = slices.DeleteFunc(idle, func(n model.IdleNode) bool { return s.whyInUse(s.cluster.Node(n.Name)) != "" })
		demand.Emptiable, demand.Untried = s.emptiableNodes(query.Removable, b.added, final.placed, cancelled)
	}
	if cancelled() {
		return nil
	}
	return demand
}

func (s *Scheduler) newBuyer(query *model.DemandQuery, cancelled func() bool) *buyer {
	b := &buyer{Scheduler: s, cancelled: cancelled, shapes: map[*cluster.Class]string{}, suitability: map[string]*suitability{}}
	// Nothing confirms a trial's pods, and no node is worth buying for want of that.
	s.settings.MaxUnconfirmed = 0
	s.cluster.SetPolicy(policyOf(&s.settings))
	s.doWhatIsDue()

	hasOwnPods := map[string]bool{}
	for p := range s.pods.All() {
		if p.Record.State == model.Pending {
			b.waiting = append(b.waiting, p)
		}
		if p.Node == nil && p.Class.BelongsToNode {
			hasOwnPods[p.Record.Node], hasOwnPods[p.Record.Spec.NodeName] = true, true
		}
	}
	slices.SortFunc(b.waiting, bySequence)
	for _, p := range b.waiting {
		if s.isOutOfTime(p.Record) { // a trial could not bring it back once it had given up
			s.amend(p, func(record *model.Pod) { record.GiveUpAt, record.WaitDeadline = 0, 0 })
		}
	}

	b.offers = offersOf(query)
	b.room = maxBought
	for _, o := range b.offers {
		b.room = min(b.room, maxBoughtWithDaemons/(1+len(o.daemons)))
		for _, name := range o.Coming {
			if s.Node(name) == nil {
				b.coming = append(b.coming, arrival{o, name, !hasOwnPods[name]})
			}
		}
	}
	b.room = min(limit(s.settings.MaxNodes, maxNodes)-s.cluster.Size()-len(b.coming), b.room)

	s.doWhatIsDue()
	s.Commit()
	s.head.Review = Review{At: s.now} // so that none has to be waited for
	b.start = s.head
	return b
}

func (b *buyer) purchases(final *trial) (purchases []model.Purchase) {
	for i, o := range b.offers {
		if count := final.counts[i]; count > 0 {
			purchases = append(purchases, model.Purchase{
				Type: o.kind.Name, Location: o.Name, Count: count, Pods: final.pods[i], Cost: float64(count) * o.kind.Price,
			})
		}
	}
	return purchases
}
