package nodeset

import "math/bits"

// Planes is a small integer for each slot, kept as one set for each of its bits. The greatest value
// within any word is then found in one step per bit, however many values there are.
type Planes struct {
	depth int
	bits  []uint64 // the planes of one word lie together
}

// NewPlanes returns zeros for sets of the given length, with room for values up to limit.
func NewPlanes(words int, limit int64) Planes {
	depth := bits.Len64(uint64(limit))
	return Planes{depth, make([]uint64, words*depth)}
}

func (p *Planes) of(word int) []uint64 { return p.bits[word*p.depth:][:p.depth] }

// Set gives the slot a value, and reports whether that is greater than it had.
func (p *Planes) Set(slot int, value int64) (rose bool) {
	planes, bit := p.of(slot>>6), uint64(1)<<(slot&63)
	var gained uint64 // whether the highest bit that has changed so far was set
	for i := range planes {
		wanted := uint64(-(value & 1))
		change := (planes[i] ^ wanted) & bit
		planes[i], gained, value = planes[i]^change, gained&^change|wanted&change, value>>1
	}
	return gained != 0
}

// top returns the greatest value among some slots of a word, and those that have it.
func (p *Planes) top(word Word) (value int64, slots uint64) {
	planes, slots := p.of(word.Index), word.Bits
	for i := len(planes) - 1; i >= 0; i-- {
		high := slots & planes[i]
		if value <<= 1; high != 0 {
			slots, value = high, value|1
		}
	}
	return value, slots
}

// Best returns the greatest value among the slots, and those that have it. It overwrites slots.
// If that value is below floor it returns no slots.
func (p *Planes) Best(slots Sparse, floor int64) (int64, Sparse) {
	best, winners := floor, slots[:0]
	for _, word := range slots {
		value, top := p.top(word)
		if value > best {
			best, winners = value, winners[:0]
		}
		if value == best {
			winners = append(winners, Word{word.Index, top})
		}
	}
	return best, winners
}

// Bytes returns how much memory it takes.
func (p *Planes) Bytes() int { return len(p.bits) * 8 }
