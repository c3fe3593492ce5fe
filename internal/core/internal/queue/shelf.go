package queue

import (
	"math"

	"github.com/berth-scheduler/berth/internal/core/internal/cluster"
	"github.com/berth-scheduler/berth/internal/core/internal/heap"
	"github.com/berth-scheduler/berth/internal/core/internal/rules"
	"github.com/berth-scheduler/berth/internal/core/internal/share"
)

// A shelf is the parked groups that ask the same of a node, but for cpu and memory, and for small differences in
// other resources. So one of them that a node has room for speaks for all such, and a node that helps none is
// dismissed without a look at each.
//
// The room that one pod leaves may do for thousands, of which the first takes it. So they are not woken.
// The first of each queue is made hopeful: it takes its turn, is searched for if some of that room is still
// there, and passes its hope on to the next that what is left would do for.
//
// So any group that a chance suits, unless it has been tried since, is hopeful or behind one that is.
//
// A shelf has one priority and any queues or, once priorities are many, one queue and any priorities. There a
// chance shrinks as the hope is passed on, since a lower priority can have fewer pods' room.
type shelf[P Pod] struct {
	shelfKey
	// watches go by queue or priority, and then by age.
	watches *sieve[*watch[P]]
	// top is a priority that none of them is above.
	top     int32
	hopeful int
	// chances are the nodes that its groups may fit, and are kept while any is hopeful.
	chances []chance
	// largest is of their negated rooms. It is empty if it must be worked out again.
	largest staircase[struct{}]
	// helped is set if it has a chance that its groups have yet to be shown.
	helped bool
}

type shelfKey struct {
	outline             string
	nodes               rules.NodeInterest
	patient, mayPreempt bool
	// brief is set if they state a duration, so that any room which is kept for others may be no obstacle.
	brief bool
	// It has either a queue or, if that is nil, a priority.
	queue    *share.Queue
	priority int32
}

func (s *shelf[P]) add(w *watch[P]) {
	g := w.group
	if w.spot.key = g.place; s.queue == nil {
		w.spot.key.Major = g.Class.Account.Queue.Number
	}
	s.watches, s.top = s.watches.with(&w.spot), max(s.top, g.Class.Spec.Priority)
}

// endOfQueue returns a key that follows all those of a group's queue, and no others.
func (s *shelf[P]) endOfQueue(w *watch[P]) heap.Key {
	if s.queue != nil {
		return heap.Key{Major: math.MaxInt64}
	}
	return heap.Key{Major: w.spot.key.Major, Minor: math.MaxInt64}
}

// consider notes a node if it might take any of the groups, and reports whether it is the first such since encourage.
func (s *shelf[P]) consider(in *cluster.Cluster, n *cluster.Node) (first bool) {
	c := s.chanceOn(in, n, s.top)
	if !s.serves(&c) {
		return false
	}
	s.chances, first, s.helped = append(s.chances, c), !s.helped, true
	return first
}

func (s *shelf[P]) serves(c *chance) bool {
	small := s.watches.smallest().anyWithin(c.room)
	return small != nil && c.passes(small.value.rough)
}

// nextSuited returns the first group after a key that some chance has room for, or nil.
func (s *shelf[P]) nextSuited(after heap.Key) *watch[P] {
	if len(s.chances) == 0 {
		return nil
	}
	if len(s.largest) == 0 {
		for _, c := range s.chances {
			s.largest.add(c.negated(), struct{}{})
		}
	}
	found := s.watches.next(after, func(size room) bool { return s.largest.anyWithin(size.negated()) != nil })
	if found == nil {
		return nil
	}
	return found.value
}

// encourage gives hope to the first group of each queue that a chance has room for.
func (q *Queue[P]) encourage(s *shelf[P]) {
	if len(s.chances) > 2*q.cluster.Size() { // nobody is being served, so they would pile up
		s.chances = s.chances[:0]
		for n := range q.cluster.Nodes() {
			s.consider(q.cluster, n)
		}
	}
	s.helped, s.largest = false, s.largest[:0]
	for w := s.nextSuited(heap.Key{Major: math.MinInt64}); w != nil; w = s.nextSuited(s.endOfQueue(w)) {
		q.giveHope(w)
	}
}

// stillHopes reports whether any of the chances suits a group as the nodes are now. It forgets those that are spent.
func (q *Queue[P]) stillHopes(w *watch[P]) bool {
	s := w.shelf
	for i := len(s.chances) - 1; i >= 0; i-- {
		c := &s.chances[i]
		if !w.suits(c) {
			continue
		}
		if before := c.room; q.cluster.At(c.node.Slot) == c.node {
			if *c = s.chanceOn(q.cluster, c.node, w.group.Class.Spec.Priority); c.room != before {
				s.largest = s.largest[:0]
			}
			if s.serves(c) {
				if w.suits(c) && c.passes(w.Local) {
					return true
				}
				continue
			}
		}
		*c, s.chances, s.largest = s.chances[len(s.chances)-1], s.chances[:len(s.chances)-1], s.largest[:0]
	}
	return false
}

func (w *watch[P]) suits(c *chance) bool { return w.spot.size.within(c.room) && c.passes(w.Own) }

func (q *Queue[P]) giveHope(w *watch[P]) {
	if !w.hopeful {
		w.hopeful, w.shelf.hopeful = true, w.shelf.hopeful+1
		q.activate(w.group)
	}
}

// shareHope gives it to the next of a group's queue that a chance has room for.
func (q *Queue[P]) shareHope(w *watch[P]) {
	if next := w.shelf.nextSuited(w.spot.key); next != nil && next.spot.key.Less(w.shelf.endOfQueue(w)) {
		q.giveHope(next)
	}
}

// passHopeOn leaves the group in the active order.
func (q *Queue[P]) passHopeOn(w *watch[P]) {
	if !w.hopeful {
		return
	}
	q.shareHope(w)
	if w.hopeful, w.shelf.hopeful = false, w.shelf.hopeful-1; w.shelf.hopeful == 0 {
		w.shelf.chances = nil
	}
}

// reshelve follows a change of a parked group's place.
func (q *Queue[P]) reshelve(w *watch[P]) {
	s := w.shelf
	if w.hopeful {
		q.shareHope(w)
	}
	s.watches = s.watches.without(&w.spot)
	if s.add(w); s.hopeful > 0 {
		q.giveHope(w) // it may now be ahead of all that have any
	}
}
