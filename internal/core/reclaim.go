package core

import (
	"fmt"
	"iter"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/internal/cluster"
	"github.com/berth-scheduler/berth/internal/core/internal/share"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// An evictor is the judge of who may be evicted for a party: pods of lower priority in its own queue, and
// pods of other queues that its own has a claim against. A gang goes down to its minimum, or whole.
type evictor struct {
	*review
	warrant
	own    *gang                  // whose other members the party needs
	wealth map[*share.Queue]int64 // negative for a queue that gives nothing
	wholes map[*gang]share.Charge // nil for a gang that cannot go whole
}

func (r *review) evictorFor(party *party) *evictor {
	return &evictor{
		review: r, warrant: r.warrantOf(party), own: r.gangOf(party.lead.Record),
		wealth: map[*share.Queue]int64{}, wholes: map[*gang]share.Charge{},
	}
}

// mayEvictFor is false where Searcher.Preemption has had the last word.
func (r *review) mayEvictFor(party *party) bool {
	var stalledOn []string
	for _, g := range party.guests {
		if g.Record.Spec.NeverPreempts || party.gang == nil && r.replaced(g.Record) != nil {
			return false
		}
		stalledOn = append(stalledOn, g.Record.StalledOn...)
	}
	return !r.settings.PauseEvictions && len(r.stalledOn(stalledOn)) < maxStalled &&
		(r.books.Contested() || len(r.gangs.byKey) > 0 || shortage(party.lead.Class) != nil)
}

func (e *evictor) candidates(short *share.Shortage) iter.Seq[*pod] {
	return func(yield func(*pod) bool) {
		for p := range e.setAside {
			if _, ok := e.price(&p.Pod); ok && !yield(p) {
				return
			}
		}
		for class := range e.classesFor(&e.warrant, short) {
			for _, held := range class.Pods {
				if held.Is(cluster.Evictable) && !yield(e.pods.Get(held.Record.Key)) {
					return
				}
			}
		}
	}
}

// price spares budgets, then takes from the richest queue and its own last, then goes by priority and youth.
// It is asked of every pod, so it seldom reads a record.
func (e *evictor) price(p *cluster.Pod) (price, bool) {
	from := p.Class.Account.Queue
	if p.Is(cluster.Reserved) {
		return price{-1}, e.overrides(p)
	}
	if !e.mayAsk(p) {
		return price{}, false
	}
	cost := price{0, 1, 2 * int64(p.Priority()), -int64(p.Started)}
	if from != e.queue {
		cost[1] = -e.wealthOf(from)
	}
	if p.SpentBudget() != nil {
		cost[0] += 2
	}
	if e.short != nil && !p.Class.Account.Relieves(e.short) {
		cost[0]++
	}
	if p.Class.Spec.Group != nil {
		if g := e.gangOf(p.Record); g != nil && g.live <= g.minimum() {
			cost[2]++
		}
	}
	return cost, true
}

func (e *evictor) mayAsk(p *cluster.Pod) bool {
	from := p.Class.Account.Queue
	switch {
	case !p.Is(cluster.Evictable), e.own != nil && e.gangOf(p.Record) == e.own:
		return false
	case from == e.queue:
		return p.Priority() < e.priority
	case p.Class.BelongsToNode || e.wealthOf(from) < 0:
		return false
	}
	ripe := ripeAt(p)
	e.lookAgainAt(ripe)
	return ripe <= e.now
}

func (e *evictor) wealthOf(q *share.Queue) int64 {
	wealth, known := e.wealth[q]
	if !known {
		if wealth = -1; e.claim.MayTake(q, nil) {
			wealth = e.claim.Wealth(q)
		}
		e.wealth[q] = wealth
	}
	return wealth
}

func (e *evictor) admit(p *pod, gone loss) (ok bool, whole share.Charge) {
	g := e.gangOf(p.Record)
	switch {
	case p.Record.Nomination != nil:
		return true, nil
	case g == nil || g.live-gone.members > g.minimum():
		return e.mayTake(p.Class.Account.Queue, p.Priority(), p.charge()), nil
	}
	total, known := e.wholes[g]
	if !known {
		// Those that have gone already are on no node, and are no longer asked.
		members := g.where(isLive)
		if !slices.ContainsFunc(members, func(p *pod) bool { return p.Node != nil && !e.mayAsk(&p.Pod) }) {
			for _, member := range members {
				total = total.Plus(member.charge())
			}
		}
		e.wholes[g] = total
	}
	if whole = total.Minus(gone.charge); whole == nil || !e.mayTake(p.Class.Account.Queue, p.Priority(), whole) {
		return false, nil
	}
	return true, whole
}

// planEvictions returns seats for a party and the pods to evict for them, or nothing.
func (r *review) planEvictions(party *party) (seats []seat, victims []*pod) {
	if !r.mayEvictFor(party) || r.isInVain(party) {
		return nil, nil
	}
	room := r.clearFor(party, func() judge { return r.evictorFor(party) }, r.evictionLists, nil)
	if room.noNode {
		r.foundNoNode(party)
	}
	return room.seats, room.leavers
}

// evictFor makes room for a party, and reports whether it could.
func (r *review) evictFor(party *party) bool {
	seats, victims := r.planEvictions(party)
	if seats == nil {
		return false
	}
	lead, until := party.lead, r.now.Add(model.DefaultGracePeriod)
	for _, victim := range victims {
		r.order.Touch(victim.Class.Account.Queue)
		switch g := r.gangOf(victim.Record); {
		case victim.Record.Nomination != nil:
			r.cancelNomination(victim)
			continue
		case g != nil && g.live <= g.minimum():
			r.amendGang(g, func(record *model.Group) { record.Stopping = true })
		}
		if queue := lead.Class.Account.Queue; queue != victim.Class.Account.Queue {
			r.evict(victim, model.Reclaimed, fmt.Sprintf("queue %s is owed its room", queue.Record.Name))
		} else {
			r.evict(victim, model.Preempted, party.namedTo(victim.Record.Namespace)+" needs its room")
		}
		r.forecast.noteIfVacating(&victim.Pod)
		until = max(until, victim.Record.Eviction.Deadline)
	}
	for _, seat := range seats {
		for _, leaving := range r.cluster.Ladder(seat.node.Slot).Vacating {
			until = max(until, leaving.Record.Eviction.Deadline)
		}
	}
	// It lapses just after its victims turn overdue, so that they are seen to be.
	r.nominate(party, seats, model.Nomination{Until: until + 1})
	return true
}

func (p *party) namedTo(namespace string) string {
	if p.gang == nil || p.gang.record.Namespace != namespace {
		return p.lead.Record.NamedTo(namespace)
	}
	return "group " + p.gang.record.String()
}
