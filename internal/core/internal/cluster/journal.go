package cluster

import "iter"

// Dependence is what a view reads of a node.
type Dependence uint8

// The dependences.
const (
	OnFacts   Dependence = iota // only what it and its operators say of it
	OnUsage                     // also what its pods hold
	OnNumbers                   // its facts, and the numbers in its heartbeats
)

// Journal lists the slots of the latest changes. The zero value is empty.
type Journal struct {
	slots   []int32
	dropped int // changes before slots[0]
}

// Record adds a change. It keeps at least as many as are worth replaying, rather than starting afresh.
func (j *Journal) Record(slot, worthReplaying int) {
	if keep := worthReplaying + 64; len(j.slots) >= 2*keep {
		j.dropped += len(j.slots) - keep
		j.slots = append(j.slots[:0], j.slots[len(j.slots)-keep:]...)
	}
	j.slots = append(j.slots, int32(slot))
}

// Bytes returns how much memory it takes.
func (j *Journal) Bytes() int { return 4 * cap(j.slots) }

// Journal returns that of the changes to what is depended on.
func (c *Cluster) Journal(on Dependence) *Journal { return &c.journals[on] }

// Changes returns how many changes there have been to what is depended on.
func (c *Cluster) Changes(on Dependence) int {
	return c.journals[on].dropped + len(c.journals[on].slots)
}

// Reader follows a journal. The zero value has read nothing.
type Reader struct {
	read    int
	started bool
}

// Unread returns the slots of the changes since the last call, some perhaps more than once. If there
// are more than most, or this is the first call, it returns false instead: any slot may have changed.
func (r *Reader) Unread(j *Journal, most int) (slots []int32, listed bool) {
	first := r.read - j.dropped
	if listed = r.started && first >= 0 && len(j.slots)-first <= most; listed {
		slots = j.slots[first:]
	}
	r.read, r.started = j.dropped+len(j.slots), true
	return slots, listed
}

// Changed yields every slot that has changed since the last call, and perhaps others. The node is nil
// if the slot is free. The caller must take them all.
func (r *Reader) Changed(c *Cluster, on Dependence) iter.Seq2[int, *Node] {
	return func(yield func(int, *Node) bool) {
		slots, listed := r.Unread(&c.journals[on], len(c.bySlot))
		count := len(slots)
		if !listed {
			count = len(c.bySlot)
		}
		for i := range count {
			slot := i
			if listed {
				slot = int(slots[i])
			}
			if !yield(slot, c.bySlot[slot]) {
				return
			}
		}
	}
}

// isCurrent reports whether there is nothing to read.
func (r *Reader) isCurrent(c *Cluster, on Dependence) bool {
	return r.started && r.read == c.Changes(on)
}
