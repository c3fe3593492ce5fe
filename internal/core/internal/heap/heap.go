// Package heap is a priority queue whose items can be moved or removed through a handle. Unlike
// container/heap it keeps the keys inline, so that sifting follows no pointers.
package heap

import "iter"

// Key orders items: by Major, and then by Minor, least first.
type Key struct{ Major, Minor int64 }

// Less reports whether k comes before the other.
func (k Key) Less(other Key) bool {
	return k.Major < other.Major || k.Major == other.Major && k.Minor < other.Minor
}

// Handle finds an item in its heap. The zero value is in none.
type Handle struct{ position int32 } // index + 1

// InHeap reports whether the item is in a heap.
func (h *Handle) InHeap() bool { return h.position != 0 }

// Heap holds values of T. The zero value is empty.
type Heap[T any] struct{ items []item[T] }

type item[T any] struct {
	key    Key
	handle *Handle
	value  T
}

const fanout = 4

// Len returns the number of items.
func (h *Heap[T]) Len() int { return len(h.items) }

// Min returns the least item. The heap must not be empty.
func (h *Heap[T]) Min() (T, Key) { return h.items[0].value, h.items[0].key }

// All yields the values, in no order.
func (h *Heap[T]) All() iter.Seq[T] {
	return func(yield func(T) bool) {
		for i := range h.items {
			if !yield(h.items[i].value) {
				return
			}
		}
	}
}

// Set adds the item, or moves it if it is there already.
func (h *Heap[T]) Set(handle *Handle, key Key, value T) {
	at := int(handle.position) - 1
	if at < 0 {
		at = len(h.items)
		h.items = append(h.items, item[T]{})
	}
	h.settle(at, item[T]{key, handle, value})
}

// Remove takes the item out, if it is there.
func (h *Heap[T]) Remove(handle *Handle) {
	at := int(handle.position) - 1
	if at < 0 {
		return
	}
	handle.position = 0
	end := len(h.items) - 1
	last := h.items[end]
	h.items[end] = item[T]{}
	h.items = h.items[:end]
	if at < end {
		h.settle(at, last)
	}
}

// settle fills the hole at the given index with it, moving the hole to where it belongs first.
func (h *Heap[T]) settle(hole int, it item[T]) {
	for hole > 0 {
		parent := (hole - 1) / fanout
		if !it.key.Less(h.items[parent].key) {
			break
		}
		h.put(hole, h.items[parent])
		hole = parent
	}
	for first := hole*fanout + 1; first < len(h.items); first = hole*fanout + 1 {
		least := first
		for child := first + 1; child < min(first+fanout, len(h.items)); child++ {
			if h.items[child].key.Less(h.items[least].key) {
				least = child
			}
		}
		if !h.items[least].key.Less(it.key) {
			break
		}
		h.put(hole, h.items[least])
		hole = least
	}
	h.put(hole, it)
}

func (h *Heap[T]) put(at int, it item[T]) {
	h.items[at] = it
	it.handle.position = int32(at + 1)
}
