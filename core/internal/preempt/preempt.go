// Package preempt finds the pods to evict so that a more important one fits.
//
// It gives kube-scheduler's answer over every node. On one node, that is to take away all the pods of
// lower priority and put back each that can be, most important first. Among nodes, it is the least
// cost. Trying every node would be slow, so each first gets a cost that its real one cannot be below,
// from its cpu and memory alone; only those whose bound beats the best so far are tried.
//
// A pod that is vacating is taken to be gone already, so one eviction is never paid for twice.
package preempt

import (
	"math"

	"github.com/berth-scheduler/berth/core/internal/cluster"
	"github.com/berth-scheduler/berth/core/internal/nodeset"
	"github.com/berth-scheduler/berth/core/internal/rules"
	"github.com/berth-scheduler/berth/core/model"
)

// Plan is a node, and the pods to evict there. There are none if those that are vacating will do.
type Plan struct {
	Node    *cluster.Node
	Victims []*cluster.Pod
}

// Finder finds plans. The zero value is ready, and keeps its scratch space between searches.
type Finder struct {
	cluster  *cluster.Cluster
	need     *cluster.Need
	priority int32
	trials   []rules.Trial

	best     Plan
	bestCost cost

	bounds []cost
	trial  trial
}

// Find returns the cheapest plan on any of the nodes that makes a pod pass all the trials. The plan has
// no Node if there is none.
func (f *Finder) Find(c *cluster.Cluster, class *cluster.Class, nodes nodeset.Set, trials []rules.Trial) Plan {
	f.cluster, f.need, f.priority, f.trials = c, &class.Need, class.Spec.Priority, trials
	f.best, f.bestCost, f.bounds = Plan{}, unaffordable, f.bounds[:0]
	lowest := unaffordable
	for slot := range nodes.All() {
		if bound, ok := f.bound(slot); ok {
			if f.bounds = append(f.bounds, bound); bound.less(&lowest) {
				lowest = bound
			}
		}
	}
	if len(f.bounds) == 0 {
		return Plan{}
	}
	// The most promising node sets a bar that most of the others fail at once.
	f.try(int(lowest.slot))
	for i := range f.bounds {
		if bound := &f.bounds[i]; bound.less(&f.bestCost) && bound.slot != lowest.slot {
			f.try(int(bound.slot))
		}
	}
	return f.best
}

// cost is what evicting some pods on one node loses. Its fields are in order of importance.
type cost struct {
	violations int32 // victims beyond what their budgets allow
	highest    int32 // of the victims' priorities
	sum        int64 // of those, each made positive so that every victim adds to it
	victims    int32
	// started is the earliest start among those of the highest priority. Later is cheaper.
	started model.Time
	slot    int32
}

var unaffordable = cost{violations: math.MaxInt32}

func free(slot int) cost { return cost{highest: math.MinInt32, slot: int32(slot)} }

func worth(priority int32) int64 { return int64(priority) - math.MinInt32 }

// add makes a pod one of the victims.
func (c *cost) add(r *cluster.Rung) {
	if c.victims == 0 || r.Priority > c.highest || r.Priority == c.highest && r.Started < c.started {
		c.highest, c.started = r.Priority, r.Started
	}
	c.sum, c.victims = c.sum+worth(r.Priority), c.victims+1
}

func (c *cost) less(other *cost) bool {
	switch {
	case c.violations != other.violations:
		return c.violations < other.violations
	case c.highest != other.highest:
		return c.highest < other.highest
	case c.sum != other.sum:
		return c.sum < other.sum
	case c.victims != other.victims:
		return c.victims < other.victims
	case c.started != other.started:
		return c.started > other.started
	}
	return c.slot < other.slot
}

// bound returns a cost that no plan on the node is below, or false if there can be none.
//
// Counting from the least important pod, there is a first at which enough is freed. Every plan has a
// victim at least that important, and as many victims as it would take if all were the largest.
func (f *Finder) bound(slot int) (cost, bool) {
	room, ladder := &f.cluster.Rooms()[slot], f.cluster.Ladder(slot)
	short := shortage{lack(f.need.CPU, room.CPU), lack(f.need.Memory, room.Memory), max(1-room.FreePods, 0)}
	for _, p := range ladder.Vacating {
		if p.Priority() < f.priority && short.relieve(p.Class.Need.CPU, p.Class.Need.Memory) {
			return free(slot), true
		}
	}
	whole := short
	for i := range ladder.Rungs {
		r := &ladder.Rungs[i]
		if r.Priority >= f.priority {
			break
		}
		if short.relieve(r.CPU, r.Memory) {
			victims := max(whole.pods, portions(whole.cpu, ladder.LargestCPU), portions(whole.memory, ladder.LargestMemory))
			sum := worth(r.Priority) + (victims-1)*worth(ladder.Rungs[0].Priority)
			return cost{highest: r.Priority, sum: sum, victims: int32(victims), started: r.Started, slot: int32(slot)}, true
		}
	}
	return cost{}, false
}

// shortage is how much must be freed on a node.
type shortage struct{ cpu, memory, pods int64 }

func lack(need int64, stock cluster.Stock) int64 {
	if need == 0 {
		return 0
	}
	return max(need-stock.Free(), 0)
}

// relieve takes one pod away, and reports whether that was enough.
func (s *shortage) relieve(cpu, memory int64) bool {
	s.cpu, s.memory, s.pods = max(s.cpu-cpu, 0), max(s.memory-memory, 0), max(s.pods-1, 0)
	return s.cpu|s.memory|s.pods == 0
}

// portions returns how many of a size it takes to cover an amount, but at least one.
func portions(amount, size int64) int64 {
	if amount <= size {
		return 1
	}
	return (amount + size - 1) / size
}
