package rules

import (
	"github.com/berth-scheduler/berth/internal/core/internal/cluster"
	"github.com/berth-scheduler/berth/internal/core/internal/nodeset"
)

func addNodeName(p *Plan) {
	if p.spec.NodeName != "" {
		p.filter(&nodeNameFilter{p.cluster, p.spec.NodeName})
	}
}

type nodeNameFilter struct {
	cluster *cluster.Cluster
	name    string
}

func (f *nodeNameFilter) Rule() string                  { return NodeName }
func (f *nodeNameFilter) Admits(n *cluster.Node) bool   { return n.Name == f.name }
func (f *nodeNameFilter) Possible(n *cluster.Node) bool { return f.Admits(n) }
func (*nodeNameFilter) readsOnlyFacts()                 {}

func (f *nodeNameFilter) Narrow(nodes *nodeset.Meet) { keepOnly(nodes, f.cluster.Node(f.name)) }

// keepOnly removes from the set all but one node, which may be nil.
func keepOnly(nodes *nodeset.Meet, n *cluster.Node) {
	candidate, dense := n != nil && nodes.Has(n.Slot), nodes.Dense()
	if clear(dense); candidate {
		dense.Put(n.Slot, true)
	}
}

func (f *nodeNameFilter) Explain(refused []*cluster.Node) []Complaint {
	if f.cluster.Node(f.name) == nil {
		return complain(refused, is, "not node %s, which is not registered", f.name)
	}
	return complain(refused, is, "not node %s", f.name)
}
