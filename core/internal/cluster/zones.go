package cluster

import (
	"cmp"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/core/internal/nodeset"
	"github.com/berth-scheduler/berth/core/model"
)

// zones keeps the order in which ties go round: the first zone of each region, then the second of
// each, and so on, so that neighbours in the ring are as far apart as they can be.
type zones struct {
	topology *Topology
	ring     []*domain // nil when it must be worked out again
	position map[model.Zone]int
}

func (z *zones) put(n *Node, member bool) {
	before := len(z.topology.byName)
	if z.topology.put(n, member); len(z.topology.byName) != before {
		z.ring = nil
	}
}

// NextInTurn returns the node that a tie among these goes to: of the first zone after last that has
// any of them, the one in the lowest slot. It returns nil if there are none.
func (c *Cluster) NextInTurn(tied nodeset.Set, last model.Zone) *Node {
	z := &c.zones
	if z.ring == nil {
		z.arrange()
	}
	start := 0
	if at, ok := z.position[last]; ok {
		start = at + 1
	}
	for i := range z.ring {
		if slot, ok := z.ring[(start+i)%len(z.ring)].nodes.FirstIn(tied); ok {
			return c.bySlot[slot]
		}
	}
	return nil
}

func (z *zones) arrange() {
	zoneOf := func(d *domain) (zone model.Zone) {
		zone.Region, zone.Name, _ = strings.Cut(d.name, "\x00")
		return zone
	}
	z.ring = slices.Clone(z.topology.domains.items)
	slices.SortFunc(z.ring, func(a, b *domain) int { return strings.Compare(a.name, b.name) })
	rank, perRegion := map[*domain]int{}, map[string]int{}
	for _, d := range z.ring {
		rank[d] = perRegion[zoneOf(d).Region]
		perRegion[zoneOf(d).Region]++
	}
	slices.SortStableFunc(z.ring, func(a, b *domain) int { return cmp.Compare(rank[a], rank[b]) })
	z.position = make(map[model.Zone]int, len(z.ring))
	for i, d := range z.ring {
		z.position[zoneOf(d)] = i
	}
}

// ZoneSet is some of a cluster's zones. The zero value is empty.
type ZoneSet struct{ zones map[*domain]struct{} }

// Add adds the zone of the node in a slot.
func (s *ZoneSet) Add(c *Cluster, slot int) {
	if s.zones == nil {
		s.zones = map[*domain]struct{}{}
	}
	s.zones[c.zones.topology.bySlot[slot]] = struct{}{}
}

// HasAll reports whether it has every zone.
func (s *ZoneSet) HasAll(c *Cluster) bool { return len(s.zones) == len(c.zones.topology.byName) }

// Clear empties it.
func (s *ZoneSet) Clear() { clear(s.zones) }
