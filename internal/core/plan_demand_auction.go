package core

import (
	"cmp"
	"math"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/internal/cluster"
	"github.com/berth-scheduler/berth/internal/core/internal/rules"
)

const (
	// Value for money is graded in steps of half a percent, so that offers which are as good tie.
	gradesPerE = 200
	// missesPerStride is how many lots must fail to fit a node for the packer to look at fewer of the rest.
	missesPerStride = 8
)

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
		b.grade = int(math.Round(gradesPerE * math.Log(worth/(b.price+k.waste))))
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
