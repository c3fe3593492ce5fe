package nodeset_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/berth-scheduler/berth/internal/core/internal/nodeset"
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
	for _, word := range sparse {
		set[word.Index] |= word.Bits
	}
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
	levels, values := nodeset.NewLevels(words, random.IntN(2) == 0), make([]int64, slots)
	for range random.IntN(30) {
		from, to := values[random.IntN(slots)], random.Int64N(5)
		moved := where(someSlots(random), func(slot int) bool { return values[slot] == from })
		if len(moved) > 0 {
			levels.Move(sparseOf(moved), 0, from, to)
		}
		for _, slot := range moved {
			values[slot] = to
		}
	}
	return levels, values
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
			if got := levels.Get(slot, 0); got != want {
				t.Fatalf("slot %d has %d, want %d", slot, got, want)
			}
		}
		some, limit := someSlots(random), random.Int64N(5)
		meet := meetOf(some)
		levels.DropAbove(meet, limit)
		checkMeet(t, "DropAbove", meet, where(some, func(slot int) bool { return values[slot] <= limit }))
		meet = meetOf(some)
		levels.DropZero(meet)
		nonZero := where(some, func(slot int) bool { return values[slot] != 0 })
		checkMeet(t, "DropZero", meet, nonZero)

		for _, among := range [][]int{some, nonZero} {
			var least int64
			for i, slot := range among {
				if i == 0 || values[slot] < least {
					least = values[slot]
				}
			}
			if got := levels.Min(meetOf(among)); got != least {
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

const zones = 3

// meetOf deals the slots round the zones.
func meetOf(some []int) *nodeset.Meet {
	sets, all := []nodeset.Set{setOf(nil), setOf(nil), setOf(nil)}, setOf(nil)
	for slot := range slots {
		sets[slot%zones].Put(slot, true)
		all.Put(slot, true)
	}
	meet := &nodeset.Meet{}
	meet.Reset(all, all.Count(), sets)
	meet.Keep(setOf(some))
	return meet
}

func checkMeet(t *testing.T, what string, meet *nodeset.Meet, want []int) {
	t.Helper()
	if got := slotsOf(meet.Sparse(nil)); !slices.Equal(got, want) || meet.Empty() != (len(want) == 0) {
		t.Fatalf("%s: got %v (empty %t), want %v", what, got, meet.Empty(), want)
	}
	var set nodeset.Set
	meet.Into(&set)
	checkSet(t, what, set, want)
}

// someZoneLevels is someLevels for values that go by zone.
func someZoneLevels(random *rand.Rand) (*nodeset.Levels, []int64) {
	levels, values := nodeset.NewZoneLevels(), make([]int64, slots)
	for range random.IntN(10) {
		zone, to := random.IntN(zones), random.Int64N(3)
		levels.Move(nil, 1<<zone, values[zone], to)
		for slot := zone; slot < slots; slot += zones {
			values[slot] = to
		}
	}
	return levels, values
}

func TestCells(t *testing.T) {
	var cells nodeset.Cells // reused, as searches reuse it
	forEachSeed(t, func(t *testing.T, random *rand.Rand) {
		whole := slices.Compact(append([]int{0}, someSlots(random)...))
		cells.Reset(meetOf(whole))
		raw := make([]int64, slots)
		for range random.IntN(5) {
			levels, values := someLevels(random)
			if random.IntN(3) == 0 {
				levels, values = someZoneLevels(random)
			}
			exempt, exemptions := someLevels(random)
			worth := func(value int64) float64 { return float64(3*value + 1) }
			if random.IntN(2) == 0 {
				cells.SplitExcept(exempt, levels, worth)
			} else {
				cells.Split(levels, worth)
				clear(exemptions)
			}
			for slot, value := range values {
				if exemptions[slot] == 0 {
					raw[slot] += int64(worth(value))
				}
			}
		}

		var seen []int
		for i, all := 0, cells.Whole.Mark(); i < len(cells.Raw); i++ {
			cells.Enter(i)
			cell := slotsOf(cells.Whole.Sparse(nil))
			if cells.Whole.Rewind(all); len(cell) == 0 {
				t.Fatalf("cell %d is empty", i)
			}
			for _, slot := range cell {
				if int64(cells.Raw[i]) != raw[slot] {
					t.Fatalf("slot %d has %v, want %d", slot, cells.Raw[i], raw[slot])
				}
			}
			seen = append(seen, cell...)
		}
		if slices.Sort(seen); !slices.Equal(seen, whole) {
			t.Errorf("the cells hold %v, want each of %v once", seen, whole)
		}
	})
}

func TestRanking(t *testing.T) {
	for _, words := range []int{1, 16, 17, 300} { // either side of where the tree gains a tier
		forEachSeed(t, func(t *testing.T, random *rand.Rand) {
			randomSet := func(thinning int) nodeset.Set {
				set := make(nodeset.Set, words)
				for i := range set {
					set[i] = ^uint64(0)
					for range thinning {
						set[i] &= random.Uint64()
					}
				}
				return set
			}
			live, zone, steady := randomSet(0), randomSet(1), randomSet(2)
			ranking, planes, values := nodeset.NewRanking(words), nodeset.NewPlanes(words, 200), make([]int64, 64*words)
			for range 10 {
				for range random.IntN(20 * words) {
					slot := random.IntN(len(values))
					value, allowed := random.Int64N(201), random.IntN(2) == 0
					rose := planes.Set(slot, value)
					if rose != (value > values[slot]) {
						t.Fatalf("going from %d to %d, Set says %t", values[slot], value, rose)
					}
					if rose || allowed && !steady.Has(slot) {
						ranking.Spoil(slot)
					}
					values[slot] = value
					steady.Put(slot, allowed)
				}
				var meet nodeset.Meet
				meet.Reset(live, live.Count(), []nodeset.Set{zone})
				meet.KeepSteady(steady)
				meet.Keep(randomSet(random.IntN(8)))

				floor, want := random.Int64N(201), -1
				for slot := range zone.All() {
					if meet.Has(slot) && values[slot] >= floor && (want < 0 || values[slot] > values[want]) {
						want = slot
					}
				}
				if value, slot, ok := ranking.Best(&meet, 0, &planes, floor); ok != (want >= 0) || ok && (slot != want || value != values[want]) {
					t.Fatalf("of %d words from %d up, the best is %d at %d (%t), want slot %d", words, floor, value, slot, ok, want)
				}
			}
		})
	}
}
