package cluster

import (
	"github.com/berth-scheduler/berth/internal/core/internal/nodeset"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// Grouping is a way to divide the nodes into domains.
type Grouping struct {
	kind groupingKind
	key  string
}

type groupingKind uint8

const (
	labelled groupingKind = iota
	labelledOrBlank
	single
	zoned
)

// ByLabel groups nodes by the value of a label. Those without it are in no domain.
func ByLabel(key string) Grouping { return Grouping{labelled, key} }

// ByLabelOrBlank groups nodes by the value of a label, taking a missing one as empty.
func ByLabelOrBlank(key string) Grouping { return Grouping{labelledOrBlank, key} }

// ByNode makes each node a domain.
func ByNode() Grouping { return Grouping{kind: single} }

var byZone = Grouping{kind: zoned}

// DomainOf returns the name of the node's domain, and whether it has one.
func (g Grouping) DomainOf(n *Node) (string, bool) {
	switch g.kind {
	case single:
		return n.Name, true
	case zoned:
		return n.Zone.Region + "\x00" + n.Zone.Name, true
	}
	value, ok := n.Labels.Get(g.key)
	return value, ok || g.kind == labelledOrBlank
}

func (g Grouping) keepsTogether(a, b *Node) bool {
	first, hasFirst := g.DomainOf(a)
	second, hasSecond := g.DomainOf(b)
	return first == second && hasFirst == hasSecond
}

// Topology is the domains of a grouping.
type Topology struct {
	grouping Grouping
	byName   map[string]*domain
	domains  bag[*domain]
	bySlot   []*domain
	tallies  bag[*Tally]
	// zones is each domain's mask by its name, or nil if the domains are not made of numbered zones.
	zones map[string]uint64
}

type domain struct {
	name  string
	nodes nodeset.Sparse
	zones uint64
	// position is its place in the ring, if it is one of the zones that ties go round.
	position int
}

func newTopology(grouping Grouping) *Topology {
	return &Topology{grouping: grouping, byName: map[string]*domain{}}
}

func (c *Cluster) topology(grouping Grouping) *Topology {
	t := c.topologies[grouping]
	if t == nil {
		t = newTopology(grouping)
		if t.bySlot = make([]*domain, len(c.bySlot)); grouping.kind == single || grouping.key == model.LabelHostname {
			t.byName = make(map[string]*domain, c.Size())
		}
		t.zones = c.zones.masks(grouping.key)
		for n := range c.Nodes() {
			t.put(n, true)
		}
		c.topologies[grouping] = t
		c.Grew(t.bytes())
	}
	return t
}

// CountDomains returns how many domains have any of the nodes, but at most limit. It may overwrite scratch.
func (t *Topology) CountDomains(nodes *nodeset.Meet, limit int, scratch *nodeset.Set) (n int) {
	if t.zones == nil {
		nodes.Into(scratch)
	}
	if t.grouping.kind == single {
		return min(scratch.Count(), limit)
	}
	for _, d := range t.domains.items {
		var found bool
		if t.zones == nil {
			_, found = d.nodes.FirstIn(*scratch)
		} else {
			mark := nodes.Mark()
			nodes.KeepZones(d.zones)
			found = !nodes.Empty()
			nodes.Rewind(mark)
		}
		if found {
			if n++; n >= limit {
				break
			}
		}
	}
	return n
}

// GoesByZone reports whether its domains are made of numbered zones, and so are quick to count.
func (t *Topology) GoesByZone() bool { return t.zones != nil }

// put adds a node to its domain, or takes it out. None of its pods may be tallied.
func (t *Topology) put(n *Node, member bool) {
	if extra := n.Slot + 1 - len(t.bySlot); extra > 0 {
		t.bySlot = append(t.bySlot, make([]*domain, extra)...)
	}
	name, ok := t.grouping.DomainOf(n)
	if !ok {
		return
	}
	d := t.byName[name]
	if d == nil {
		d = &domain{name: name, zones: t.zones[name]}
		t.byName[name] = d
		t.domains.add(d)
	}
	for _, tally := range t.tallies.items {
		tally.domainChanged(d, n.Slot, member)
	}
	d.nodes.Put(n.Slot, member)
	if t.bySlot[n.Slot] = d; !member {
		t.bySlot[n.Slot] = nil
	}
	if len(d.nodes) == 0 {
		delete(t.byName, name)
		t.domains.remove(d)
	}
}

func (t *Topology) bytes() int { return 8*len(t.bySlot) + 160*len(t.byName) }
