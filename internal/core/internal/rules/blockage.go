package rules

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// Signal stands for something that a waiting pod may be held up by, and that changes:
//
//	*cluster.Term     a pod that holds it has left
//	model.VolumeKey   a pod that holds it has left
//	*cluster.Node     it has changed, or may have more to give
//	*cluster.Budget   a pod that it covers has become available
//	model.Key         the pod of that name has changed
//	*share.Ledger     it has more to spare
type Signal any

// Interest is a set of changes to pods.
type Interest struct {
	// Arrivals and Departures are of pods that these selectors pick.
	Arrivals, Departures []*model.Selector
	Signals              []Signal
}

// Blockage is what must change before anything can be done for a pod that fits nowhere: either a node
// changes and then passes all of Local and Own, or something happens that one of Peers is interested in.
type Blockage struct {
	Cause model.WaitCause
	Nodes NodeInterest
	// Local is its plan's filters that are not PeerFilters, and Own those of this one pod. Their Narrow may not be used.
	Local, Own []Filter
	// Impasse is set if no pod that leaves or is evicted could help.
	Impasse bool
	// Patient is set if Local overlooks that a node is busy.
	Patient bool
	// MayPreempt is set if a node need pass only once its pods of lower priority are gone.
	MayPreempt bool
	// If there are any Peers, a change to any namespace's labels can help too. So can one to any node's facts,
	// unless Nodes is NoNode.
	Peers []Interest
}

// NodeInterest is which nodes can end a blockage by changing.
type NodeInterest uint8

// The interests.
const (
	PassingNodes NodeInterest = iota // those that then pass the filters
	AlteredNodes                     // those whose facts change, and for which the filters are then Possible
	AnyNode
	NoNode
)

// Roughly returns filters like some, that any pod of the same outline and no less cpu or memory must pass too.
func Roughly(filters []Filter) []Filter {
	for i, filter := range filters {
		f, ok := filter.(resourceFilter)
		if !ok {
			continue
		}
		if others := f.room.RoughOthers(); !slices.Equal(others, f.room.Others) {
			rough := &Room{cluster: f.room.cluster, size: f.room.size}
			rough.Others, filters = others, slices.Clone(filters)
			filters[i] = resourceFilter{rough}
		}
	}
	return filters
}
