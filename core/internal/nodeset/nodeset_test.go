package nodeset_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/berth-scheduler/berth/core/internal/nodeset"
)

// The plain model of a set is its slots in ascending order, and that of values is a slice.
const (
	words = 4
	slots = words * 64
)

func forEachSeed(t *testing.T, test func(t *testing.T, random *rand.Rand)) {
	for seed := range uint64(50) {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) { test(t, rand.New(rand.NewPCG(seed, 0))) })
	}
}

// someSlots is as likely to be empty, sparse or full as anything between.
func someSlots(random *rand.Rand) (some []int) {
	percent := []int{0, 1, 10, 50, 100}[random.IntN(5)]
	for slot := range slots {
		if random.IntN(100) < percent {
			some = append(some, slot)
		}
	}
	return some
}

func where(some []int, keep func(slot int) bool) []int {
	return slices.DeleteFunc(slices.Clone(some), func(slot int) bool { return !keep(slot) })
}

func setOf(some []int) nodeset.Set {
	set := make(nodeset.Set, words)
	for _, slot := range some {
		set.Put(slot, true)
	}
	return set
}

func sparseOf(some []int) (sparse nodeset.Sparse) {
	for _, slot := range slices.Backward(some) {
		sparse.Put(slot, true)
	}
	return sparse
}

func slotsOf(sparse nodeset.Sparse) []int {
	set := setOf(nil)
	sparse.AddTo(set)
	return slices.Collect(set.All())
}

func checkSet(t *testing.T, what string, set nodeset.Set, want []int) {
	t.Helper()
	if got := slices.Collect(set.All()); !slices.Equal(got, want) || set.Count() != len(want) || set.Empty() != (len(want) == 0) {
		t.Fatalf("%s: got %v (count %d, empty %t), want %v", what, got, set.Count(), set.Empty(), want)
	}
}

// someLevels moves groups of slots about, so that levels come and go.
func someLevels(random *rand.Rand) (*nodeset.Levels, []int64) {
	levels, values := nodeset.NewLevels(words), make([]int64, slots)
	for range random.IntN(30) {
		from, to := values[random.IntN(slots)], random.Int64N(5)
		moved := where(someSlots(random), func(slot int) bool { return values[slot] == from })
		if len(moved) > 0 {
			levels.Move(sparseOf(moved), from, to)
		}
		for _, slot := range moved {
			values[slot] = to
		}
	}
	return &levels, values
}

func TestSet(t *testing.T) {
	forEachSeed(t, func(t *testing.T, random *rand.Rand) {
		a, b := someSlots(random), someSlots(random)
		both := where(a, func(slot int) bool { return slices.Contains(b, slot) })
		onlyA := where(a, func(slot int) bool { return !slices.Contains(b, slot) })
		original := setOf(a)

		var set nodeset.Set
		set.Assign(original)
		set.Keep(setOf(b))
		checkSet(t, "Keep", set, both)
		set.Assign(original)
		set.Drop(setOf(b))
		checkSet(t, "Drop", set, onlyA)
		set.Assign(original)
		for slot := range set.All() {
			set.Put(slot, !slices.Contains(b, slot))
		}
		checkSet(t, "Put", set, onlyA)
		checkSet(t, "the original", original, a)
		if got := original.Meets(setOf(b)); got != (len(both) > 0) {
			t.Errorf("Meets is %t with %v in common", got, both)
		}

		sparse := sparseOf(a)
		if slot, ok := sparse.FirstIn(setOf(b)); ok != (len(both) > 0) || ok && slot != both[0] {
			t.Errorf("FirstIn is %d, %t with %v in common", slot, ok, both)
		}
		for _, slot := range b {
			sparse.Put(slot, false)
		}
		if !slices.Equal(slotsOf(sparse), onlyA) || !slices.Equal(sparse, sparseOf(onlyA)) {
			t.Errorf("the sparse set is %v, want %v and no empty word", sparse, onlyA)
		}
	})
}

func TestLevels(t *testing.T) {
	forEachSeed(t, func(t *testing.T, random *rand.Rand) {
		levels, values := someLevels(random)
		for slot, want := range values {
			if got := levels.Get(slot); got != want {
				t.Fatalf("slot %d has %d, want %d", slot, got, want)
			}
		}
		var distinct []int64
		for _, level := range levels.NonZero() {
			distinct = append(distinct, level.Value)
		}
		if want := slices.Compact(slices.Sorted(slices.Values(append([]int64{0}, values...))))[1:]; !slices.Equal(distinct, want) {
			t.Errorf("the levels are %v, want %v", distinct, want)
		}

		some, limit := someSlots(random), random.Int64N(5)
		set := setOf(some)
		levels.DropAbove(set, limit)
		checkSet(t, "DropAbove", set, where(some, func(slot int) bool { return values[slot] <= limit }))
		set = setOf(some)
		levels.DropZero(set)
		nonZero := where(some, func(slot int) bool { return values[slot] != 0 })
		checkSet(t, "DropZero", set, nonZero)

		for _, among := range [][]int{some, nonZero} {
			var least int64
			for i, slot := range among {
				if i == 0 || values[slot] < least {
					least = values[slot]
				}
			}
			if got := levels.Min(setOf(among)); got != least {
				t.Errorf("Min is %d, want %d", got, least)
			}
		}
	})
}

func TestPlanes(t *testing.T) {
	forEachSeed(t, func(t *testing.T, random *rand.Rand) {
		limit := []int64{1, 7, 8, 200, 20_000}[random.IntN(5)]
		planes, values := nodeset.NewPlanes(words, limit), make([]int64, slots)
		for range 2 * slots {
			slot := random.IntN(slots)
			values[slot] = random.Int64N(limit + 1)
			planes.Set(slot, values[slot])
		}
		for range 20 {
			some, floor := someSlots(random), random.Int64N(limit+2)
			want := floor
			for _, slot := range some {
				want = max(want, values[slot])
			}
			winners := where(some, func(slot int) bool { return values[slot] == want })
			if best, got := planes.Best(sparseOf(some), floor); best != want || !slices.Equal(slotsOf(got), winners) {
				t.Fatalf("from %d up, the best is %d at %v, want %d at %v", floor, best, slotsOf(got), want, winners)
			}
		}
	})
}

func TestCells(t *testing.T) {
	var cells nodeset.Cells // reused, as searches reuse it
	forEachSeed(t, func(t *testing.T, random *rand.Rand) {
		whole := someSlots(random)
		cells.Reset(setOf(whole))
		raw, bonus := make([]int64, slots), make([]int64, slots)
		for range random.IntN(5) {
			levels, values := someLevels(random)
			exempt, exemptions := someLevels(random)
			worth := func(value int64) float64 { return float64(3*value + 1) }
			if random.IntN(2) == 0 {
				cells.SplitExcept(exempt, levels, worth)
			} else {
				cells.Split(levels, worth)
				clear(exemptions)
			}
			weight := random.Int64N(3) // zero leaves Raw to gather
			if weight > 0 {
				cells.Bank(weight)
			}
			for slot, value := range values {
				if exemptions[slot] == 0 {
					raw[slot] += int64(worth(value))
				}
				if weight > 0 {
					bonus[slot], raw[slot] = bonus[slot]+weight*raw[slot], 0
				}
			}
		}

		var seen []int
		for i := range cells.Raw {
			cell := slotsOf(cells.Cell(i))
			if len(cell) == 0 {
				t.Fatalf("cell %d is empty", i)
			}
			for _, slot := range cell {
				if int64(cells.Raw[i]) != raw[slot] || cells.Bonus[i] != bonus[slot] {
					t.Fatalf("slot %d has %v and %d, want %d and %d", slot, cells.Raw[i], cells.Bonus[i], raw[slot], bonus[slot])
				}
			}
			seen = append(seen, cell...)
		}
		if slices.Sort(seen); !slices.Equal(seen, whole) {
			t.Errorf("the cells hold %v, want each of %v once", seen, whole)
		}
	})
}
