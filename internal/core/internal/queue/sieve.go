package queue

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/core/internal/heap"
)

// A sieve keeps things in order, and finds the next that is small enough without a look at those that are not.
// It is a treap in which each branch knows its smallest. The nil one is empty.
type sieve[T comparable] struct {
	key   heap.Key
	size  room
	value T

	ahead, behind *sieve[T]
	// known is empty if it must be worked out again.
	known staircase[T]
}

// weight is as good as random, which keeps the tree shallow, and yet the same in every run.
func (s *sieve[T]) weight() uint64 {
	const golden = 0x9e3779b97f4a7c15
	mixed := uint64(s.key.Minor) * golden
	return (mixed ^ mixed>>32) * golden
}

// smallest must not be changed.
func (s *sieve[T]) smallest() staircase[T] {
	if s == nil {
		return nil
	}
	if len(s.known) == 0 {
		s.known.merge(s.ahead.smallest(), s.behind.smallest())
		s.known.add(s.size, s.value)
	}
	return s.known
}

// with adds a lone item, whose key it does not have.
func (s *sieve[T]) with(item *sieve[T]) *sieve[T] {
	switch {
	case s == nil || item.weight() > s.weight():
		item.ahead, item.behind = s.split(item.key)
		return item
	case item.key.Less(s.key):
		s.ahead = s.ahead.with(item)
	default:
		s.behind = s.behind.with(item)
	}
	if len(s.known) > 0 {
		s.known.add(item.size, item.value)
	}
	return s
}

// without takes out an item that it has, and leaves that lone.
func (s *sieve[T]) without(item *sieve[T]) *sieve[T] {
	switch {
	case s == item:
		rest := s.ahead.join(s.behind)
		s.ahead, s.behind, s.known = nil, nil, nil
		return rest
	case item.key.Less(s.key):
		s.ahead = s.ahead.without(item)
	default:
		s.behind = s.behind.without(item)
	}
	if step := s.known.anyWithin(item.size); step != nil && step.value == item.value {
		s.known.empty()
	}
	return s
}

func (s *sieve[T]) split(at heap.Key) (ahead, behind *sieve[T]) {
	if s == nil {
		return nil, nil
	}
	if s.known.empty(); s.key.Less(at) {
		s.behind, behind = s.behind.split(at)
		return s, behind
	}
	ahead, s.ahead = s.ahead.split(at)
	return ahead, s
}

func (s *sieve[T]) join(later *sieve[T]) *sieve[T] {
	switch {
	case s == nil:
		return later
	case later == nil:
		return s
	case s.weight() > later.weight():
		s.known.empty()
		s.behind = s.behind.join(later)
		return s
	}
	later.known.empty()
	later.ahead = s.join(later.ahead)
	return later
}

// next returns the first item after a key whose size passes a test, or nil. If a size passes, so must all smaller.
func (s *sieve[T]) next(after heap.Key, passes func(room) bool) *sieve[T] {
	for ; s != nil; s = s.behind {
		if !after.Less(s.key) {
			continue
		}
		if !slices.ContainsFunc(s.smallest(), func(step step[T]) bool { return passes(step.room) }) {
			return nil
		}
		if found := s.ahead.next(after, passes); found != nil {
			return found
		}
		if passes(s.size) {
			return s
		}
	}
	return nil
}
