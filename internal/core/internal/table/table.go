// Package table is a map for many things that know their own keys.
//
// It files them by a hash of the key. Beside a map by the key itself that takes less than half the memory,
// and grows without reading every key again, each of which would be a cache miss.
package table

import (
	"hash/maphash"
	"iter"
	"maps"
)

// Keyed is a pointer to something whose key does not change.
type Keyed[K comparable] interface {
	comparable
	Key() K
}

// Table holds values of V by their keys.
type Table[K comparable, V Keyed[K]] struct {
	seed   maphash.Seed
	byHash map[uint32]V
	// clashes has the few whose hash was taken when they came.
	clashes map[K]V
}

// New returns an empty table with room for so many.
func New[K comparable, V Keyed[K]](size int) *Table[K, V] {
	return &Table[K, V]{maphash.MakeSeed(), make(map[uint32]V, size), map[K]V{}}
}

func (t *Table[K, V]) hash(key K) uint32 { return uint32(maphash.Comparable(t.seed, key)) }

// Grow makes room for so many more at once, if that is quicker than growing bit by bit.
func (t *Table[K, V]) Grow(more int) {
	if more > 4*len(t.byHash) {
		grown := make(map[uint32]V, len(t.byHash)+more)
		maps.Copy(grown, t.byHash)
		t.byHash = grown
	}
}

// Len returns how many it holds.
func (t *Table[K, V]) Len() int { return len(t.byHash) + len(t.clashes) }

// Get returns the value with a key, or nil.
func (t *Table[K, V]) Get(key K) V {
	if v, ok := t.byHash[t.hash(key)]; ok && v.Key() == key {
		return v
	}
	return t.clashes[key]
}

// Add adds a value whose key is not there yet.
func (t *Table[K, V]) Add(v V) {
	key := v.Key()
	hash := t.hash(key)
	if _, taken := t.byHash[hash]; taken {
		t.clashes[key] = v
	} else {
		t.byHash[hash] = v
	}
}

// Remove takes out a value that is there.
func (t *Table[K, V]) Remove(v V) {
	key := v.Key()
	if hash := t.hash(key); t.byHash[hash] == v {
		delete(t.byHash, hash)
	} else {
		delete(t.clashes, key)
	}
}

// All yields the values, in no order.
func (t *Table[K, V]) All() iter.Seq[V] {
	return func(yield func(V) bool) {
		for _, v := range t.byHash {
			if !yield(v) {
				return
			}
		}
		for _, v := range t.clashes {
			if !yield(v) {
				return
			}
		}
	}
}
