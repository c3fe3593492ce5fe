package rules

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/core/internal/cluster"
	"github.com/berth-scheduler/berth/internal/core/internal/nodeset"
)

// Avoid is the nodes that one pod must keep off. It is no part of a Plan, so that such a pod shares
// every index with its twins.
type Avoid struct {
	Cluster *cluster.Cluster
	// Named are the pod's own avoid_nodes, and Rejecting the nodes that rejected it a moment ago.
	Named, Rejecting []string
}

// Rule implements Filter.
func (a *Avoid) Rule() string { return AvoidNodes }

// Admits implements Filter.
func (a *Avoid) Admits(n *cluster.Node) bool {
	return a.Possible(n) && !slices.Contains(a.Rejecting, n.Name)
}

// Possible implements Filter.
func (a *Avoid) Possible(n *cluster.Node) bool { return !slices.Contains(a.Named, n.Name) }

// Narrow implements Filter.
func (a *Avoid) Narrow(nodes *nodeset.Meet) {
	dense := nodes.Dense()
	for _, name := range slices.Concat(a.Named, a.Rejecting) {
		if n := a.Cluster.Node(name); n != nil {
			dense.Put(n.Slot, false)
		}
	}
}

// Explain implements Filter.
func (a *Avoid) Explain(refused []*cluster.Node) []Complaint {
	const named, rejecting = 0, 1
	return complainByCause(refused, func(n *cluster.Node) int {
		if a.Possible(n) {
			return rejecting
		}
		return named
	}, func(cause int, nodes []*cluster.Node) []Complaint {
		if cause == rejecting {
			return complain(nodes, has, "just rejected the pod")
		}
		return complain(nodes, is, "among the pod's nodes to avoid")
	})
}
