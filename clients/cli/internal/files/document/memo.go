package document

import (
	"bytes"
	"hash/maphash"
	"sync/atomic"
)

// maxMemoSlots is several times the number of workloads that a large cluster has.
const maxMemoSlots = 1 << 14

var seed = maphash.MakeSeed()

// A Memo lets values of the same text share what is made of them, which must then not be changed. Each text
// has one slot, and takes it from any other, so a memo needs no lock and never grows.
type Memo[T any] []atomic.Pointer[memory[T]]

type memory[T any] struct {
	hash uint64 // spares most misses a look at the text, which is far away in memory
	text []byte
	made T
}

// NewMemo returns a memo for a whole command's input.
func NewMemo[T any]() Memo[T] { return make(Memo[T], maxMemoSlots) }

// Get returns what was made of the value's text before, or else what decode makes of it now. Errors are
// not remembered, since each has its own place.
func (m Memo[T]) Get(v Value, decode func(Value) (T, *Error)) (T, *Error) {
	text := v.JSON()
	hash := maphash.Bytes(seed, text)
	slot := &m[hash%uint64(len(m))]
	if known := slot.Load(); known != nil && known.hash == hash && bytes.Equal(known.text, text) {
		return known.made, nil
	}
	made, err := decode(v)
	if err == nil {
		slot.Store(&memory[T]{hash, text, made})
	}
	return made, err
}
