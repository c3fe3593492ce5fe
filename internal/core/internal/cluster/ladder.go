package cluster

import (
	"cmp"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// Ladder is the pods on one node whose room others may get. It is built when it is first read.
type Ladder struct {
	version int64
	// Budgeted is set if a budget covers any rung.
	Budgeted bool
	Free     Load
	FreePods int64
	Vacating []*Pod
	// Rungs are the evictable pods that are in no group, least important first.
	Rungs []Rung
	// foot repeats the first rungs. Few searches climb higher, and reading them in line spares a
	// cache miss at every node.
	foot [4]Rung
}

// Rung is a pod, with what a search reads of it.
type Rung struct {
	Load
	Started  model.Time
	Priority int32
	// PerLargest is, for each part of a Load, just under 1 over the most that any one rung of this
	// priority or lower holds.
	PerLargest PerLoad
	Pod        *Pod
}

// PerLoad has a factor for each part of a Load.
type PerLoad struct{ CPU, Memory, Scarce float32 }

// Rung returns Rungs[i].
func (l *Ladder) Rung(i int) *Rung {
	if i < len(l.foot) {
		return &l.foot[i]
	}
	return &l.Rungs[i]
}

// Ladder returns that of the node in a slot. It is good until any node or pod changes.
func (c *Cluster) Ladder(slot int) *Ladder {
	if slot >= len(c.ladders) {
		c.ladders = append(c.ladders, make([]Ladder, len(c.bySlot)-len(c.ladders))...)
	}
	l := &c.ladders[slot]
	if l.version != c.ladderVersions[slot] {
		l.build(c.bySlot[slot])
		l.version = c.ladderVersions[slot]
	}
	return l
}

// LadderVersion changes whenever the ladder of the node in a slot may have. It is never zero.
func (c *Cluster) LadderVersion(slot int) int64 { return c.ladderVersions[slot] }

func (c *Cluster) spoilLadder(slot int) { c.ladderVersions[slot]++ }

func (l *Ladder) build(n *Node) {
	clear(l.Rungs)
	*l = Ladder{Free: n.Free(), FreePods: n.room().FreePods, Rungs: l.Rungs[:0]}
	for _, p := range n.Pods {
		if p.Is(Evictable) && p.Class.Spec.Group == nil {
			l.Rungs = append(l.Rungs, Rung{Load: p.Load(), Started: p.Started, Priority: p.Priority(), Pod: p})
			l.Budgeted = l.Budgeted || len(p.Class.Budgets) > 0
		} else if p.Is(Vacating) {
			l.Vacating = append(l.Vacating, p)
		}
	}
	slices.SortFunc(l.Rungs, func(a, b Rung) int {
		if order := cmp.Or(cmp.Compare(a.Priority, b.Priority), cmp.Compare(b.Started, a.Started)); order != 0 {
			return order
		}
		return cmp.Compare(b.Pod.Record.Assignment, a.Pod.Record.Assignment)
	})

	var largest Load
	per := func(amount int64) float32 { return 0.99999 / float32(max(amount, 1)) }
	for i, seen := 0, 0; i < len(l.Rungs); i++ {
		r := &l.Rungs[i]
		for ; seen < len(l.Rungs) && l.Rungs[seen].Priority == r.Priority; seen++ {
			peer := &l.Rungs[seen]
			largest = Load{max(largest.CPU, peer.CPU), max(largest.Memory, peer.Memory), max(largest.Scarce, peer.Scarce)}
		}
		r.PerLargest.CPU, r.PerLargest.Memory, r.PerLargest.Scarce = per(largest.CPU), per(largest.Memory), per(largest.Scarce)
	}
	copy(l.foot[:], l.Rungs)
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
