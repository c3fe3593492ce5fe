package cluster

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/core/internal/nodeset"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// zones keeps the order in which ties go round: the first zone of each region, then the second of
// each, and so on, so that neighbours in the ring are as far apart as they can be.
//
// It also numbers them, so that any set of zones is one mask. That is given up for good if there are too
// many, or if a node's zone or region is an empty label, which some rules tell from none. Searches are then
// slower, and find the same.
type zones struct {
	topology *Topology
	ring     []ringPlace // nil when it must be worked out again
	position map[model.Zone]int

	numbered   []model.Zone
	sets       []nodeset.Set // by number
	numbers    []uint8       // by slot
	unnumbered bool
}

type ringPlace struct {
	*domain
	zone   model.Zone
	number int
}

func (c *Cluster) putInZone(n *Node, member bool) {
	z := &c.zones
	before := len(z.topology.byName)
	if z.topology.put(n, member); len(z.topology.byName) != before {
		z.ring = nil
	}
	if z.unnumbered {
		return
	}
	number := slices.Index(z.numbered, n.Zone)
	if number < 0 && len(z.numbered) == nodeset.MaxZones || hasBlankZone(n) {
		z.numbered, z.sets, z.numbers, z.unnumbered = nil, nil, nil, true
		c.EmptyCaches()
		return
	}
	if number < 0 {
		number, z.numbered, z.sets = len(z.numbered), append(z.numbered, n.Zone), append(z.sets, make(nodeset.Set, c.Words()))
		c.EmptyCaches()
	}
	z.sets[number].Put(n.Slot, member)
	z.numbers[n.Slot] = uint8(number)
}

func hasBlankZone(n *Node) bool {
	return slices.Contains(n.Labels, model.Label{Key: model.LabelZone}) || slices.Contains(n.Labels, model.Label{Key: model.LabelRegion})
}

func (z *zones) grow(words int) {
	if z.unnumbered {
		return
	}
	z.numbers = append(z.numbers, make([]uint8, 64*words-len(z.numbers))...)
	for i, set := range z.sets {
		z.sets[i] = append(set, make(nodeset.Set, words-len(set))...)
	}
}

// masks returns the zones that have each value of a label, or nil if its domains are not made of numbered zones.
func (z *zones) masks(key string) map[string]uint64 {
	if z.unnumbered || key != model.LabelZone && key != model.LabelRegion {
		return nil
	}
	masks := map[string]uint64{}
	for number, zone := range z.numbered {
		if key == model.LabelZone {
			masks[zone.Name] |= 1 << number
		} else {
			masks[zone.Region] |= 1 << number
		}
	}
	return masks
}

// All makes a Meet all of the cluster's nodes.
func (c *Cluster) All(nodes *nodeset.Meet) { nodes.Reset(c.Live(), c.Size(), c.zones.sets) }

// NumberedZones returns how many there are, which is zero if they are not numbered.
func (c *Cluster) NumberedZones() int { return len(c.zones.numbered) }

// ZoneNumbers returns the number of each slot's zone, if they are numbered. It must not be changed.
func (c *Cluster) ZoneNumbers() []uint8 { return c.zones.numbers }

// Turn is the order in which a tie is settled: by zone, from the one after the last to get a pod, and
// then by slot. It is good until a node changes.
type Turn struct {
	cluster *Cluster
	start   int
}

// TurnAfter returns the order that follows a zone.
func (c *Cluster) TurnAfter(last model.Zone) Turn {
	z := &c.zones
	if z.ring == nil {
		z.arrange()
	}
	const fewEnoughToScan = 8
	if len(z.ring) <= fewEnoughToScan {
		for at := range z.ring {
			if z.ring[at].zone == last {
				return Turn{c, at + 1}
			}
		}
	} else if at, ok := z.position[last]; ok {
		return Turn{c, at + 1}
	}
	return Turn{c, 0}
}

// Zones yields the zones' numbers.
func (t Turn) Zones() iter.Seq[int] {
	return func(yield func(int) bool) {
		ring := t.cluster.zones.ring
		for i, at := 0, t.start; i < len(ring); i, at = i+1, at+1 {
			if at == len(ring) {
				at = 0
			}
			if !yield(ring[at].number) {
				return
			}
		}
	}
}

// First returns the node that a tie goes to, or nil if none are tied.
func (t Turn) First(tied nodeset.Sparse) (first *Node) {
	for _, word := range tied {
		for slot := range (nodeset.Set{word.Bits}).All() {
			n := t.cluster.bySlot[word.Index<<6|slot]
			if t.Place(n.Slot) == 0 {
				return n
			} else if first == nil || t.Before(n, first) {
				first = n
			}
		}
	}
	return first
}

// Before reports whether a tie between two nodes goes to the first.
func (t Turn) Before(a, b *Node) bool {
	return cmp.Or(t.Place(a.Slot)-t.Place(b.Slot), a.Slot-b.Slot) < 0
}

// Place returns how many zones come before that of the node in a slot.
func (t Turn) Place(slot int) int {
	z := &t.cluster.zones
	place := z.topology.bySlot[slot].position - t.start
	if place < 0 {
		return place + len(z.ring)
	}
	return place
}

func (z *zones) arrange() {
	rank, perRegion := map[*domain]int{}, map[string]int{}
	byName := func(a, b *domain) int { return strings.Compare(a.name, b.name) }
	for _, d := range slices.SortedFunc(slices.Values(z.topology.domains.items), byName) {
		place := ringPlace{domain: d}
		place.zone.Region, place.zone.Name, _ = strings.Cut(d.name, "\x00")
		place.number, rank[d] = slices.Index(z.numbered, place.zone), perRegion[place.zone.Region]
		perRegion[place.zone.Region]++
		z.ring = append(z.ring, place)
	}
	slices.SortStableFunc(z.ring, func(a, b ringPlace) int { return cmp.Compare(rank[a.domain], rank[b.domain]) })
	z.position = make(map[model.Zone]int, len(z.ring))
	for i, place := range z.ring {
		z.position[place.zone], place.position = i, i
	}
}
