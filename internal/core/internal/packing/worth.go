// Package packing says what a node's free devices are worth to a workload. A pod that goes where it takes
// away the least worth strands the least.
//
// Worth is the mean of two estimates of how much of the free devices will be used:
//
//   - What the next pod could use: the free part of every device that has room for its share, or nothing
//     if it does not fit the node. The rest is the fragmentation of Weng et al., "Beware of Fragmentation"
//     (USENIX ATC 2023). This sees slivers, broken sets of whole devices, and models that few pods accept.
//   - What many pods could use before cpu, memory or another resource runs out. The first estimate sees
//     that only when one pod is left to place, which is too late.
//
// Each resource is thus priced by how much of it the workload needs for a device, and how little the node has.
package packing

import (
	"math/bits"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// Device is the worth of one device that is sure to be used.
const Device = 2 * perShare * model.WholeDevice

// perShare is what each estimate gives for a thousandth of a device.
const perShare = 16

// Space is what is free on a node. No amount is negative.
type Space struct {
	Resources []int64 // by Workload.Resources
	Devices   []Free  // by Workload.Kinds
}

// Free is what is free of the devices of one kind.
type Free struct {
	Whole int64
	// Parts are the shares left of those that are in use, in descending order.
	Parts []int64
}

// Add adds a device that is partly free. The order keeps sums from depending on how the parts came.
func (f *Free) Add(part int64) {
	f.Parts = append(f.Parts, part)
	for i := len(f.Parts) - 1; i > 0 && f.Parts[i-1] < part; i-- {
		f.Parts[i-1], f.Parts[i] = part, f.Parts[i-1]
	}
}

// Take takes a share of a device that has so much left. A negative share gives it back.
func (f *Free) Take(left, share int64) {
	if left == model.WholeDevice {
		f.Whole--
	} else if at := slices.Index(f.Parts, left); at >= 0 {
		f.Parts = slices.Delete(f.Parts, at, at+1)
	}
	if left -= share; left == model.WholeDevice {
		f.Whole++
	} else if left > 0 {
		f.Add(left)
	}
}

// Audience is the asks that may go to some node.
type Audience struct{ asks askSet }

// Audience returns the asks that may go to a node that is within these reaches.
func (w *Workload) Audience(reaches uint64) Audience {
	asks := w.byReach[MaxReaches]
	for ; reaches != 0; reaches &= reaches - 1 {
		for i, word := range &w.byReach[bits.TrailingZeros64(reaches)] {
			asks[i] |= word
		}
	}
	return Audience{asks}
}

// Fitting returns those of an audience that have enough of everything but devices.
func (w *Workload) Fitting(audience *Audience, resources []int64) Audience {
	fitting := *audience
	for r, free := range resources {
		fitting.asks.keep(w.needs[r].upTo(free))
	}
	return fitting
}

// Worth returns what a space is worth, given the asks that are Fitting there.
func (w *Workload) Worth(fitting *Audience, space *Space) (worth int64) {
	for k := range w.demands {
		d, free := &w.demands[k], &space.Devices[k]
		worth += d.usableByOne(&fitting.asks, free) + d.usableByMany(space.Resources, free)
	}
	return worth
}

func (d *demand) usableByOne(fitting *askSet, free *Free) int64 {
	var usable int64
	if free.Whole > 0 {
		usable = free.Whole * model.WholeDevice * fitting.countIn(d.counts.upTo(free.Whole))
	}
	for _, part := range free.Parts {
		if part >= d.shares.amounts[0] {
			usable += part * fitting.countIn(d.shares.upTo(part))
		}
	}
	return perShare * usable / d.asks
}

// usableByMany is how far the devices would fill, if the node has plenty of what that needs. On a node that
// is starved of a resource it is as much as that lasts for. Pods differ, so having just the expected need is
// not plenty: the estimate goes from the one to the other as a parabola, which levels off at twice the need.
func (d *demand) usableByMany(resources []int64, free *Free) int64 {
	// The conversions of products forbid a fused multiply-add.
	empty, whole := &d.fillings[model.WholeDevice], float64(free.Whole)
	used := float64(whole * empty.used)
	for _, part := range free.Parts {
		used += d.fillings[part].used
	}
	plenty := 1.0
	for r, amount := range resources {
		need := float64(whole * empty.needs[r])
		for _, part := range free.Parts {
			need += d.fillings[part].needs[r]
		}
		if float64(amount) < 2*need {
			plenty = min(plenty, float64(amount)/(2*need))
		}
	}
	return int64(perShare * used * plenty * (2 - plenty))
}
