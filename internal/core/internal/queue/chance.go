package queue

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/core/internal/cluster"
	"github.com/berth-scheduler/berth/internal/core/internal/rules"
)

// A chance is the most that a node might have for the groups of one shelf. No group that is within it may fail
// passes for its size, or it could not speak for the others.
type chance struct {
	room
	node *cluster.Node
	// cleared is set if that counts on some of its pods going.
	cleared bool
}

func (k *shelfKey) chanceOn(in *cluster.Cluster, n *cluster.Node, priority int32) chance {
	r := &in.Rooms()[n.Slot]
	if k.nodes == rules.AlteredNodes {
		return chance{room{r.CPU.Capacity, r.Memory.Capacity}, n, true}
	}
	c := chance{room: room{max(r.CPU.Free(), 0), max(r.Memory.Free(), 0)}, node: n}
	if n.Reserved == 0 && (!k.mayPreempt || !in.AnyYieldsTo(priority)) {
		return c
	}
	most := c.room
	for _, p := range n.Pods {
		yields := p.Is(cluster.Yielding) && p.Priority() < priority
		givesWay := p.Is(cluster.Reserved) && (k.brief || p.Priority() < priority)
		if yields && k.mayPreempt || givesWay {
			c.cleared = true
		}
		if yields || givesWay {
			most = room{min(most.cpu+p.Class.Need.CPU, r.CPU.Capacity), min(most.memory+p.Class.Need.Memory, r.Memory.Capacity)}
		}
	}
	if c.cleared {
		c.room = most
	}
	return c
}

func (c *chance) passes(filters []rules.Filter) bool {
	if c.cleared {
		return rules.AllPossible(filters, c.node)
	}
	return !slices.ContainsFunc(filters, func(f rules.Filter) bool { return !f.Admits(c.node) })
}
