package heap_test

import (
	"cmp"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/berth-scheduler/berth/internal/core/internal/heap"
)

func compareKeys(a, b heap.Key) int {
	return cmp.Or(cmp.Compare(a.Major, b.Major), cmp.Compare(a.Minor, b.Minor))
}

func TestHeapAgreesWithAMap(t *testing.T) {
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 0))
		var h heap.Heap[int]
		handles, keys := make([]heap.Handle, 1+random.IntN(100)), map[int]heap.Key{}
		// The last steps only take the least item, which shows a fault however deep it lies.
		for step := 0; step < 1000 || len(keys) > 0; step++ {
			item := random.IntN(len(handles))
			if step >= 1000 {
				item, _ = h.Min()
			}
			if step < 1000 && random.IntN(3) > 0 {
				keys[item] = heap.Key{Major: random.Int64N(20) - 10, Minor: random.Int64N(5)}
				h.Set(&handles[item], keys[item], item)
			} else {
				delete(keys, item)
				h.Remove(&handles[item])
			}

			if _, in := keys[item]; h.Len() != len(keys) || handles[item].InHeap() != in {
				t.Fatalf("seed %d, step %d: has %d items, want %d; item %d is in: %t, want %t", seed, step, h.Len(), len(keys), item, handles[item].InHeap(), in)
			}
			if len(keys) == 0 {
				continue
			}
			want := slices.MinFunc(slices.Collect(maps.Values(keys)), compareKeys)
			if least, key := h.Min(); key != want || keys[least] != want {
				t.Fatalf("seed %d, step %d: the least is item %d with %v, want one with %v", seed, step, least, key, want)
			}
		}
	}
}
