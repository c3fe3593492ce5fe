package nodeset

import (
	"math/bits"
	"slices"
)

// Levels is an integer for each slot, kept as the slots that have each value. It suits values of which
// few are distinct. Values that go by zone are kept as masks of zones, so that changing one costs the
// same however large the zone is.
type Levels struct {
	words   int      // zero if its values go by zone
	levels  []*level // in ascending order, without zero
	nonZero level
	spare   []*level // emptied ones, since counts that climb would otherwise allocate at every step
	steady  bool
}

// A level is the slots that have one value.
type level struct {
	value int64
	zones uint64
	// words has a bit for each word of nodes that is not zero.
	nodes, words Set
	size         int
	steady       bool
}

// A part is a level's slots, or all the others.
type part struct {
	*level
	not bool
}

// NewLevels returns zeros for sets of the given length. Steady is as in a Meet.
func NewLevels(words int, steady bool) *Levels { return &Levels{words: max(words, 1), steady: steady} }

// NewZoneLevels returns zeros for values that go by zone.
func NewZoneLevels() *Levels { return &Levels{} }

// AllZero reports whether no slot has another value.
func (l *Levels) AllZero() bool { return len(l.levels) == 0 }

// Get returns the value of a slot, which is given as in Move.
func (l *Levels) Get(slot int, zones uint64) int64 {
	has := func(v *level) bool { return v.zones&zones != 0 || v.nodes != nil && v.nodes.Has(slot) }
	if !has(&l.nonZero) {
		return 0
	}
	return l.levels[slices.IndexFunc(l.levels, has)].value
}

// Move gives the value `to` to slots that all have the value `from`. They are given both as such and, if
// the values go by zone, as a mask of those.
func (l *Levels) Move(slots Sparse, zones uint64, from, to int64) {
	if from == to || l.words == 0 && l.relabel(zones, from, to) {
		return
	}
	if from == 0 {
		l.allocate(&l.nonZero)
		l.nonZero.flip(slots, zones)
	} else if at, _ := l.find(from); l.levels[at].flip(slots, zones) {
		l.spare, l.levels = append(l.spare, l.levels[at]), slices.Delete(l.levels, at, at+1)
	}
	if to == 0 {
		l.nonZero.flip(slots, zones)
	} else {
		l.levelOf(to).flip(slots, zones)
	}
}

// relabel moves some zones by changing their level's value, if they are all of it and it keeps its place.
func (l *Levels) relabel(zones uint64, from, to int64) bool {
	at, found := l.find(from)
	if !found || to == 0 || l.levels[at].zones != zones ||
		at > 0 && l.levels[at-1].value >= to || at+1 < len(l.levels) && l.levels[at+1].value <= to {
		return false
	}
	l.levels[at].value = to
	return true
}

// flip takes out slots that it has, or adds slots that it lacks. It reports whether it is then empty.
func (v *level) flip(slots Sparse, zones uint64) (empty bool) {
	if v.nodes == nil {
		v.zones ^= zones
		return v.zones == 0
	}
	for _, word := range slots {
		before := v.nodes[word.Index]
		after := before ^ word.Bits
		v.nodes[word.Index], v.size = after, v.size+bits.OnesCount64(after)-bits.OnesCount64(before)
		v.words.Put(word.Index, after != 0)
	}
	return v.size == 0
}

func (l *Levels) levelOf(value int64) *level {
	at, found := l.find(value)
	if found {
		return l.levels[at]
	}
	v := &level{}
	if last := len(l.spare) - 1; last >= 0 {
		v, l.spare = l.spare[last], l.spare[:last]
	}
	l.allocate(v)
	v.value, l.levels = value, slices.Insert(l.levels, at, v)
	return v
}

func (l *Levels) allocate(v *level) {
	if v.nodes == nil && l.words > 0 {
		// Only the commonest values are worth an index each.
		const mostSteady = 4
		v.nodes, v.words, v.steady = make(Set, l.words), make(Set, (l.words+63)/64), l.steady && len(l.levels) < mostSteady
	}
}

func (l *Levels) find(value int64) (at int, found bool) {
	for end := len(l.levels); at < end; {
		if middle := (at + end) / 2; l.levels[middle].value < value {
			at = middle + 1
		} else {
			end = middle
		}
	}
	return at, at < len(l.levels) && l.levels[at].value == value
}

// Assign gives some slots the values that are listed by slot, and all others zero.
func (l *Levels) Assign(slots Set, values []uint8) {
	for _, v := range append(l.levels, &l.nonZero) {
		for i := range v.words.All() {
			v.nodes[i] = 0
		}
		clear(v.words)
		v.size = 0
	}
	l.spare, l.levels = append(l.spare, l.levels...), l.levels[:0]
	l.allocate(&l.nonZero)
	var byValue [256]*level
	for slot := range slots.All() {
		if value := values[slot]; value != 0 {
			if byValue[value] == nil {
				byValue[value] = l.levelOf(int64(value))
			}
			byValue[value].nodes.Put(slot, true)
			l.nonZero.nodes.Put(slot, true)
			byValue[value].words.Put(slot>>6, true)
			l.nonZero.words.Put(slot>>6, true)
			byValue[value].size++
			l.nonZero.size++
		}
	}
}

// DropAbove removes from nodes the slots whose value is above limit, which must not be negative.
func (l *Levels) DropAbove(nodes *Meet, limit int64) {
	if len(l.levels) > 1 && l.levels[0].value > limit {
		nodes.keepPart(part{&l.nonZero, true})
		return
	}
	for i := len(l.levels) - 1; i >= 0 && l.levels[i].value > limit; i-- {
		nodes.keepPart(part{l.levels[i], true})
	}
}

// DropZero removes from nodes the slots whose value is zero.
func (l *Levels) DropZero(nodes *Meet) {
	l.allocate(&l.nonZero)
	nodes.keepPart(part{&l.nonZero, false})
}

// Min returns the least value among some slots, or zero if there are none. No value may be negative.
func (l *Levels) Min(nodes *Meet) int64 {
	if l.AllZero() || nodes.meets(part{&l.nonZero, true}) {
		return 0
	}
	for _, v := range l.levels {
		if nodes.meets(part{level: v}) {
			return v.value
		}
	}
	return 0
}

func (m *Meet) meets(p part) bool {
	if p.not && p.size == m.size {
		return false // looking for a slot outside it would take a pass over them all
	}
	whole := m.Mark()
	m.keepPart(p)
	found := !m.Empty()
	m.Rewind(whole)
	return found
}

// Bytes returns about how much memory it takes.
func (l *Levels) Bytes() int {
	if l == nil {
		return 0
	}
	return (len(l.levels) + len(l.spare) + 1) * (8*l.words + 96)
}
