package rules

import (
	"github.com/berth-scheduler/berth/internal/core/internal/cluster"
	"github.com/berth-scheduler/berth/internal/core/internal/nodeset"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// Outlasting returns the filter of the nodes that stay until a pod is expected to end. It depends on the
// time, so it is no part of a Plan.
func Outlasting(c *cluster.Cluster, end model.Time) Filter {
	return lifetimeFilter{c, end, c.Where(c.Key("ending"), cluster.OnFacts, func(n *cluster.Node) bool { return n.Record.AvailableUntil != 0 })}
}

type lifetimeFilter struct {
	cluster *cluster.Cluster
	end     model.Time
	ending  *cluster.SetView
}

func (lifetimeFilter) Rule() string                    { return NodeLifetime }
func (f lifetimeFilter) Possible(n *cluster.Node) bool { return f.Admits(n) }

func (f lifetimeFilter) Admits(n *cluster.Node) bool {
	return n.Record.AvailableUntil == 0 || n.Record.AvailableUntil >= f.end
}

func (f lifetimeFilter) Narrow(nodes *nodeset.Meet) {
	var dense nodeset.Set
	for slot := range f.ending.Nodes().All() {
		if !f.Admits(f.cluster.At(slot)) {
			if dense == nil {
				dense = nodes.Dense()
			}
			dense.Put(slot, false)
		}
	}
}

func (lifetimeFilter) Explain(refused []*cluster.Node) []Complaint {
	return complain(refused, would, "be gone before the pod's expected_duration ends")
}
