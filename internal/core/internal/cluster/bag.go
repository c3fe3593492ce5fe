package cluster

import "slices"

// bag is a set that is as quick to walk as a slice. Most stay small, and those need no map.
type bag[T comparable] struct {
	items []T
	index map[T]int
}

const smallBag = 16

func (b *bag[T]) all() []T {
	if b == nil {
		return nil
	}
	return b.items
}

func (b *bag[T]) add(item T) {
	b.items = append(b.items, item)
	if b.index != nil {
		b.index[item] = len(b.items) - 1
	} else if len(b.items) > smallBag {
		b.index = make(map[T]int)
		for i, it := range b.items {
			b.index[it] = i
		}
	}
}

func (b *bag[T]) remove(item T) {
	if b.index == nil {
		swapOut(&b.items, slices.Index(b.items, item))
		return
	}
	at := b.index[item]
	b.index[swapOut(&b.items, at)] = at
	delete(b.index, item)
}

func addTo[K, T comparable](bags map[K]*bag[T], key K, item T) {
	b := bags[key]
	if b == nil {
		b = &bag[T]{}
		bags[key] = b
	}
	b.add(item)
}

func removeFrom[K, T comparable](bags map[K]*bag[T], key K, item T) {
	b := bags[key]
	if b.remove(item); len(b.items) == 0 {
		delete(bags, key)
	}
}
