package cluster

import (
	"cmp"
	"slices"

	"github.com/berth-scheduler/berth/core/model"
)

// Ladder is the pods on one node whose room others may get. It is built when it is first read.
type Ladder struct {
	// Rungs are the evictable pods, least important first.
	Rungs    []Rung
	Vacating []*Pod
	// LargestCPU and LargestMemory are the most that any one rung holds.
	LargestCPU, LargestMemory int64
	// Budgeted is set if a budget covers any rung.
	Budgeted bool

	fresh bool
}

// Rung is a pod, with what a search reads of it laid out in line.
type Rung struct {
	CPU, Memory int64
	Started     model.Time
	Priority    int32
	Pod         *Pod
}

// Ladder returns that of the node in a slot. It is good until the node or its pods change.
func (c *Cluster) Ladder(slot int) *Ladder {
	l := &c.ladders[slot]
	if !l.fresh {
		l.build(c.bySlot[slot])
	}
	return l
}

func (l *Ladder) build(n *Node) {
	clear(l.Rungs)
	*l = Ladder{Rungs: l.Rungs[:0], fresh: true}
	for _, p := range n.Pods {
		if need := &p.Class.Need; p.Is(Evictable) {
			l.Rungs = append(l.Rungs, Rung{need.CPU, need.Memory, p.Started, p.Priority(), p})
			l.LargestCPU, l.LargestMemory = max(l.LargestCPU, need.CPU), max(l.LargestMemory, need.Memory)
			l.Budgeted = l.Budgeted || len(p.Class.Budgets) > 0
		} else if p.Is(Vacating) {
			l.Vacating = append(l.Vacating, p)
		}
	}
	slices.SortFunc(l.Rungs, func(a, b Rung) int {
		return cmp.Or(cmp.Compare(a.Priority, b.Priority), cmp.Compare(b.Started, a.Started),
			cmp.Compare(b.Pod.Record.Assignment, a.Pod.Record.Assignment))
	})
}

// AnyYieldsTo reports whether any pod in the cluster would give up its room to one of this priority.
func (c *Cluster) AnyYieldsTo(priority int32) bool {
	return len(c.yielding) > 0 && c.yielding[0].priority < priority
}

// priorities counts pods by priority, lowest first.
type priorities []priorityCount

type priorityCount struct {
	priority int32
	pods     int
}

func (ps *priorities) add(priority int32, pods int) {
	at, found := slices.BinarySearchFunc(*ps, priority, func(p priorityCount, want int32) int { return cmp.Compare(p.priority, want) })
	if !found {
		*ps = slices.Insert(*ps, at, priorityCount{priority: priority})
	}
	if (*ps)[at].pods += pods; (*ps)[at].pods == 0 {
		*ps = slices.Delete(*ps, at, at+1)
	}
}
