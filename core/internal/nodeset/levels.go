package nodeset

import (
	"cmp"
	"math/bits"
	"slices"
)

// Levels is an integer for each slot, kept as the set of slots that have each value. It suits values
// of which few are distinct. Zero has no set: it is the value of every slot that is in none.
type Levels struct {
	words  int
	levels []Level
	spare  Set // an emptied set, since counts that climb would otherwise allocate at every step
}

// Level is the slots that have one value.
type Level struct {
	Value int64
	Nodes Set
	size  int
}

// NewLevels returns zeros for sets of the given length.
func NewLevels(words int) Levels { return Levels{words: words} }

// NonZero returns the levels that have any slot, in ascending order of value.
func (l *Levels) NonZero() []Level { return l.levels }

// Get returns the slot's value.
func (l *Levels) Get(slot int) int64 {
	for i := range l.levels {
		if l.levels[i].Nodes.Has(slot) {
			return l.levels[i].Value
		}
	}
	return 0
}

// Move gives the value `to` to slots that all have the value `from`.
func (l *Levels) Move(slots Sparse, from, to int64) {
	if from == to {
		return
	}
	if from != 0 {
		at, _ := l.find(from)
		level := &l.levels[at]
		for _, word := range slots {
			level.Nodes[word.Index] &^= word.Bits
			level.size -= bits.OnesCount64(word.Bits)
		}
		if level.size == 0 {
			l.spare = level.Nodes
			l.levels = slices.Delete(l.levels, at, at+1)
		}
	}
	if to != 0 {
		at, found := l.find(to)
		if !found {
			if l.spare == nil {
				l.spare = make(Set, l.words)
			}
			l.levels, l.spare = slices.Insert(l.levels, at, Level{Value: to, Nodes: l.spare}), nil
		}
		level := &l.levels[at]
		for _, word := range slots {
			level.Nodes[word.Index] |= word.Bits
			level.size += bits.OnesCount64(word.Bits)
		}
	}
}

func (l *Levels) find(value int64) (int, bool) {
	return slices.BinarySearchFunc(l.levels, value, func(level Level, v int64) int { return cmp.Compare(level.Value, v) })
}

// DropAbove removes from nodes the slots whose value is above limit, which must not be negative.
func (l *Levels) DropAbove(nodes Set, limit int64) {
	for i := len(l.levels) - 1; i >= 0 && l.levels[i].Value > limit; i-- {
		nodes.Drop(l.levels[i].Nodes)
	}
}

// DropZero removes from nodes the slots whose value is zero.
func (l *Levels) DropZero(nodes Set) {
	for i := range nodes {
		nodes[i] &= l.nonZeroWord(i)
	}
}

// Min returns the least value among the given slots, or zero if there are none. No value may be negative.
func (l *Levels) Min(nodes Set) int64 {
	for i, word := range nodes {
		if word&^l.nonZeroWord(i) != 0 {
			return 0
		}
	}
	for _, level := range l.levels {
		if nodes.Meets(level.Nodes) {
			return level.Value
		}
	}
	return 0
}

func (l *Levels) nonZeroWord(index int) (word uint64) {
	for i := range l.levels {
		word |= l.levels[i].Nodes[index]
	}
	return word
}

// Bytes returns about how much memory it takes.
func (l *Levels) Bytes() int { return (len(l.levels) + 1) * l.words * 8 }
