package rules

import (
	"github.com/berth-scheduler/berth/internal/core/internal/cluster"
	"github.com/berth-scheduler/berth/internal/core/internal/nodeset"
)

// MoveDestination names the filters that only a pod which is being moved has.
const MoveDestination = "MoveDestination"

// BoundFor keeps a pod to the node that it is being moved to.
type BoundFor struct{ Node *cluster.Node }

// Rule implements Filter.
func (BoundFor) Rule() string { return MoveDestination }

// Admits implements Filter.
func (b BoundFor) Admits(n *cluster.Node) bool { return n == b.Node }

// Possible implements Filter.
func (b BoundFor) Possible(n *cluster.Node) bool { return b.Admits(n) }

// Narrow implements Filter.
func (b BoundFor) Narrow(nodes *nodeset.Meet) { keepOnly(nodes, b.Node) }

// Explain implements Filter.
func (b BoundFor) Explain(refused []*cluster.Node) []Complaint {
	return complain(refused, is, "not %s, to which the pod is being moved", b.Node.Name)
}

// Offered is the nodes that a plan may move a pod to. It is good until a node is added.
type Offered struct {
	Among
	// Others says what the rest are.
	Others string
}

// Rule implements Filter.
func (Offered) Rule() string { return MoveDestination }

// Possible implements Filter. Only the plan keeps the pod off the rest.
func (Offered) Possible(*cluster.Node) bool { return true }

// Explain implements Filter.
func (o Offered) Explain(refused []*cluster.Node) []Complaint {
	return complain(refused, is, "%s", o.Others)
}
