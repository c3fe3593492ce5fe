package nodeset

import (
	"math/bits"
	"slices"
)

// Word is the part of a set that holds slots 64*Index and the 63 after it.
type Word struct {
	Index int
	Bits  uint64
}

// WordOf returns the word that holds only the given slot.
func WordOf(slot int) Word { return Word{slot >> 6, 1 << (slot & 63)} }

// Sparse is a set that lists only its words that are not zero, in ascending order. Its cost follows
// its size, not the cluster's.
type Sparse []Word

// Put adds the slot to the set, or takes it out.
func (s *Sparse) Put(slot int, member bool) {
	word := WordOf(slot)
	at, found := s.find(word.Index)
	switch {
	case member && found:
		(*s)[at].Bits |= word.Bits
	case member:
		*s = slices.Insert(*s, at, word)
	case found:
		if (*s)[at].Bits &^= word.Bits; (*s)[at].Bits == 0 {
			*s = slices.Delete(*s, at, at+1)
		}
	}
}

func (s Sparse) find(index int) (at int, found bool) {
	if last := len(s) - 1; last >= 0 && s[last].Index == index { // slots mostly come in order
		return last, true
	}
	return slices.BinarySearchFunc(s, index, func(w Word, index int) int { return w.Index - index })
}

// First returns its lowest slot. It must have one.
func (s Sparse) First() int { return s[0].Index<<6 | bits.TrailingZeros64(s[0].Bits) }

// FirstIn returns the lowest slot that is also in other.
func (s Sparse) FirstIn(other Set) (slot int, ok bool) {
	for _, word := range s {
		if common := word.Bits & other[word.Index]; common != 0 {
			return word.Index<<6 | bits.TrailingZeros64(common), true
		}
	}
	return 0, false
}
