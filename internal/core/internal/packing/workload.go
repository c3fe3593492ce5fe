package packing

import (
	"maps"
	"math/bits"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/model"
)

const (
	// MaxReaches is how many ways of selecting nodes a workload tells apart.
	MaxReaches = 64
	// maxKinds and maxResources bound the kinds of device that are weighed, and the resources beside them.
	maxKinds     = 16
	maxResources = 8
	// maxSummed keeps the sum of a sample's requests from overflowing.
	maxSummed = 1 << 52
)

// Ask is one request for devices, as some twins make it.
type Ask struct {
	Kind         string
	Count, Share int64
	// Needs is all else that each of the pods asks for.
	Needs model.Resources
	// Reach has the bit that stands for the nodes that the pods may go to, or none if that is any.
	Reach uint64
	Pods  int
}

// Workload is a sample of asks, arranged so that all of them are tried on a node at once.
// No answer depends on the order in which they were given.
type Workload struct {
	// Resources and Kinds are what a Space has amounts of, in order.
	Resources, Kinds []string

	needs   []ladder // by resource
	demands []demand // by kind
	// byReach[i] is the asks whose reach is bit i, and the last is those that may go anywhere.
	byReach [MaxReaches + 1]askSet
}

// demand is the asks for one kind of device.
type demand struct {
	asks           int64
	counts, shares ladder
	fillings       []filling // by the free share
}

// Learn returns the workload of at most cluster.MaxSampled asks, twins included.
func Learn(asks []Ask) *Workload {
	w := &Workload{}
	runs, next := make([]run, len(asks)), 0
	byKind, resources := map[string][]int{}, map[string]bool{}
	for i := range asks {
		ask := &asks[i]
		runs[i], next = run{next, ask.Pods}, next+ask.Pods
		w.byReach[bits.TrailingZeros64(ask.Reach)].add(runs[i])
		byKind[ask.Kind] = append(byKind[ask.Kind], i)
		for _, need := range ask.Needs {
			resources[need.Name] = true
		}
	}
	w.Kinds = slices.Sorted(maps.Keys(byKind))
	w.Kinds = w.Kinds[:min(len(w.Kinds), maxKinds)]
	w.Resources = []string{model.CPU, model.Memory}
	for _, name := range slices.Sorted(maps.Keys(resources)) {
		if len(w.Resources) < maxResources && byKind[name] == nil && !slices.Contains(w.Resources, name) {
			w.Resources = append(w.Resources, name)
		}
	}

	rungs := make([]rung, len(asks))
	for _, name := range w.Resources {
		for i := range asks {
			amount, _ := asks[i].Needs.Get(name)
			rungs[i] = rung{amount, runs[i]}
		}
		w.needs = append(w.needs, newLadder(rungs))
	}
	for _, kind := range w.Kinds {
		w.demands = append(w.demands, w.demandOf(byKind[kind], asks, runs))
	}
	return w
}

func (w *Workload) demandOf(members []int, asks []Ask, runs []run) (d demand) {
	var counts, shares []rung
	byShare := map[int64]*takers{}
	for _, i := range members {
		ask, pods := &asks[i], int64(asks[i].Pods)
		counts, shares = append(counts, rung{ask.Count, runs[i]}), append(shares, rung{ask.Share, runs[i]})
		if byShare[ask.Share] == nil {
			byShare[ask.Share] = &takers{}
		}
		t := byShare[ask.Share]
		d.asks, t.asks = d.asks+pods, t.asks+pods
		for r, name := range w.Resources {
			amount, _ := ask.Needs.Get(name)
			t.needs[r] += pods * (min(amount, maxSummed) / ask.Count)
		}
	}
	d.counts, d.shares, d.fillings = newLadder(counts), newLadder(shares), fillings(byShare, len(w.Resources))
	return d
}

// Bytes returns about how much memory the workload takes.
func (w *Workload) Bytes() int {
	total := len(w.byReach) * len(askSet{}) * 8
	for i := range w.needs {
		total += w.needs[i].bytes()
	}
	for i := range w.demands {
		total += w.demands[i].counts.bytes() + w.demands[i].shares.bytes() + len(w.demands[i].fillings)*8*(1+maxResources)
	}
	return total
}
