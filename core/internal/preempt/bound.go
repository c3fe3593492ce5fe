package preempt

import "github.com/berth-scheduler/berth/core/internal/cluster"

// A bound is costs that no plan on one node is below. They are kept until the node changes.
type bound struct {
	ladderVersion int64
	// forAny holds for every pod, and forPod for those of the demand that it was worked out for.
	forAny, forPod cost
	demand         int64
}

// mightBeat reports whether a plan on the node in a slot could cost less than the bar.
func (f *Finder) mightBeat(slot int, bar *cost) bool {
	b := &f.bounds[slot]
	if version := f.cluster.LadderVersion(slot); b.ladderVersion != version {
		*b = bound{ladderVersion: version, forAny: f.boundForAny(slot)}
	}
	if b.demand != f.demand {
		if !b.forAny.less(bar) {
			return false
		}
		b.demand = f.demand
		f.boundForPod(slot, &b.forPod)
	}
	return b.forPod.less(bar)
}

// boundForAny is the cost of losing only the node's least important pod.
func (f *Finder) boundForAny(slot int) cost {
	least := free(slot)
	switch ladder := f.cluster.Ladder(slot); {
	case len(ladder.Vacating) > 0:
	case len(ladder.Rungs) > 0:
		least.add(&ladder.Rungs[0])
	default:
		return unaffordable
	}
	return least
}

// boundForPod gives unaffordable if there can be no plan.
//
// Counting from the least important pod, there is a first at which enough is freed. Every plan has a
// victim at least that important, and as many victims as it would take if all were the largest.
func (f *Finder) boundForPod(slot int, bound *cost) {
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
