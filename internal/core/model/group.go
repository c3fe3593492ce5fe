package model

import (
	"slices"
	"time"
)

// MaxGroupSize is the most members that a group may have.
const MaxGroupSize = 16384

// DefaultReplaceTimeout is that of a group that does not say.
const DefaultReplaceTimeout = 5 * time.Minute

// GroupSpec is what every member of a group states.
type GroupSpec struct {
	Name    string
	MinSize int32
	MaxSize int32 // zero for no limit
	// These are node labels. The preferred ones are narrowest first, and do not repeat the required one.
	RequiredTopology  string
	PreferredTopology []string
	StopOnLoss        bool
	ReplaceTimeout    time.Duration // zero for the default
}

// Equal reports whether two state the same. Either may be nil.
func (g *GroupSpec) Equal(other *GroupSpec) bool {
	if g == nil || other == nil {
		return g == other
	}
	return g.Name == other.Name && g.MinSize == other.MinSize && g.MaxSize == other.MaxSize && g.StopOnLoss == other.StopOnLoss &&
		g.ReplaceTimeout == other.ReplaceTimeout && g.RequiredTopology == other.RequiredTopology &&
		slices.Equal(g.PreferredTopology, other.PreferredTopology)
}

// Topology returns all of its node labels, narrowest first.
func (g *GroupSpec) Topology() []string {
	if g.RequiredTopology == "" {
		return g.PreferredTopology
	}
	return append(slices.Clip(g.PreferredTopology), g.RequiredTopology)
}

// Group is what is stored about a group besides its members. One with nothing to remember has none.
type Group struct {
	Key
	// Formed is set from when it has its minimum until no member holds room.
	Formed bool
	// Stopping is set from when all its members are asked to stop until they have.
	Stopping bool
	// Stumped is set if there seemed to be room for it, and yet no arrangement was found.
	Stumped bool
	// Finished is how far its minimum is lowered by members that ran to their end.
	Finished int32
	// BrokenAt is when it fell below its minimum.
	BrokenAt Time
	// Domain is the values that its first member's node had for its topology labels.
	Domain Labels
}

// GroupState is where a group is in its life.
type GroupState uint8

// The states.
const (
	GroupPending GroupState = iota
	GroupPlaced
	GroupBroken
	GroupStopping
)

// GroupStatus is how a group stands.
type GroupStatus struct {
	Key
	Spec            *GroupSpec
	Queue           string // as in a PodSpec
	State           GroupState
	Members, Placed int
	Domain          Labels
}

// GroupFit is how far the members that a group lacks are from being placed.
type GroupFit struct {
	Name                     string
	Needed, Waiting, Fitting int
}
