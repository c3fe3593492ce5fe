package bench

import (
	"testing"
	"time"
)

func TestPercentileIsTheNearestRank(t *testing.T) {
	for _, test := range []struct {
		samples       int // of 1 ms, 2 ms and so on
		percent, want float64
	}{
		{0, 50, 0},
		{1, 50, 1},
		{3, 50, 2},
		{4, 50, 2},
		{100, 99, 99},
		{101, 99, 100},
		{101, 100, 101},
	} {
		sorted := make([]time.Duration, test.samples)
		for i := range sorted {
			sorted[i] = time.Duration(i+1) * time.Millisecond
		}
		if got := percentileMs(sorted, test.percent); got != test.want {
			t.Errorf("p%v of %d samples: got %v ms, want %v", test.percent, test.samples, got, test.want)
		}
	}
}
