package packing

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/internal/cluster"
)

// askSet has a bit for each ask of a workload.
type askSet [cluster.MaxSampled / 64]uint64

// run is the bits of the asks that twins make.
type run struct{ first, length int }

func (s *askSet) add(r run) {
	for bit := r.first; bit < r.first+r.length; bit++ {
		s[bit>>6] |= 1 << (bit & 63)
	}
}

func (s *askSet) keep(other *askSet) {
	for i := range s {
		s[i] &= other[i]
	}
}

func (s *askSet) countIn(other *askSet) (n int64) {
	for i := range s {
		n += int64(bits.OnesCount64(s[i] & other[i]))
	}
	return n
}

// A ladder gives the asks that need no more than some amount of one thing.
type ladder struct {
	amounts []int64  // ascending
	met     []askSet // met[i] is the asks that need less than amounts[i], and the last is all of them
}

type rung struct {
	amount int64
	asks   run
}

func newLadder(rungs []rung) ladder {
	slices.SortFunc(rungs, func(a, b rung) int { return cmp.Compare(a.amount, b.amount) })
	l := ladder{met: []askSet{{}}}
	for i, r := range rungs {
		if i == 0 || r.amount != rungs[i-1].amount {
			l.amounts, l.met = append(l.amounts, r.amount), append(l.met, l.met[len(l.met)-1])
		}
		l.met[len(l.met)-1].add(r.asks)
	}
	return l
}

func (l *ladder) upTo(amount int64) *askSet {
	if last := len(l.amounts) - 1; last < 0 || amount >= l.amounts[last] {
		return &l.met[last+1]
	}
	at, _ := slices.BinarySearch(l.amounts, amount+1)
	return &l.met[at]
}

func (l *ladder) bytes() int { return len(l.met) * (8 + cluster.MaxSampled/8) }
