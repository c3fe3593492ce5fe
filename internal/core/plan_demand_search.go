package core

import (
	"fmt"
	"iter"
	"slices"
)

const (
	// Topping up has this many rounds whatever they cost, and more while it has spent less than the effort.
	leastTopUps, mostTopUps = 2, 16
	topUpEffort             = 300_000
	// It gives up on a basket that has both so many times the cost of the first, and so many more nodes.
	maxOverspend, maxExtraNodes = 2, 8
	// bargainEffort is for making a basket cheaper. A trial's worth of it buys this many glances.
	bargainEffort    = 60_000
	glancesPerEffort = 20
)

// buy returns the best trial that it finds, and leaves the cluster as that did. It is given the present one.
func (b *buyer) buy(present *trial) *trial {
	best, present := b.topUp(present)
	if best.nodes > 0 {
		h := haggle{buyer: b, best: best, present: present, until: b.effort + bargainEffort, tried: map[string]bool{}}
		h.run()
		best, present = h.best, h.present
	}
	if present != best {
		return b.try(best.basket)
	}
	return best
}

// topUp adds nodes for what each trial leaves. A profile that spreads also gives those to the pods that had
// room already, so it adds ever more of them.
func (b *buyer) topUp(present *trial) (best, last *trial) {
	best = present
	var first *trial
	isTooDear := func(k *basket) bool {
		return first != nil && k.nodes > first.nodes+maxExtraNodes && b.costOf(k) > maxOverspend*first.cost
	}
	for round := 0; round <= leastTopUps || round <= mostTopUps && b.effort < topUpEffort; round++ {
		packed := b.pack(present.basket).basket
		if packed.nodes == present.nodes || isTooDear(&packed) || b.cancelled() {
			break
		}
		for times := 1 << max(round-1, 0); times > 1; times /= 2 {
			if more := b.multiply(&present.basket, &packed, times); !isTooDear(&more) {
				packed = more
				break
			}
		}
		if present = b.try(packed); first == nil {
			first = present
		}
		if len(present.placed) > len(best.placed) {
			best = present
		}
	}
	return best, present
}

// multiply returns a basket that is some times as far from one as another is, within the limits.
func (b *buyer) multiply(from, to *basket, times int) basket {
	more := to.clone()
	for i, o := range b.offers {
		more.add(o, min((to.counts[i]-from.counts[i])*(times-1), b.allowance(&more, o)))
	}
	return more
}

// A haggle looks for a cheaper basket that places the same pods, by small changes to the best so far.
type haggle struct {
	*buyer
	best, present  *trial
	until, glances int
	tried          map[string]bool
}

// swaps are how many nodes are taken out of a basket and put in, the likeliest to pay first.
var swaps = []struct{ out, in int }{{1, 1}, {2, 1}, {1, 2}, {2, 2}, {3, 1}, {3, 2}, {1, 3}, {2, 3}, {4, 2}, {3, 3}}

func (h *haggle) run() {
	// Nodes that nobody needs are worth a trial, however large. That may leave others unused in their turn.
	for first := true; first || !h.isOver(); first = false {
		used := h.best.clone()
		for i, o := range h.offers {
			used.add(o, -h.best.unused[i])
		}
		if used.nodes == h.best.nodes || !h.accepts(used) {
			break
		}
	}
	for h.shed(); !h.isOver() && h.swap(); {
		h.shed()
	}
}

// isOver allows for one more trial, and for then going back to the best.
func (h *haggle) isOver() bool {
	return h.effort+h.glances/glancesPerEffort+3*len(h.best.placed) > h.until || h.cancelled()
}

// shed takes nodes out: many at a time, and then fewer.
func (h *haggle) shed() {
	for step := max(slices.Max(h.best.counts)/8, 1); step > 0; step /= 2 {
		for _, o := range h.offers {
			for h.best.counts[o.index] >= step && !h.isOver() {
				fewer := h.best.clone()
				if fewer.add(o, -step); !h.isPromising(&fewer) || !h.accepts(fewer) {
					break
				}
			}
		}
	}
}

// swap reports whether it found some nodes for which cheaper ones will do.
func (h *haggle) swap() bool {
	for _, swap := range swaps {
		k := h.best.clone()
		for range h.changes(&k, h.offers, swap.out, -1) {
			for range h.changes(&k, h.offers, swap.in, +1) {
				if h.isPromising(&k) && h.accepts(k) {
					return true
				}
			}
		}
	}
	return false
}

// changes gives a basket in turn every way of having some more nodes (+1) or fewer (-1), and stays below the best's cost.
func (h *haggle) changes(k *basket, offers []*nodeOffer, count, sign int) iter.Seq[struct{}] {
	var visit func(offers []*nodeOffer, count int, yield func(struct{}) bool) bool
	visit = func(offers []*nodeOffer, count int, yield func(struct{}) bool) bool {
		if count == 0 {
			return yield(struct{}{})
		}
		spare := h.best.cost - h.costOf(k)
		for i, o := range offers {
			if sign < 0 && k.counts[o.index] == 0 || sign > 0 && (o.price >= spare || h.allowance(k, o) == 0) {
				continue
			}
			h.glances++
			k.add(o, sign)
			more := !h.isOver() && visit(offers[i:], count-1, yield)
			if k.add(o, -sign); !more {
				return false
			}
		}
		return true
	}
	return func(yield func(struct{}) bool) { visit(offers, count, yield) }
}

// isPromising reports whether a basket is cheaper than the best, and not plainly too small.
func (h *haggle) isPromising(k *basket) bool {
	var room bulk
	for i, o := range h.offers {
		room = room.plus(o.free, k.counts[i])
	}
	return room.cpu >= h.best.load.cpu && room.memory >= h.best.load.memory && isCheaper(h.costOf(k), h.best.cost)
}

// accepts tries a basket, which becomes the best if it places every pod that the best did.
func (h *haggle) accepts(k basket) bool {
	name := fmt.Sprint(k.counts)
	if h.tried[name] {
		return false
	}
	h.tried[name], h.present = true, h.try(k)
	if slices.ContainsFunc(h.best.placed, func(p *pod) bool { return !isLive(p) }) {
		return false
	}
	h.best = h.present
	return true
}
