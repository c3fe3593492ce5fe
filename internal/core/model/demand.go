package model

// NodeType is a kind of node that can be bought.
type NodeType struct {
	Name  string
	Price float64
	// Max is how many more may be bought, in all of its locations together.
	Max       int
	Locations []Location // at least one
}

// Location is where a type of node can be had.
type Location struct {
	Name string
	// Spec is what a node there would report, but for its name.
	Spec *NodeSpec
	Max  int
	// Coming names the nodes that have been ordered there. Some may have registered since.
	Coming []string
}

// DemandQuery asks which nodes a cluster should gain and lose.
type DemandQuery struct {
	Types []NodeType
	// Daemons start on each new node that they select and tolerate.
	Daemons []*Pod
	// Removable, if not nil, picks the nodes that may be called idle or emptiable.
	Removable *Selector
}

// Demand is the answer to a DemandQuery.
type Demand struct {
	Waiting []Shape[WaitCause]
	Unmet   []Shape[UnmetCause]

	Purchases []Purchase
	// Coming counts the coming nodes that have yet to register.
	Coming int
	// These count the waiting pods that are placed with the purchases, and without.
	Placed, PlacedAnyway int

	Idle      []IdleNode      // longest first
	Emptiable []EmptiableNode // emptiest first
	// Untried counts the nodes that might be emptiable too.
	Untried int
}

// MaxExplainedShapes is how many of a list's shapes have a Reason.
const MaxExplainedShapes = 500

// Shape is pods that ask for the same, and have a cause in common. Lists have the most numerous first.
type Shape[Cause any] struct {
	Pods   []*Pod // oldest first
	Groups int
	Cause  Cause
	Reason string // of the oldest
}

// UnmetCause is why no node is suggested for a pod.
type UnmetCause uint8

// The causes.
const (
	UnmetGated UnmetCause = iota + 1
	UnmetHeld
	UnmetQuota
	UnmetGroup
	UnmetNominated
	UnmetNoTypeFits
	UnmetMaxReached
	UnmetConstraints
	UnmetNextRound
)

// Purchase is some nodes of one type in one location, and how many of the waiting pods they get.
type Purchase struct {
	Type, Location string
	Count, Pods    int
	Cost           float64
}

// IdleNode is a node that holds no pod but its own.
type IdleNode struct {
	*Node
	Since Time
}

// EmptiableNode is a node whose pods have room elsewhere.
type EmptiableNode struct {
	*Node
	Pods int
}
