package packing

import (
	"maps"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// A filling is what to expect if asks are drawn at random, and put on a device until none fits.
type filling struct {
	used  float64               // thousandths of the device
	needs [maxResources]float64 // what those asks bring with them, by resource
}

// takers is the asks for one size of share. Their needs are for each device, and summed.
type takers struct {
	asks  int64
	needs [maxResources]int64
}

// fillings returns the filling of a device, by how much of it is free.
func fillings(byShare map[int64]*takers, resources int) []filling {
	shares := slices.Sorted(maps.Keys(byShare))
	sorted := make([]*takers, len(shares))
	for i, share := range shares {
		sorted[i] = byShare[share]
	}
	table := make([]filling, model.WholeDevice+1)
	for free := shares[0]; free <= model.WholeDevice; free++ {
		f, drawn := &table[free], 0.0
		for i := 0; i < len(shares) && shares[i] <= free; i++ {
			// The conversions of products forbid a fused multiply-add, whose rounding differs between processors.
			asks, rest := float64(sorted[i].asks), &table[free-shares[i]]
			drawn += asks
			f.used += float64(asks * (float64(shares[i]) + rest.used))
			for r := range resources {
				f.needs[r] += float64(sorted[i].needs[r]) + float64(asks*rest.needs[r])
			}
		}
		f.used /= drawn
		for r := range resources {
			f.needs[r] /= drawn
		}
	}
	return table
}
