package model

// EvictionReason is why a pod is asked to stop.
type EvictionReason uint8

// The reasons.
const (
	Preempted EvictionReason = iota + 1
	Replaced
	Drained
	Tainted
	NodeSilent
	NodePressure
	Stray
	Reclaimed
	GroupBroke
	DeviceUnhealthy
	Moved
)

// Eviction asks the orchestrator to stop a pod.
type Eviction struct {
	ID       int64
	Reason   EvictionReason
	Message  string
	Deadline Time // when the pod's grace period ends
	// Destination is the room that is held for a pod that is being moved, for as long as it is.
	Destination *Nomination
}

// Nomination is room that is kept on a node for a pending pod.
type Nomination struct {
	Node         string
	Grants       []Grant
	DynamicPorts []uint16
	// Until, if set, is when it lapses. Otherwise it stands while pods are making way on the node.
	Until Time
	// SetAside is set if no pod is evicted for it: it gets the room as pods finish.
	SetAside bool
	// ReadyAt is when room that is set aside is first expected to be whole. Zero means that nobody knows.
	ReadyAt Time
	Hold    Hold
}

// MoveState is how a pod on a draining node stands.
type MoveState uint8

// The states of a move.
const (
	MovePlanned MoveState = iota + 1
	MoveEvicting
	MoveBlocked
	MoveStays // the pod belongs to the node, and does not hold up the drain
)

// Move is what a drain does with one pod.
type Move struct {
	Key
	UID         string
	State       MoveState
	Destination string // empty if it fits nowhere
	Wave        int    // of a planned move, from 1
	Reason      string // why it is blocked or stays
}
