// Package preempt finds the pods to evict so that a more important one fits.
//
// It gives kube-scheduler's answer over every node. On one node, that is to take away all the pods of
// lower priority and put back each that can be, most important first. Among nodes, it is the least
// cost. Trying every node would be slow, so each first gets a cost that its real one cannot be below,
// from rough sizes alone; only those whose bound beats the best so far are tried.
//
// A pod that is vacating is taken to be gone already, so one eviction is never paid for twice.
package preempt

import (
	"github.com/berth-scheduler/berth/internal/core/internal/cluster"
	"github.com/berth-scheduler/berth/internal/core/internal/nodeset"
	"github.com/berth-scheduler/berth/internal/core/internal/rules"
)

// Plan is a node, and the pods to evict there. There are none if those that are vacating will do.
type Plan struct {
	Node    *cluster.Node
	Victims []*cluster.Pod
}

// Finder finds plans. The zero value is ready, and keeps its scratch space between searches.
type Finder struct {
	cluster  *cluster.Cluster
	need     cluster.Load
	priority int32
	sizeOnly bool

	best     Plan
	bestCost cost

	glances []glance // by slot
	bounds  []bound  // by slot
	// demand counts the changes of need, priority and sizeOnly.
	demand  int64
	attempt attempt
}

// Find returns the cheapest plan on any of the nodes that makes a pod pass all the trials. The plan has
// no Node if there is none. sizeOnly says that the trials are of cpu, memory and the limit on pods alone.
func (f *Finder) Find(c *cluster.Cluster, class *cluster.Class, nodes nodeset.Set, trials []rules.Trial, sizeOnly bool) Plan {
	if need, priority := class.Load(), class.Spec.Priority; need != f.need || priority != f.priority || sizeOnly != f.sizeOnly {
		f.need, f.priority, f.sizeOnly, f.demand = need, priority, sizeOnly, f.demand+1
	}
	if more := 64*len(nodes) - len(f.bounds); more > 0 {
		f.glances, f.bounds = append(f.glances, make([]glance, more)...), append(f.bounds, make([]bound, more)...)
	}
	f.cluster, f.attempt.all, f.best, f.bestCost = c, trials, Plan{}, unaffordable

	lowest := unaffordable
	for slot := range nodes.All() {
		if bound := f.mightBeat(slot, &lowest); bound != nil {
			lowest = *bound
		}
	}
	if lowest == unaffordable {
		return Plan{}
	}
	// The most promising node sets a bar that most of the others fail at once.
	if f.try(int(lowest.slot)); f.bestCost == lowest {
		return f.best
	}
	for slot := range nodes.All() {
		if slot != int(lowest.slot) && f.mightBeat(slot, &f.bestCost) != nil {
			f.try(slot)
		}
	}
	return f.best
}
