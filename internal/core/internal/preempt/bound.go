package preempt

import (
	"math"

	"github.com/berth-scheduler/berth/internal/core/internal/cluster"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// A glance is the little of a node that gives a first bound, for any pod. Those of a large cluster fit
// the processor's cache, which its ladders do not.
type glance struct {
	ladderVersion int64
	free          cluster.Load
	// These describe the node's pods of its lowest priority: how many there are, and the first few.
	perLargest     cluster.PerLoad
	priority, pods int32
	started        [4]model.Time
	// cpu and memory are just over what the first one frees, the first two, and the first three.
	cpu, memory        [3]float32
	vacating, budgeted bool
}

// A bound is a cost that no plan on one node is below. It is kept while the node and the demand stay
// the same, so twins pay only for the nodes that have changed.
type bound struct {
	cost
	ladderVersion, demand int64
}

// mightBeat returns the bound of the node in a slot if that is below the bar, and otherwise nil.
func (f *Finder) mightBeat(slot int, bar *cost) *cost {
	version := f.cluster.LadderVersion(slot)
	g := &f.glances[slot]
	if g.ladderVersion != version {
		*g = glanceAt(f.cluster.Ladder(slot))
		g.ladderVersion = version
	}
	if !g.vacating && !f.mightBeatAtAGlance(g, bar) {
		return nil
	}
	b := &f.bounds[slot]
	if b.ladderVersion != version || b.demand != f.demand {
		*b = bound{f.bound(slot), version, f.demand}
	}
	if !b.less(bar) {
		return nil
	}
	return &b.cost
}

func glanceAt(ladder *cluster.Ladder) glance {
	g := glance{free: ladder.Free, vacating: len(ladder.Vacating) > 0, budgeted: ladder.Budgeted}
	const roundedUp = 1.00001
	var cpu, memory float32
	for i := range ladder.Rungs {
		r := &ladder.Rungs[i]
		if r.Priority > ladder.Rungs[0].Priority {
			break
		}
		if g.priority, g.perLargest, g.pods = r.Priority, r.PerLargest, g.pods+1; i < len(g.started) {
			g.started[i] = r.Started
		}
		cpu, memory = cpu+float32(r.CPU), memory+float32(r.Memory)
		for j := i; j < len(g.cpu); j++ { // a node with fewer pods repeats its last sums
			g.cpu[j], g.memory[j] = cpu*roundedUp, memory*roundedUp
		}
	}
	return g
}

// mightBeatAtAGlance is a rough form of bound.
func (f *Finder) mightBeatAtAGlance(g *glance, bar *cost) bool {
	switch {
	case g.pods == 0 || g.priority >= f.priority:
		return false
	case bar.violations > 0 || g.priority != bar.highest:
		return bar.violations > 0 || g.priority < bar.highest
	}
	// Only pods of the lowest priority can now do, so the sum of the priorities follows from their number.
	short := f.shortage(&g.free)
	victims := short.fewestVictims(&g.perLargest)
	if victims > int64(g.pods) || victims*worth(g.priority) > bar.sum {
		return false
	}
	top, cpu, memory := 0, float32(short.cpu), float32(short.memory)
	for i := range g.cpu {
		top += int((math.Float32bits(g.cpu[i]-cpu) | math.Float32bits(g.memory[i]-memory)) >> 31)
	}
	if top >= int(g.pods) {
		return false
	}
	// Where only size matters the top one is a victim for certain, and may well need company.
	const roundedDown = 0.9999
	if f.sizeOnly && !g.budgeted && top > 0 && top < len(g.cpu) &&
		(g.cpu[top]-g.cpu[top-1]*roundedDown < cpu || g.memory[top]-g.memory[top-1]*roundedDown < memory) {
		victims = max(victims, 2)
	}
	if sum := victims * worth(g.priority); sum != bar.sum || victims != int64(bar.victims) {
		return sum <= bar.sum
	}
	return g.started[max(top, min(int(victims), len(g.started))-1)] >= bar.started
}

// bound returns unaffordable if there can be no plan on the node.
//
// Counting from the least important pod, there is a first at which enough is freed. Every plan has a
// victim at least that important, and as many victims as it would take if all were the largest.
func (f *Finder) bound(slot int) cost {
	ladder := f.cluster.Ladder(slot)
	short := f.shortage(&ladder.Free)
	short.pods = lack(1, ladder.FreePods)
	for _, p := range ladder.Vacating {
		if p.Priority() < f.priority {
			if short = short.less(new(p.Load())); short.isCovered() {
				return free(slot)
			}
		}
	}
	left := short
	for i := range ladder.Rungs {
		r := ladder.Rung(i)
		if r.Priority >= f.priority {
			break
		}
		if left = left.less(&r.Load); !left.isCovered() {
			continue
		}
		if f.sizeOnly && !ladder.Budgeted {
			return spare(ladder, i, left, slot)
		}
		victims := short.fewestVictims(&r.PerLargest)
		sum := worth(r.Priority) + (victims-1)*worth(ladder.Rung(0).Priority)
		return cost{highest: r.Priority, sum: sum, victims: int32(victims), started: r.Started, slot: int32(slot)}
	}
	return unaffordable
}

// spare returns the very cost of the plan, where only size matters. All the rungs up to top have been
// taken away, which leaves a shortage that is covered.
func spare(ladder *cluster.Ladder, top int, left shortage, slot int) cost {
	total := free(slot)
	total.add(ladder.Rung(top))
	for i := top - 1; i >= 0; i-- {
		if r := ladder.Rung(i); left.more(&r.Load).isCovered() {
			left = left.more(&r.Load)
		} else {
			total.add(r)
		}
	}
	return total
}
