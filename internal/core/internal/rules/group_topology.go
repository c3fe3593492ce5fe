package rules

import (
	"github.com/berth-scheduler/berth/internal/core/internal/cluster"
	"github.com/berth-scheduler/berth/internal/core/internal/nodeset"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// InDomain returns the filter of the nodes that have a label which a pod's group was placed under.
func InDomain(c *cluster.Cluster, domain model.Label) Filter {
	view := c.Where(c.Key("domain").Text(domain.Key).Text(domain.Value), cluster.OnFacts, func(n *cluster.Node) bool {
		value, ok := n.Labels.Get(domain.Key)
		return ok && value == domain.Value
	})
	return domainFilter{factFilter{view}, domain}
}

type domainFilter struct {
	factFilter
	domain model.Label
}

func (domainFilter) Rule() string { return GroupTopology }

func (f domainFilter) Explain(refused []*cluster.Node) []Complaint {
	return complain(refused, is, "outside its group's %s %s", f.domain.Key, f.domain.Value)
}

// InAnyDomain returns the filter of the nodes that have a label which a pod's group requires.
func InAnyDomain(c *cluster.Cluster, key string) Filter {
	view := c.Where(c.Key("any domain").Text(key), cluster.OnFacts, func(n *cluster.Node) bool {
		_, ok := n.Labels.Get(key)
		return ok
	})
	return anyDomainFilter{factFilter{view}, key}
}

type anyDomainFilter struct {
	factFilter
	key string
}

func (anyDomainFilter) Rule() string { return GroupTopology }

func (f anyDomainFilter) Explain(refused []*cluster.Node) []Complaint {
	return complain(refused, is, "without the label %s that its group requires", f.key)
}

// Among is the nodes on which a group is being tried. It is good until a node is added.
type Among nodeset.Set

// Rule implements Filter.
func (Among) Rule() string { return GroupTopology }

// Admits implements Filter.
func (a Among) Admits(n *cluster.Node) bool { return nodeset.Set(a).Has(n.Slot) }

// Possible implements Filter.
func (a Among) Possible(n *cluster.Node) bool { return a.Admits(n) }

// Narrow implements Filter.
func (a Among) Narrow(nodes *nodeset.Meet) { nodes.KeepNarrow(nodeset.Set(a)) }

// Explain implements Filter.
func (Among) Explain(refused []*cluster.Node) []Complaint {
	return complain(refused, is, "outside the domain with the most room")
}
