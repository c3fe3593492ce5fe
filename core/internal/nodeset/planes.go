package nodeset

import "math/bits"

// Planes is a small integer for each slot, kept as one set for each of its bits. The greatest value
// within any set is then found in one pass per bit, however many values there are.
type Planes struct {
	words, depth int
	bits         []uint64 // the planes of one word lie together
}

// NewPlanes returns zeros for sets of the given length, with room for values up to limit.
func NewPlanes(words int, limit int64) Planes {
	depth := bits.Len64(uint64(limit))
	return Planes{words, depth, make([]uint64, words*depth)}
}

// Set gives the slot a value.
func (p *Planes) Set(slot int, value int64) {
	planes, shift := p.bits[slot>>6*p.depth:][:p.depth], slot&63
	for i := range planes {
		planes[i] = planes[i]&^(1<<shift) | uint64(value>>(i&63)&1)<<shift
	}
}

// Best returns the greatest value among the slots, and those that have it. It overwrites slots.
// If that value is below floor it returns no slots.
func (p *Planes) Best(slots Sparse, floor int64) (int64, Sparse) {
	best, winners := floor, slots[:0]
nextWord:
	for _, word := range slots {
		planes := p.bits[word.Index*p.depth:][:p.depth]
		var value int64
		for i := len(planes) - 1; i >= 0; i-- {
			bit := int64(1) << (i & 63)
			if high := word.Bits & planes[i]; high != 0 {
				word.Bits, value = high, value|bit
			} else if value|(bit-1) < best {
				continue nextWord
			}
		}
		if value > best {
			best, winners = value, winners[:0]
		}
		if value == best {
			winners = append(winners, word)
		}
	}
	return best, winners
}

// Bytes returns how much memory it takes.
func (p *Planes) Bytes() int { return len(p.bits) * 8 }
