package core

import (
	"cmp"
	"math"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/internal/cluster"
	"github.com/berth-scheduler/berth/internal/core/internal/queue"
	"github.com/berth-scheduler/berth/internal/core/internal/rules"
	"github.com/berth-scheduler/berth/internal/core/internal/search"
	"github.com/berth-scheduler/berth/internal/core/internal/share"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// crowd is how many pods it takes for a node's waste to be counted in full.
const crowd = 200

// A lot is twins that a trial left waiting.
type lot struct {
	*suitability
	class   *cluster.Class
	pods    []*pod // oldest first
	request search.Request
	seated  int
	// packed is how many were seated in the end, and verdict why the others were not.
	packed  int
	verdict verdict
}

func (l *lot) isDone() bool { return l.seated == len(l.pods) || shortage(l.class) != nil }

// isSociable reports whether placing other pods can make room for these.
func (l *lot) isSociable() bool {
	spec := l.class.Spec
	return len(spec.PodAffinity.Required) > 0 || slices.ContainsFunc(spec.Spread, func(c model.SpreadConstraint) bool { return !c.Preferred })
}

// spreadsWidely reports whether its pods must be spread, but not over single nodes.
func (l *lot) spreadsWidely() bool {
	spread := l.class.Spec.Spread
	return len(spread) > 0 && !slices.ContainsFunc(spread, func(c model.SpreadConstraint) bool {
		return !c.Preferred && c.TopologyKey == model.LabelHostname
	})
}

// A packing rehearses what a bin packer would buy for the pods that wait, under the real filters.
type packing struct {
	*rehearsal
	buyer  *buyer
	basket basket
	lots   []*lot
	// seats is how many more pods may be seated, and within the domain that they must keep to.
	seats  int
	within []rules.Filter
	// waste is added to each node's price.
	waste float64
	// reused counts the seats that were ever found without opening a node.
	reused  int
	lessons map[string]*lesson
}

// pack adds to a basket for the pods that its trial has left waiting. Groups go first, as the hardest to please.
func (b *buyer) pack(from basket) *packing {
	k := &packing{rehearsal: b.rehearse(), buyer: b, basket: from.clone(), lessons: map[string]*lesson{}}
	b.lookAs(viewer{})
	loose, gangs := k.gather()
	b.sizeUp(k.lots)
	k.waste = wasteOf(k.lots)
	for _, lots := range gangs {
		k.packGang(lots)
	}
	k.seats, k.within = math.MaxInt, nil
	k.packLots(loose, b.offers)
	for _, l := range loose {
		l.verdict = k.verdictOn(l)
	}
	for _, l := range k.lots {
		l.packed = l.seated
	}
	bought := k.basket.clone()
	k.end()
	k.basket = bought
	return k
}

// wasteOf returns the worth of the room that the scheduler will leave on a node, since it takes pods as they come:
// about that of one pod. Without it, many small nodes that only a packer could fill would seem the best value.
func wasteOf(lots []*lot) float64 {
	worth, pods := 0.0, 0
	for _, l := range lots {
		if len(l.offers) > 0 {
			worth, pods = worth+l.worth*float64(len(l.pods)), pods+len(l.pods)
		}
	}
	return worth / float64(max(pods, crowd))
}

// gather sorts into lots the pods that a node could help. The gangs come most important first.
func (k *packing) gather() (loose []*lot, gangs [][]*lot) {
	byTwins, byGang := map[queue.Twins]*lot{}, map[*gang]int{}
	for _, p := range k.buyer.waiting {
		if p.Record.State != model.Pending || k.buyer.beyondHelp(p) != 0 {
			continue
		}
		k.steps = append(k.steps, k.without(p)) // room that is set aside for it is no obstacle to it
		twins := k.twins(p)
		l := byTwins[twins]
		if l == nil {
			l = &lot{class: p.Class, request: k.searchFor(p.Record, p.Class)}
			l.request.Patient = l.request.Avoid != nil
			byTwins[twins], k.lots = l, append(k.lots, l)
			g := k.gangOf(p.Record)
			if at, known := byGang[g]; g == nil {
				loose = append(loose, l)
			} else if known {
				gangs[at] = append(gangs[at], l)
			} else {
				byGang[g], gangs = len(gangs), append(gangs, []*lot{l})
			}
		}
		l.pods = append(l.pods, p)
	}
	slices.SortStableFunc(gangs, func(a, b []*lot) int { return cmp.Compare(b[0].class.Spec.Priority, a[0].class.Spec.Priority) })
	return loose, gangs
}

// packLots seats all that it can: in the room that there is, and then on new nodes of some offers.
func (k *packing) packLots(lots []*lot, offers []*nodeOffer) {
	lots = slices.Clone(lots)
	slices.SortStableFunc(lots, func(a, b *lot) int { return cmp.Compare(b.worth, a.worth) })
	for again := true; again; {
		before := k.seats
		for _, l := range lots {
			k.seatAnywhere(l)
		}
		k.auction(bidsOf(lots, offers))
		lots = slices.DeleteFunc(lots, func(l *lot) bool { return l.isDone() || !l.isSociable() })
		again = len(lots) > 0 && k.seats < before
	}
}

func (k *packing) seatAnywhere(l *lot) {
	request := l.request
	request.Own = slices.Concat(request.Own, k.within)
	for k.seats > 0 && !l.isDone() && !k.buyer.cancelled() {
		n := k.searcher.Best(&request)
		if n == nil {
			return
		}
		k.seat(l, n)
		k.reused++
	}
}

func (k *packing) seat(l *lot, n *cluster.Node) {
	vacate := k.occupy(k.seatOn(l.pods[l.seated], n, 0), share.Used)
	l.seated, k.seats = l.seated+1, k.seats-1
	k.steps = append(k.steps, func() {
		vacate()
		l.seated, k.seats = l.seated-1, k.seats+1
	})
}
