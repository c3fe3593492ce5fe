package model

// Hold is why a nomination binds every other pod, whatever its priority.
type Hold uint8

// The holds. Zero is an ordinary nomination.
const (
	// HeldForMove is the destination of a pod that is being moved. It takes no other node while that stands.
	HeldForMove Hold = iota + 1
	// HeldAsCleared is room that other pods are being moved out of.
	HeldAsCleared
)

// Destination returns the room that is held for a pod which has been asked to move and has yet to stop, or nil.
func (s *Status) Destination() *Nomination {
	if s.Eviction == nil {
		return nil
	}
	return s.Eviction.Destination
}

// Rebalance is a plan of moves.
type Rebalance struct {
	Moves []PlannedMove
	// Emptied is the nodes that the moves empty.
	Emptied []string
	// RoomOn is the node that the pod which wanted room then fits, if any.
	RoomOn string
	// Shortfalls is the first of the ShortfallCount things that could not be done.
	Shortfalls     []Shortfall
	ShortfallCount int
}

// PlannedMove takes a pod from the node that its record names. It can be made together with the others of
// its wave, once the pods of the waves before run again.
type PlannedMove struct {
	Pod  *Pod
	To   string
	Wave int // from 1
}

// Shortfall is a part of a goal that a plan does not reach. It may lack a node or a pod.
type Shortfall struct {
	Node   string
	Pod    *Pod
	Reason string
}
