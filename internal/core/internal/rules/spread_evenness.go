package rules

import (
	"github.com/berth-scheduler/berth/internal/core/internal/cluster"
	"github.com/berth-scheduler/berth/internal/core/internal/nodeset"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// Evenness is how the pods that one spread constraint counts are spread. It is good until the next search.
type Evenness struct {
	*model.SpreadConstraint
	filter *spreadFilter
}

// EvennessesOf returns those of a class's constraints, hard or soft, that count its own pods. The others
// stand as they do wherever those go.
func EvennessesOf(c *cluster.Cluster, class *cluster.Class) (found []Evenness) {
	p := &Plan{cluster: c, class: class, spec: class.Spec}
	for i := range p.spec.Spread {
		constraint := &p.spec.Spread[i]
		var keys []string
		for _, other := range p.spec.Spread {
			if other.Preferred == constraint.Preferred {
				keys = append(keys, other.TopologyKey)
			}
		}
		grouping := cluster.ByLabel(constraint.TopologyKey)
		if constraint.Preferred && constraint.TopologyKey == model.LabelHostname {
			grouping = cluster.ByNode() // as the score does
		}
		if peers := p.spreadPeers(constraint, grouping, keys); c.MatchesAll(peers.matchers, class) {
			found = append(found, Evenness{constraint, &spreadFilter{SpreadConstraint: constraint, peers: peers}})
		}
	}
	return found
}

// EvennessKey is equal for constraints that count the same pods and ask the same of them.
type EvennessKey struct {
	tally               *cluster.Tally
	maxSkew, minDomains int32
	preferred           bool
}

// Key can be compared with others that were had since the last search.
func (e Evenness) Key() EvennessKey {
	return EvennessKey{e.filter.tally, e.MaxSkew, e.MinDomains, e.Preferred}
}

// Covers reports whether the pods on a node count.
func (e Evenness) Covers(n *cluster.Node) bool { return e.filter.scope.Nodes().Has(n.Slot) }

// At returns how many pods a node's domain has.
func (e Evenness) At(n *cluster.Node) int64 { return e.filter.tally.At(n) }

// Fewest returns the count that skew is measured from.
func (e Evenness) Fewest() int64 { return e.filter.talliedFewest() }

// KeepUpTo leaves in a set only the covered nodes whose domains have at most so many pods.
func (e Evenness) KeepUpTo(nodes nodeset.Set, most int64) {
	var low nodeset.Meet
	e.filter.cluster.All(&low)
	e.filter.scope.Narrow(&low)
	e.filter.tally.Counts().DropAbove(&low, most)
	nodes.Keep(low.Dense())
}

// Noun returns what people call one of its domains.
func (e Evenness) Noun() string { return domainNoun(e.TopologyKey) }
