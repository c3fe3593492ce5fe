package queue

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/berth-scheduler/berth/internal/core/internal/heap"
)

func TestSieveEqualsList(t *testing.T) {
	for seed := range uint64(30) {
		r := rand.New(rand.NewPCG(seed, 0))
		sizes := 2 + r.Int64N(40) // few make many equal
		size := func() room { return room{r.Int64N(sizes), r.Int64N(sizes)} }
		key := func() heap.Key { return heap.Key{Major: r.Int64N(3), Minor: r.Int64N(100)} }
		var tree *sieve[heap.Key]
		var list []*sieve[heap.Key]
		for range 2000 {
			k := key()
			if at := slices.IndexFunc(list, func(item *sieve[heap.Key]) bool { return item.key == k }); at >= 0 {
				tree, list = tree.without(list[at]), slices.Delete(list, at, at+1)
			} else {
				item := &sieve[heap.Key]{key: k, size: size(), value: k}
				tree, list = tree.with(item), append(list, item)
			}
			if r.IntN(3) > 0 {
				continue
			}
			after, one, other := key(), size(), size()
			passes := func(size room) bool { return size.within(one) || size.within(other) }
			var want *sieve[heap.Key]
			for _, item := range list {
				if after.Less(item.key) && passes(item.size) && (want == nil || item.key.Less(want.key)) {
					want = item
				}
			}
			if got := tree.next(after, passes); got != want {
				t.Fatalf("seed %d: after %v, within %v or %v, comes %+v, not %+v", seed, after, one, other, got, want)
			}
			small := tree.smallest().anyWithin(one)
			if slices.ContainsFunc(list, func(item *sieve[heap.Key]) bool {
				return item.size.within(one) && (small == nil || item.value == small.value)
			}) != (small != nil) {
				t.Fatalf("seed %d: %+v is given as within %v", seed, small, one)
			}
		}
	}
}

func TestSieveStaysShallow(t *testing.T) {
	var depth func(*sieve[int]) int
	depth = func(s *sieve[int]) int {
		if s == nil {
			return 0
		}
		return 1 + max(depth(s.ahead), depth(s.behind))
	}
	for _, stride := range []int64{1, 3, 64, 1000, 1 << 20} {
		var tree *sieve[int]
		for i := range int64(1 << 14) {
			tree = tree.with(&sieve[int]{key: heap.Key{Minor: i * stride}})
		}
		if got := depth(tree); got > 4*14 {
			t.Errorf("keys %d apart make it %d deep", stride, got)
		}
	}
}
