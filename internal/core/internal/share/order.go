package share

import "github.com/berth-scheduler/berth/internal/core/internal/heap"

// Order is a priority queue over the tree of queues. Its first item is found from the top: of siblings,
// the one that ranks lowest, and within a queue the item with the least key.
type Order[T any] struct {
	books   *Books
	top     lane[T]
	lanes   map[*Queue]*lane[T]
	plain   *lane[T] // the default queue's
	stale   []*lane[T]
	version int
}

// Item is something that waits its turn.
type Item[T any] struct {
	Value T

	lane   *lane[T] // nil while it is in no order
	handle heap.Handle
}

// lane is a queue's items, and its children that have any.
type lane[T any] struct {
	queue    *Queue
	parent   *lane[T]
	items    heap.Heap[*Item[T]]
	children heap.Heap[*lane[T]]
	handle   heap.Handle
	stale    bool
}

// NewOrder returns an empty order.
func NewOrder[T any](b *Books) *Order[T] {
	o := &Order[T]{books: b, lanes: map[*Queue]*lane[T]{}, version: b.version}
	o.plain = o.lane(b.defaultQueue)
	return o
}

func (o *Order[T]) lane(q *Queue) *lane[T] {
	switch {
	case q == nil:
		return &o.top
	case o.plain != nil && q == o.plain.queue:
		return o.plain
	case o.lanes[q] == nil:
		o.lanes[q] = &lane[T]{queue: q}
	}
	return o.lanes[q]
}

// Set adds an item, or moves it within its queue. No two may have the same Minor.
func (o *Order[T]) Set(it *Item[T], q *Queue, key heap.Key) {
	if it.lane == nil {
		it.lane = o.lane(q)
	}
	it.lane.items.Set(&it.handle, key, it)
	o.spoil(it.lane)
}

// Remove takes an item out, if it is there.
func (o *Order[T]) Remove(it *Item[T]) {
	if it.lane != nil {
		it.lane.items.Remove(&it.handle)
		o.spoil(it.lane)
		it.lane = nil
	}
}

// Touch tells the order that something was posted to a queue.
func (o *Order[T]) Touch(q *Queue) { o.spoil(o.lane(q)) }

func (o *Order[T]) spoil(l *lane[T]) {
	if !l.stale {
		l.stale, o.stale = true, append(o.stale, l)
	}
}

// First returns the item whose turn it is, or nil.
func (o *Order[T]) First() *Item[T] {
	if !o.books.Contested() && len(o.lanes) == 1 {
		it, _ := o.plain.first()
		return it
	}
	if o.version != o.books.version {
		o.startAfresh()
	}
	for _, l := range o.stale {
		for l.stale = false; l != &o.top; l = l.parent {
			if l.parent == nil {
				l.parent = o.lane(l.queue.parent)
			}
			if it, key := l.first(); it == nil {
				l.parent.children.Remove(&l.handle)
			} else {
				l.parent.children.Set(&l.handle, heap.Key{Major: o.books.rank(l.queue), Minor: key.Minor}, l)
			}
		}
	}
	o.stale = o.stale[:0]
	it, _ := o.top.first()
	return it
}

// startAfresh takes the tree of lanes apart, and drops those that are idle.
func (o *Order[T]) startAfresh() {
	o.version, o.stale = o.books.version, o.stale[:0]
	for q, l := range o.lanes {
		if l.parent != nil {
			l.parent.children.Remove(&l.handle)
		}
		if l.parent, l.stale = nil, false; l.items.Len() == 0 && l != o.plain {
			delete(o.lanes, q)
		} else {
			o.spoil(l)
		}
	}
}

// first puts last the items of a queue that has children, which only adopted pods can bring about.
func (l *lane[T]) first() (*Item[T], heap.Key) {
	for l.children.Len() > 0 {
		child, _ := l.children.Min()
		if it, key := child.first(); it != nil {
			return it, key
		}
		l.children.Remove(&child.handle) // it has emptied, and is among the stale
	}
	if l.items.Len() == 0 {
		return nil, heap.Key{}
	}
	return l.items.Min()
}
