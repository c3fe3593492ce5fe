package core

import (
	"cmp"
	"math"
	"slices"

	"github.com/berth-scheduler/berth/core/internal/cluster"
	"github.com/berth-scheduler/berth/core/internal/queue"
	"github.com/berth-scheduler/berth/core/internal/rules"
	"github.com/berth-scheduler/berth/core/internal/search"
	"github.com/berth-scheduler/berth/core/internal/share"
	"github.com/berth-scheduler/berth/core/model"
)

const (
	// Value for money is graded in steps of half a percent, so that offers which are as good tie.
	gradesPerE = 200
	// missesPerStride is how many lots must fail to fit a node for the packer to look at fewer of the rest.
	missesPerStride = 8
)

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
	p, account := l.pods[l.seated], &l.class.Account
	seat := k.seatOn(p, n, 0)
	double := &cluster.Pod{Record: p.Record, Class: p.Class, Grants: seat.grants, Ports: model.NumberPorts(p.Record.Spec.Ports, seat.ports)}
	charge := account.ChargeFor(seat.grants)
	k.cluster.Count(double, n)
	k.books.Post(account, charge, share.Used, +1)
	l.seated, k.seats = l.seated+1, k.seats-1
	k.steps = append(k.steps, func() {
		k.cluster.Uncount(double)
		k.books.Post(account, charge, share.Used, -1)
		l.seated, k.seats = l.seated-1, k.seats+1
	})
}

// A bid is how well an offer did when a node of it was last filled.
type bid struct {
	*nodeOffer
	// lots are those that suit it, dearest first, and stale counts the looks at some that were done.
	lots  []*lot
	stale int
	grade int
	// One that took nothing rests, for longer each time. These count in nodes bought.
	failedAt, rest int
}

func bidsOf(lots []*lot, offers []*nodeOffer) []*bid {
	bids, byOffer := make([]*bid, len(offers)), make(map[*nodeOffer]*bid, len(offers))
	for i, o := range offers {
		bids[i] = &bid{nodeOffer: o, grade: math.MaxInt, failedAt: -1}
		byOffer[o] = bids[i]
	}
	for _, l := range lots {
		if l.isDone() {
			continue
		}
		for _, o := range l.offers {
			if b := byOffer[o]; b != nil {
				b.lots = append(b.lots, l)
			}
		}
	}
	return bids
}

// auction buys, one after another, the node that is the best value. Bids mostly fall as pods are seated, so only
// the leader's is brought up to date: it wins if it still about leads.
func (k *packing) auction(bids []*bid) {
	for k.seats > 0 && !k.buyer.cancelled() {
		leader := k.leader(bids)
		if leader == nil {
			return
		}
		mark := len(k.steps)
		aboard := k.fill(leader)
		if len(aboard) == 0 {
			leader.failedAt, leader.rest = k.basket.nodes, min(2*leader.rest+1, maxBought)
			k.rewind(mark)
			continue
		}
		leader.failedAt, leader.rest = -1, 0
		if leader.grade < k.leader(bids).grade-1 {
			k.rewind(mark)
			continue
		}
		k.keep(leader.nodeOffer)
		for _, l := range aboard {
			if l.isSociable() {
				k.seatAnywhere(l)
			}
		}
	}
}

// keep buys the node that has just been filled.
func (k *packing) keep(o *nodeOffer) {
	k.basket.add(o, 1)
	k.steps = append(k.steps, func() { k.basket.add(o, -1) })
}

// leader prefers, of bids that are as good, the larger node and then the less used location. One that rests
// leads only if all do, and never if nothing has been bought since it failed.
func (k *packing) leader(bids []*bid) (leader *bid) {
	rank := func(b *bid) int {
		if b.failedAt+b.rest > k.basket.nodes {
			return math.MinInt
		}
		return b.grade
	}
	for _, b := range bids {
		if len(b.lots) == 0 || b.failedAt == k.basket.nodes || leader != nil && rank(b) < rank(leader) || k.buyer.allowance(&k.basket, b.nodeOffer) == 0 {
			continue
		}
		if leader == nil || cmp.Or(cmp.Compare(rank(b), rank(leader)), cmp.Compare(b.price, leader.price),
			cmp.Compare(k.basket.counts[leader.index], k.basket.counts[b.index])) > 0 {
			leader = b
		}
	}
	return leader
}

// fill opens a node, seats on it the dearest pods that fit, and grades it. It returns the lots that got a seat.
func (k *packing) fill(b *bid) (aboard []*lot) {
	for len(b.lots) > 0 && b.lots[0].isDone() {
		b.lots = b.lots[1:]
	}
	if b.stale > len(b.lots) {
		b.lots, b.stale = slices.DeleteFunc(b.lots, (*lot).isDone), 0
	}
	n := b.open(k.rehearsal)
	var worth float64
	for i, misses := 0, 0; i < len(b.lots) && k.seats > 0; i += 1 + misses/missesPerStride {
		l := b.lots[i]
		if l.isDone() {
			b.stale++
		} else if seated := k.seatOnNew(l, n); seated > 0 {
			worth, aboard = worth+float64(seated)*l.worth, append(aboard, l)
		} else if len(aboard) > 0 {
			misses++
		}
	}
	if len(aboard) > 0 {
		b.grade = int(math.Round(gradesPerE * math.Log(worth/b.price)))
	}
	return aboard
}

// seatOnNew lets a lot that may begin on a node fill it, however uneven that leaves the zones. The others then
// catch up node by node, whereas pod by pod every node would seem a waste.
func (k *packing) seatOnNew(l *lot, n *cluster.Node) (seated int) {
	heed := func(f rules.Filter) bool {
		return seated == 0 || f.Rule() != rules.PodTopologySpread || !l.spreadsWidely()
	}
	for need := &l.class.Need; k.seats > 0 && !l.isDone(); seated++ {
		room := &k.cluster.Rooms()[n.Slot]
		if need.CPU > max(room.CPU.Free(), 0) || need.Memory > max(room.Memory.Free(), 0) || k.searcher.Obstacle(&l.request, n, heed) != nil {
			break
		}
		k.seat(l, n)
	}
	return seated
}
