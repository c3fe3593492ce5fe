package cluster

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/core/internal/nodeset"
)

// Tally counts some pods in each domain of a topology. It is built when it is first read.
type Tally struct {
	Entry
	cluster  *Cluster
	grouping Grouping
	// It counts either the pods that all of the matchers pick, or those that hold the term.
	matchers []Matcher
	term     *Term
	// scope, if not nil, is the nodes whose pods count.
	scope *SetView
	// Pods with any of these roles do not count.
	ignored Role

	topology *Topology // nil until it is built
	total    int64
	levels   *nodeset.Levels
}

// Matching returns the tally of the pods that all of the matchers pick, of which there must be one or
// more. If scope is not nil, only pods on its nodes count; it must depend on facts alone. Pods with
// an ignored role, which may be Leaving or Reserved, do not count either.
func (c *Cluster) Matching(matchers []Matcher, grouping Grouping, scope *SetView, ignored Role) *Tally {
	key := c.Key("tally").Number(int64(ignored), int64(grouping.kind)).Text(grouping.key).count(len(matchers))
	for i := range matchers {
		key.matcher(&matchers[i])
	}
	if scope != nil {
		key.Text(scope.key)
	}
	return Cached(c, key, func() *Tally {
		return &Tally{cluster: c, grouping: grouping, matchers: matchers, scope: scope, ignored: ignored}
	})
}

// Holding returns the tally of the pods that hold a term, over the term's own topology.
func (c *Cluster) Holding(term *Term) *Tally {
	c.key.bytes = append(c.key.bytes[:0], term.key...)
	return Cached(c, &c.key, func() *Tally { return &Tally{cluster: c, grouping: ByLabel(term.TopologyKey), term: term} })
}

// Counts returns, for each node, the count of its domain.
func (t *Tally) Counts() *nodeset.Levels {
	t.build()
	return t.levels
}

// At returns the count of a node's domain, or zero if it has none.
func (t *Tally) At(n *Node) int64 {
	t.build()
	d := t.topology.bySlot[n.Slot]
	if d == nil {
		return 0
	}
	return t.levels.Get(n.Slot, d.zones)
}

// Total returns the sum of all the domains' counts.
func (t *Tally) Total() int64 {
	t.build()
	return t.total
}

// Mirrors reports whether the tally of a term's holders is sure to equal that of the pods which the term
// picks. That is the usual case: an app's pods all have the same wish about each other.
func (t *Tally) Mirrors(picked *Tally) bool { return t.term.odd == 0 && t.Total() == picked.Total() }

// Topology returns the domains that it counts in.
func (t *Tally) Topology() *Topology {
	t.build()
	return t.topology
}

func (t *Tally) build() {
	c := t.cluster
	if c.Touch(&t.Entry); t.topology != nil {
		return
	}
	t.topology, t.levels = c.topology(t.grouping), nodeset.NewZoneLevels()
	if !t.topology.GoesByZone() {
		t.levels = nodeset.NewLevels(c.Words(), false)
		c.Grew(2 * t.Bytes()) // it will have at least one level
	}
	t.topology.tallies.add(t)
	counts := map[*domain]int64{}
	count := func(class *Class, times int) {
		for _, p := range class.Pods {
			if d := t.domainOf(p); d != nil {
				counts[d] += int64(times)
			}
		}
	}
	if t.term != nil {
		t.term.tally = t
		for class, times := range t.term.holders {
			count(class, times)
		}
	} else {
		c.tallies.Add(t.matchers[0].Selector, t)
		c.classes.mayMatch(t.matchers[0].Selector, func(class *Class) {
			if c.MatchesAll(t.matchers, class) {
				count(class, 1)
			}
		})
	}
	t.total = 0
	for d, n := range counts {
		t.total += n
		t.levels.Move(d.nodes, d.zones, 0, n)
	}
}

// tally counts a pod in (+1) or out (-1) of every built tally that it belongs to.
func (c *Cluster) tally(p *Pod, sign int) {
	class := p.Class
	if version := c.tallies.Version(); class.talliesAsOf != version {
		class.tallies, class.talliesAsOf = class.tallies[:0], version
		for t := range c.tallies.Candidates(class.Spec.Labels) {
			if c.MatchesAll(t.matchers, class) {
				class.tallies = append(class.tallies, t)
			}
		}
	}
	for _, t := range class.tallies {
		t.add(p, sign)
	}
	for _, term := range class.Terms {
		if term.tally != nil {
			term.tally.add(p, sign)
		}
	}
}

func (t *Tally) add(p *Pod, sign int) {
	d := t.domainOf(p)
	if d == nil {
		return
	}
	t.total += int64(sign)
	before := t.levels.Get(p.Node.Slot, d.zones)
	t.levels.Move(d.nodes, d.zones, before, before+int64(sign))
}

// domainOf returns the domain that a pod counts in, or nil.
func (t *Tally) domainOf(p *Pod) *domain {
	if p.Is(t.ignored) || t.scope != nil && !t.scope.Has(p.Node) {
		return nil
	}
	return t.topology.bySlot[p.Node.Slot]
}

// domainChanged gives a node that is about to join a domain its count, or takes it from one that is leaving.
func (t *Tally) domainChanged(d *domain, slot int, joined bool) {
	if t.topology.GoesByZone() || len(d.nodes) == 0 {
		return
	}
	from, to := int64(0), t.levels.Get(d.nodes.First(), 0)
	if !joined {
		from, to = to, from
	}
	t.levels.Move(nodeset.Sparse{nodeset.WordOf(slot)}, 0, from, to)
}

func (t *Tally) readsNamespaceLabels() bool {
	return slices.ContainsFunc(t.matchers, func(m Matcher) bool { return m.NamespaceSelector != nil })
}

// Bytes implements Cacheable.
func (t *Tally) Bytes() int { return t.levels.Bytes() }

// Discard implements Cacheable.
func (t *Tally) Discard() {
	if t.topology == nil {
		return
	}
	t.topology.tallies.remove(t)
	if t.term != nil {
		t.term.tally = nil
	} else {
		t.cluster.tallies.Remove(t)
	}
	t.topology, t.levels = nil, nil
}
