// Package nodeset holds sets of nodes, and small integers per node, in forms that are worked on 64
// nodes at a time. A node is known here only by its slot.
package nodeset

import (
	"iter"
	"math/bits"
)

// Set has a bit for each slot. In an operation on two sets, the argument may be the longer.
type Set []uint64

// Has reports whether the slot is in the set.
func (s Set) Has(slot int) bool { return s[slot>>6]>>(slot&63)&1 != 0 }

// Put adds the slot to the set, or takes it out.
func (s Set) Put(slot int, member bool) {
	var bit uint64
	if member {
		bit = 1
	}
	s[slot>>6] = s[slot>>6]&^(1<<(slot&63)) | bit<<(slot&63)
}

// Assign makes the set a copy of other, reusing its memory.
func (s *Set) Assign(other Set) { *s = append((*s)[:0], other...) }

// Keep removes what is not in other.
func (s Set) Keep(other Set) {
	for i, word := range other[:len(s)] {
		s[i] &= word
	}
}

// Add adds what is in other.
func (s Set) Add(other Set) {
	for i, word := range other[:len(s)] {
		s[i] |= word
	}
}

// Drop removes what is in other.
func (s Set) Drop(other Set) {
	for i, word := range other[:len(s)] {
		s[i] &^= word
	}
}

// Meets reports whether the two have a slot in common.
func (s Set) Meets(other Set) bool {
	for i, word := range other[:len(s)] {
		if s[i]&word != 0 {
			return true
		}
	}
	return false
}

// Empty reports whether the set has no slot.
func (s Set) Empty() bool { return !s.Meets(s) }

// Count returns the number of slots in the set.
func (s Set) Count() (n int) {
	for _, word := range s {
		n += bits.OnesCount64(word)
	}
	return n
}

// All yields the slots in ascending order. The caller may remove the one that it was given.
func (s Set) All() iter.Seq[int] {
	return func(yield func(int) bool) {
		for i, word := range s {
			for ; word != 0; word &= word - 1 {
				if !yield(i<<6 | bits.TrailingZeros64(word)) {
					return
				}
			}
		}
	}
}
