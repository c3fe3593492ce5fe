package nodeset

import (
	"math/bits"
	"slices"
)

// MaxZones is how many zones can be told apart by the bits of a mask.
const MaxZones = 64

// Meet is an intersection of sets that is worked out only for the words that are asked about. Most
// questions about the feasible nodes are settled by a few words, however many nodes there are.
//
// It refers to its sets, so it is good only until one of them changes.
type Meet struct {
	live Set
	size int // of live
	// zones is each numbered zone's nodes, and outside a mask of those that it has none of.
	zones   []Set
	outside uint64
	// Steady terms change only at slots whose changes their reader is told of. An index may rely on them.
	steady, loose []term
	// guide, if not nil, is the smallest level that it lies within.
	guide *level

	buffer, whole Set
	// narrow describes the set that KeepNarrow was given.
	narrow level
	// hint is the word at which a slot was last found. A cluster that fills from one end has a long run without any.
	hint int
}

// A term is a set or, if flip is all ones, its complement.
type term struct {
	set  Set
	flip uint64
}

// Reset makes it all the live nodes, of which there are so many. The zones are nil if they are not numbered.
func (m *Meet) Reset(live Set, size int, zones []Set) {
	m.live, m.size, m.zones = live, size, zones
	m.Rewind(Mark{})
}

// Mark is a state of a Meet to go back to. Dense makes earlier ones useless.
type Mark struct {
	steady, loose int
	outside       uint64
	guide         *level
}

// Mark returns its present state.
func (m *Meet) Mark() Mark { return Mark{len(m.steady), len(m.loose), m.outside, m.guide} }

// Rewind undoes all narrowing since a mark.
func (m *Meet) Rewind(to Mark) {
	m.steady, m.loose, m.outside, m.guide = m.steady[:to.steady], m.loose[:to.loose], to.outside, to.guide
}

// Keep removes what is not in a set.
func (m *Meet) Keep(set Set) { m.loose = append(m.loose, term{set: set}) }

// KeepNarrow is Keep for a set that may lie within a few words, as a rack does. It takes a pass over the set.
func (m *Meet) KeepNarrow(set Set) {
	if m.Keep(set); m.guide != nil {
		return
	}
	l, summary := &m.narrow, (len(m.live)+63)/64
	l.words, l.size = slices.Grow(l.words[:0], summary)[:summary], 0
	clear(l.words)
	for i, word := range set[:len(m.live)] {
		if word != 0 {
			l.words.Put(i, true)
			l.size++ // a word is as quick to look at as a slot
		}
	}
	m.guide = l
}

// KeepSteady is Keep for a set that is steady.
func (m *Meet) KeepSteady(set Set) { m.steady = append(m.steady, term{set: set}) }

func (m *Meet) keepPart(p part) {
	l, t := p.level, term{set: p.nodes}
	if p.not {
		t.flip = ^t.flip
	}
	switch {
	case l.nodes == nil:
		m.outside |= ^l.zones ^ t.flip
		return
	case l.steady:
		m.steady = append(m.steady, t)
	default:
		m.loose = append(m.loose, t)
	}
	if !p.not && (m.guide == nil || l.size < m.guide.size) {
		m.guide = l
	}
}

// Zones returns a mask of the numbered zones that it may have nodes in.
func (m *Meet) Zones() uint64 { return ^m.outside & (1<<len(m.zones) - 1) }

// KeepZones removes the nodes of the zones that are not in a mask.
func (m *Meet) KeepZones(mask uint64) { m.outside |= ^mask }

// IsSteady reports whether it has only steady terms.
func (m *Meet) IsSteady() bool { return len(m.loose) == 0 && m.gone() == 0 }

func (m *Meet) gone() uint64 { return m.outside & (1<<len(m.zones) - 1) }

// Words returns how many it has.
func (m *Meet) Words() int { return len(m.live) }

func within(terms []term, i int, word uint64) uint64 {
	for j := range terms {
		word &= terms[j].set[i] ^ terms[j].flip
	}
	return word
}

// SteadyWord returns a word of the intersection of its steady terms alone.
func (m *Meet) SteadyWord(i int) uint64 { return within(m.steady, i, m.live[i]) }

func (m *Meet) word(i int) uint64 {
	word := within(m.loose, i, m.SteadyWord(i))
	for gone := m.gone(); gone != 0 && word != 0; gone &= gone - 1 {
		word &^= m.zones[bits.TrailingZeros64(gone)][i]
	}
	return word
}

// Has reports whether a slot is in it.
func (m *Meet) Has(slot int) bool { return m.word(slot>>6)>>(slot&63)&1 != 0 }

// Empty reports whether it has no slot.
func (m *Meet) Empty() bool {
	if m.zones != nil && m.Zones() == 0 {
		return true
	}
	if m.hint < len(m.live) && m.word(m.hint) != 0 {
		return false
	}
	if m.guide != nil {
		for i := range m.guide.words.All() {
			if m.word(i) != 0 {
				return false
			}
		}
		return true
	}
	for step, i := 0, m.hint; step < len(m.live); step++ {
		if i++; i >= len(m.live) {
			i = 0
		}
		if m.word(i) != 0 {
			m.hint = i
			return false
		}
	}
	return true
}

// Into works all of it out, reusing a set's memory.
func (m *Meet) Into(set *Set) {
	out := slices.Grow((*set)[:0], len(m.live))[:len(m.live)]
	// The buffer may be both the destination and the first loose term.
	if len(m.loose) == 0 || len(out) == 0 || &m.loose[0].set[0] != &out[0] {
		copy(out, m.live)
	}
	for _, terms := range [...][]term{m.steady, m.loose} {
		for _, t := range terms {
			for i, word := range t.set[:len(out)] {
				out[i] &= word ^ t.flip
			}
		}
	}
	for gone := m.gone(); gone != 0; gone &= gone - 1 {
		out.Drop(m.zones[bits.TrailingZeros64(gone)])
	}
	*set = out
}

// Dense works all of it out, and returns a set that it is from then on. Slots may be taken out of that.
func (m *Meet) Dense() Set {
	m.Into(&m.buffer)
	m.Rewind(Mark{})
	m.Keep(m.buffer)
	return m.buffer
}

// Sparse appends its words that are not zero.
func (m *Meet) Sparse(words Sparse) Sparse {
	if m.guide != nil {
		for i := range m.guide.words.All() {
			if word := m.word(i); word != 0 {
				words = append(words, Word{i, word})
			}
		}
		return words
	}
	m.Into(&m.whole)
	for i, word := range m.whole {
		if word != 0 {
			words = append(words, Word{i, word})
		}
	}
	return words
}

// IsFew reports whether it is known to have so few slots that listing them beats any index.
func (m *Meet) IsFew() bool { return m.guide != nil && m.guide.size <= 16 }

// Steadiness names the steady terms of a Meet.
type Steadiness []term

// Steadiness returns the name of its steady terms as they are now.
func (m *Meet) Steadiness() Steadiness { return slices.Clone(m.steady) }

// Is reports whether its steady terms are those very sets.
func (m *Meet) Is(name Steadiness) bool {
	return slices.EqualFunc(m.steady, name, func(a, b term) bool { return &a.set[0] == &b.set[0] && a.flip == b.flip })
}
