package cluster

import (
	"math/bits"

	"github.com/berth-scheduler/berth/internal/core/internal/nodeset"
)

// DomainCount follows how many domains of a topology have any node of a steady Meet. Few changes to a
// node take it in or out of that, so it is far quicker than counting afresh.
type DomainCount struct {
	Topology *Topology

	reader  Reader
	facts   int
	members nodeset.Set
	count   int
}

// Of returns the count. The Meet's terms must be the same at every call, and change only with facts or
// as the journal tells.
func (d *DomainCount) Of(c *Cluster, nodes *nodeset.Meet, changes *Journal) int {
	if facts := c.Changes(OnFacts); d.members == nil || facts != d.facts { // nodes may have changed domains
		d.facts, d.count = facts, d.Topology.CountDomains(nodes, len(c.bySlot), &d.members)
		d.reader.Unread(changes, 0)
	}
	slots, listed := d.reader.Unread(changes, len(d.members))
	for _, slot := range slots {
		d.update(int(slot>>6), nodes)
	}
	for i := 0; !listed && i < len(d.members); i++ {
		d.update(i, nodes)
	}
	return d.count
}

func (d *DomainCount) update(word int, nodes *nodeset.Meet) {
	for changed := d.members[word] ^ nodes.SteadyWord(word); changed != 0; changed &= changed - 1 {
		slot := word<<6 | bits.TrailingZeros64(changed)
		d.count -= d.present(slot)
		d.members[word] ^= changed & -changed
		d.count += d.present(slot)
	}
}

// present returns 1 if the domain of a slot has any member.
func (d *DomainCount) present(slot int) int {
	if domain := d.Topology.bySlot[slot]; domain != nil {
		if _, ok := domain.nodes.FirstIn(d.members); ok {
			return 1
		}
	}
	return 0
}

// Bytes returns about how much memory it takes.
func (d *DomainCount) Bytes() int { return 8 * len(d.members) }
