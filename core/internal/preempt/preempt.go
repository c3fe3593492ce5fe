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
	need     cluster.Load
	priority int32
	trials   []rules.Trial

	best     Plan
	bestCost cost

	bounds []bound // by slot
	trial  trial
}

// A bound is a cost that no plan on one node is below. It is kept from one search to the next, and
// holds for a pod of the same size and priority until the node changes.
type bound struct {
	cost
	ladderVersion int64
}

// Find returns the cheapest plan on any of the nodes that makes a pod pass all the trials. The plan has
// no Node if there is none.
func (f *Finder) Find(c *cluster.Cluster, class *cluster.Class, nodes nodeset.Set, trials []rules.Trial) Plan {
	if need, priority := class.Load(), class.Spec.Priority; need != f.need || priority != f.priority || len(f.bounds) < 64*len(nodes) {
		f.need, f.priority, f.bounds = need, priority, append(f.bounds[:0], make([]bound, 64*len(nodes))...)
	}
	f.cluster, f.trials, f.best, f.bestCost = c, trials, Plan{}, unaffordable
	lowest := &unaffordable
	for slot := range nodes.All() {
		b := &f.bounds[slot]
		if version := c.LadderVersion(slot); b.ladderVersion != version {
			b.ladderVersion = version
			f.bound(slot, &b.cost)
		}
		if b.less(lowest) {
			lowest = &b.cost
		}
	}
	if lowest == &unaffordable {
		return Plan{}
	}
	// The most promising node sets a bar that most of the others fail at once.
	if f.try(int(lowest.slot)); f.bestCost == *lowest {
		return f.best
	}
	for slot := range nodes.All() {
		if b := &f.bounds[slot]; b.less(&f.bestCost) && slot != int(lowest.slot) {
			f.try(slot)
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

// bound works out a node's bound, which is unaffordable if there can be no plan.
//
// Counting from the least important pod, there is a first at which enough is freed. Every plan has a
// victim at least that important, and as many victims as it would take if all were the largest.
func (f *Finder) bound(slot int, bound *cost) {
	ladder := f.cluster.Ladder(slot)
	cpu, memory, scarce := lack(f.need.CPU, ladder.Free.CPU), lack(f.need.Memory, ladder.Free.Memory), lack(f.need.Scarce, ladder.Free.Scarce)
	pods := lack(1, ladder.FreePods)
	isEnough := func(freed *cluster.Load) bool {
		cpu, memory, scarce, pods = max(cpu-freed.CPU, 0), max(memory-freed.Memory, 0), max(scarce-freed.Scarce, 0), max(pods-1, 0)
		return cpu|memory|scarce|pods == 0
	}
	for _, p := range ladder.Vacating {
		if p.Priority() < f.priority && isEnough(new(p.Load())) {
			*bound = free(slot)
			return
		}
	}
	allCPU, allMemory, allScarce, allPods := float32(cpu), float32(memory), float32(scarce), pods
	for i := range ladder.Rungs {
		r := ladder.Rung(i)
		if r.Priority >= f.priority {
			break
		}
		if isEnough(&r.Load) {
			per := &r.PerLargest
			victims := max(allPods, 1+int64(allCPU*per.CPU), 1+int64(allMemory*per.Memory), 1+int64(allScarce*per.Scarce))
			sum := worth(r.Priority) + (victims-1)*worth(ladder.Rung(0).Priority)
			*bound = cost{highest: r.Priority, sum: sum, victims: int32(victims), started: r.Started, slot: int32(slot)}
			return
		}
	}
	*bound = unaffordable
}

// lack returns how much must be freed. A need of zero fits even a node that is over-assigned.
func lack(need, free int64) int64 {
	if need == 0 {
		return 0
	}
	return max(need-free, 0)
}
