package core

import "github.com/berth-scheduler/berth/internal/core/model"

// Head is the small part of a cluster's state that every revision restates.
type Head struct {
	Revision       int64
	LastAssignment int64 // evictions and resizes take their ids from it too
	LastSequence   int64
	// ForgottenRevision is that of the latest tombstone to be dropped. No older listing can be judged.
	ForgottenRevision int64
	// LastZone got the latest assignment, so the next tie starts after it.
	LastZone model.Zone
	Review   Review
}

// Review is how the last review of the waiting pods that achieved nothing was left.
type Review struct {
	At model.Time
	// Current is set until anything changes. The next review can then wait until Due, or for ever if that is zero.
	Current bool
	Due     model.Time
	// Resume, if not zero, is how many claimants it got through before its effort was spent.
	// Tried is how many of their pods took up a place among those for which room may be set aside.
	Resume, Tried int32
}

// Snapshot is all of a cluster's state at one revision. Applying later Changes to it, in order,
// gives the snapshots of later revisions.
type Snapshot struct {
	Head       Head
	Settings   model.Settings
	Namespaces []*model.Namespace
	Budgets    []*model.Budget
	Queues     []*model.Queue
	Groups     []*model.Group
	Nodes      []*model.Node
	Pods       []*model.Pod
	Tombstones []model.Tombstone // oldest first
}

// Changes is one revision: all that happened between two commits. It must be stored as a whole or
// not at all. Each list is to be applied in order.
type Changes struct {
	Head       Head
	At         model.Time
	Settings   *model.Settings // nil if unchanged
	Namespaces []Change[model.Namespace]
	Budgets    []Change[model.Budget]
	Queues     []Change[model.Queue]
	Groups     []Change[model.Group]
	Nodes      []Change[model.Node]
	Pods       []PodChange
	// Tombstones are added after the existing ones, and then the ExpiredTombstones oldest dropped.
	Tombstones        []model.Tombstone
	ExpiredTombstones int
}

// Change is an object before and after. Before is nil for a new one, and After for one that is gone.
type Change[T any] struct{ Before, After *T }

// Removal is why a pod is gone.
type Removal uint8

// The removals.
const (
	RemovalReleased Removal = iota + 1
	RemovalRejected
	RemovalNotPlaced // while its caller waited
	RemovalWaitDeadline
	RemovalNotListed // in a resync
)

// PodChange is all that one revision did to one pod. A pod that came and went within it has no
// Before, and a Removal.
type PodChange struct {
	Before *model.Pod
	// After is the pod's new state or, with a Removal, its last.
	After   *model.Pod
	Removal Removal
	// Message says more about a removal: what rejected the pod, or why it was not placed.
	Message string
}
