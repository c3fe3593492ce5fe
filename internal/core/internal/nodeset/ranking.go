package nodeset

import (
	"math"
	"math/bits"
	"slices"
)

const (
	fanoutBits = 4
	fanout     = 1 << fanoutBits
	// unknown is the bound of a word that has yet to be looked at.
	unknown = math.MaxInt32
	none    = -1
)

// Ranking finds the slot with the greatest value within one zone of a Meet, in a few steps.
//
// It is a tree over the words. Each leaf is no less than the greatest value that the Meet's steady terms
// allow in its word, and each branch is the greatest below it. A value that rises, or a slot that comes to be
// allowed, must be made known by Spoil. A fall is noticed when a search gets there, and costs nothing until then.
// The loose terms can only lower a value, so the tree bounds a search under any of them.
type Ranking struct {
	// tiers are the leaves, then the branches over each fanout of those, and so on up to one root.
	tiers [][]int32

	// These are the search that is under way.
	nodes  *Meet
	zone   Set
	values *Planes
	bar    int64 // what a slot must reach to be better than the one found
	found  int
}

// NewRanking returns one that knows nothing, for sets of the given length.
func NewRanking(words int) *Ranking {
	r := &Ranking{}
	for width := words; ; {
		r.tiers = append(r.tiers, make([]int32, (width+fanout-1)&^(fanout-1)))
		if width = (width + fanout - 1) / fanout; width == 1 {
			break
		}
	}
	r.tiers = append(r.tiers, make([]int32, 1))
	r.SpoilAll()
	return r
}

// Spoil forgets what is known of a slot's word.
func (r *Ranking) Spoil(slot int) {
	for tier, at := 0, slot>>6; tier < len(r.tiers) && r.tiers[tier][at] != unknown; tier, at = tier+1, at>>fanoutBits {
		r.tiers[tier][at] = unknown
	}
}

// SpoilAll forgets everything.
func (r *Ranking) SpoilAll() {
	for _, tier := range r.tiers {
		for i := range tier {
			tier[i] = unknown
		}
	}
}

// Best returns the greatest value among the nodes of a zone, and the lowest slot that has it. It returns
// false if none reaches floor. The zone and the Meet's steady terms must be the same at every call.
func (r *Ranking) Best(nodes *Meet, zone int, values *Planes, floor int64) (value int64, slot int, ok bool) {
	r.nodes, r.zone, r.values, r.found = nodes, nodes.zones[zone], values, none
	root := len(r.tiers) - 1
	if r.tiers[root][0] == unknown {
		r.learn(root, 0)
	}
	// Going straight for the best that there may be spares the lesser ones. If the search finds none and
	// yet the tree stands, the loose terms have ruled them out.
	for tried := int64(unknown); r.found == none && int64(r.tiers[root][0]) >= floor && tried > floor; {
		if r.bar = int64(r.tiers[root][0]); r.bar == tried {
			r.bar = floor
		}
		tried = r.bar
		r.search(root, 0)
	}
	return r.bar - 1, r.found, r.found != none
}

// learn works out all that is unknown below a branch.
func (r *Ranking) learn(tier, at int) int32 {
	best := int32(none)
	if tier > 0 && at<<fanoutBits < len(r.tiers[tier-1]) {
		for i, bound := range r.tiers[tier-1][at<<fanoutBits:][:fanout] {
			if bound == unknown {
				bound = r.learn(tier-1, at<<fanoutBits|i)
			}
			best = max(best, bound)
		}
	} else if tier == 0 && at < r.nodes.Words() {
		if slots := r.nodes.SteadyWord(at) & r.zone[at]; slots != 0 {
			value, _ := r.values.top(Word{at, slots})
			best = int32(value)
		}
	}
	r.tiers[tier][at] = best
	return best
}

// search looks below a branch for slots that reach the bar, and lowers the bounds that prove too high.
func (r *Ranking) search(tier, at int) {
	bound, children, lowered := r.tiers[tier][at], r.tiers[tier-1][at<<fanoutBits:][:fanout], false
	for i, before := range children {
		if int64(before) < r.bar {
			continue
		}
		if child := at<<fanoutBits | i; tier > 1 {
			r.search(tier-1, child)
		} else if allowed := within(r.nodes.loose, child, r.zone[child]); allowed != 0 {
			children[i] = r.consider(child, allowed)
		}
		if lowered = lowered || children[i] != before; r.bar > int64(bound) {
			break
		}
	}
	if lowered {
		r.tiers[tier][at] = slices.Max(children)
	}
}

// consider looks at a word of which the loose terms allow some slots, and returns what its leaf should be.
func (r *Ranking) consider(word int, allowed uint64) int32 {
	steady := r.nodes.SteadyWord(word) & r.zone[word]
	if steady == 0 {
		return none
	}
	leaf, top := r.values.top(Word{word, steady})
	value := leaf
	if top &= allowed; top == 0 && leaf > r.bar {
		value, top = r.values.top(Word{word, steady & allowed})
	}
	if top != 0 && value >= r.bar {
		r.bar, r.found = value+1, word<<6|bits.TrailingZeros64(top)
	}
	return int32(leaf)
}

// Bytes returns about how much memory it takes.
func (r *Ranking) Bytes() int {
	if r == nil {
		return 0
	}
	return 5*len(r.tiers[0]) + 200
}
