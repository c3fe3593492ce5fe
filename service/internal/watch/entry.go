package watch

import (
	"hash/maphash"
	"iter"
	"slices"
	"sync"

	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// unindexedChanges are quicker to look through than to index.
const unindexedChanges = 8

// Entry is one revision.
type Entry struct {
	Revision int64
	Epoch    int64
	At       model.Time
	Pods     []core.PodChange
	Nodes    []core.Change[model.Node]
	Bytes    int // as stored

	appended int64            // in Unix nanoseconds
	before   Window           // all that the log had been given before it
	byNode   func() nodeIndex // made on first use; nil for a small entry
}

// weight is what the entry counts towards Window.Changes.
func (e *Entry) weight() int { return max(1, len(e.Pods)+len(e.Nodes)) }

// PodsOn yields, in order, at least the changes to pods that were or are on a node. For no node, it yields all.
func (e *Entry) PodsOn(node string) iter.Seq[*core.PodChange] {
	return func(yield func(*core.PodChange) bool) {
		if node == "" || e.byNode == nil {
			for i := 0; i < len(e.Pods) && yield(&e.Pods[i]); i++ {
			}
			return
		}
		index, hash := e.byNode(), hashOf(node)
		at, _ := slices.BinarySearch(index, hash<<32)
		for ; at < len(index) && index[at]>>32 == hash && yield(&e.Pods[uint32(index[at])]); at++ {
		}
	}
}

// A nodeIndex is sorted. Each value has the hash of a node's name above the place of a change.
type nodeIndex []uint64

var seed = maphash.MakeSeed()

func hashOf(node string) uint64 { return maphash.String(seed, node) >> 32 }

func lazyIndex(changes []core.PodChange) func() nodeIndex {
	if len(changes) <= unindexedChanges {
		return nil
	}
	return sync.OnceValue(func() nodeIndex {
		index := make(nodeIndex, 0, len(changes))
		for i := range changes {
			for node := range nodesOf(&changes[i]) {
				index = append(index, hashOf(node)<<32|uint64(i))
			}
		}
		slices.Sort(index)
		return slices.Compact(index) // the two nodes of a change may hash alike
	})
}

// nodesOf yields the node that a pod is on and the one that it left, as far as there are any.
func nodesOf(change *core.PodChange) iter.Seq[string] {
	return func(yield func(string) bool) {
		now := change.After.Node
		if now != "" && !yield(now) {
			return
		}
		if before := change.Before; before != nil && before.Node != "" && before.Node != now {
			yield(before.Node)
		}
	}
}
