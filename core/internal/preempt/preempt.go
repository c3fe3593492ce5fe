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
	"github.com/berth-scheduler/berth/core/internal/cluster"
	"github.com/berth-scheduler/berth/core/internal/nodeset"
	"github.com/berth-scheduler/berth/core/internal/rules"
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
	trials   []rules.Trial

	best     Plan
	bestCost cost

	bounds []bound // by slot
	// demand counts the changes of need and priority.
	demand int64
	trial  trial
}

// Find returns the cheapest plan on any of the nodes that makes a pod pass all the trials. The plan has
// no Node if there is none.
func (f *Finder) Find(c *cluster.Cluster, class *cluster.Class, nodes nodeset.Set, trials []rules.Trial) Plan {
	if need, priority := class.Load(), class.Spec.Priority; need != f.need || priority != f.priority || f.demand == 0 {
		f.need, f.priority, f.demand = need, priority, f.demand+1
	}
	f.bounds = append(f.bounds, make([]bound, max(64*len(nodes)-len(f.bounds), 0))...)
	f.cluster, f.trials, f.best, f.bestCost = c, trials, Plan{}, unaffordable

	lowest := unaffordable
	for slot := range nodes.All() {
		if f.mightBeat(slot, &lowest) {
			lowest = f.bounds[slot].forPod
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
		if slot != int(lowest.slot) && f.mightBeat(slot, &f.bestCost) {
			f.try(slot)
		}
	}
	return f.best
}
