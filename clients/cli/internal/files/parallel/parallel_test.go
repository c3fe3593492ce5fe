package parallel_test

import (
	"slices"
	"sync/atomic"
	"testing"

	"github.com/berth-scheduler/berth/clients/cli/internal/files/parallel"
)

func upTo(n int) (numbers []int) {
	for i := range n {
		numbers = append(numbers, i)
	}
	return numbers
}

func TestOutputsStartAsZeroAndComeInOrder(t *testing.T) {
	for _, count := range []int{0, 1, 3, 4, 10_000} {
		var got []int
		for output := range parallel.Map(slices.Values(upTo(count)), 3, func(n int, sum *int) { *sum += n }) {
			got = append(got, *output)
		}
		if !slices.Equal(got, upTo(count)) {
			t.Errorf("%d inputs gave %v", count, got)
		}
	}
}

func TestStoppingSparesTheRestOfTheWork(t *testing.T) {
	const count = 100_000
	var worked atomic.Int64
	for range parallel.Map(slices.Values(upTo(count)), 3, func(int, *struct{}) { worked.Add(1) }) {
		break
	}
	if n := worked.Load(); n == 0 || n == count {
		t.Errorf("worked on %d of %d inputs; want only the first few", n, count)
	}
}
