package queue

import (
	"cmp"
	"slices"
)

type room struct{ cpu, memory int64 }

func (r room) within(other room) bool { return r.cpu <= other.cpu && r.memory <= other.memory }

// negated makes the largest rooms the smallest.
func (r room) negated() room { return room{-r.cpu, -r.memory} }

// A staircase is, of all that were added, those that none is smaller than in both cpu and memory. They are
// usually few, and any room that would do for one of the others would do for one of them.
type staircase[T any] []step[T] // in ascending cpu, and so descending memory

type step[T any] struct {
	room
	value T
}

func (s *staircase[T]) add(size room, value T) {
	if s.anyWithin(size) != nil {
		return
	}
	from := s.beyond(size.cpu - 1)
	to := from
	for to < len(*s) && (*s)[to].memory >= size.memory {
		to++
	}
	*s = slices.Replace(*s, from, to, step[T]{size, value})
}

// merge makes an empty staircase that of two others.
func (s *staircase[T]) merge(a, b staircase[T]) {
	for len(a)+len(b) > 0 {
		if len(a) == 0 || len(b) > 0 && cmp.Or(cmp.Compare(b[0].cpu, a[0].cpu), cmp.Compare(b[0].memory, a[0].memory)) < 0 {
			a, b = b, a
		}
		if len(*s) == 0 || a[0].memory < (*s)[len(*s)-1].memory {
			*s = append(*s, a[0])
		}
		a = a[1:]
	}
}

// anyWithin returns one that so much room would do for, or nil.
func (s staircase[T]) anyWithin(r room) *step[T] {
	if at := s.beyond(r.cpu) - 1; at >= 0 && s[at].memory <= r.memory {
		return &s[at]
	}
	return nil
}

// beyond returns the index of the first that needs more cpu than this.
func (s staircase[T]) beyond(cpu int64) (at int) {
	for end := len(s); at < end; {
		if middle := (at + end) / 2; s[middle].cpu <= cpu {
			at = middle + 1
		} else {
			end = middle
		}
	}
	return at
}

func (s *staircase[T]) empty() { *s = slices.Delete(*s, 0, len(*s)) }
