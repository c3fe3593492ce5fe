package cluster

// Dependence is what a view reads of a node.
type Dependence uint8

// The dependences.
const (
	OnFacts   Dependence = iota // only what it and its operators say of it
	OnUsage                     // also what its pods hold
	OnNumbers                   // its facts, and the numbers in its heartbeats
)

// journal lists the slots of the latest changes.
type journal struct {
	slots   []int32
	dropped int // changes before slots[0]
}

func (j *journal) record(slot, clusterSlots int) {
	// Replaying more changes than there are slots would be slower than starting afresh.
	if keep := clusterSlots + 64; len(j.slots) >= 2*keep {
		j.dropped += len(j.slots) - keep
		j.slots = append(j.slots[:0], j.slots[len(j.slots)-keep:]...)
	}
	j.slots = append(j.slots, int32(slot))
}

// Changes returns how many changes there have been to what is depended on.
func (c *Cluster) Changes(on Dependence) int {
	return c.journals[on].dropped + len(c.journals[on].slots)
}

// Reader follows a journal. The zero value has read nothing.
type Reader struct {
	read    int
	started bool
}

// backlog returns how many slots CatchUp would visit.
func (r *Reader) backlog(c *Cluster, on Dependence) int {
	if !r.started {
		return len(c.bySlot)
	}
	return min(c.Changes(on)-r.read, len(c.bySlot))
}

// CatchUp visits every slot that has changed since the last call, and perhaps others. The node is nil
// if the slot is free.
func (r *Reader) CatchUp(c *Cluster, on Dependence, visit func(slot int, n *Node)) {
	if backlog := r.backlog(c, on); backlog == len(c.bySlot) {
		for slot, n := range c.bySlot {
			visit(slot, n)
		}
	} else {
		slots := c.journals[on].slots
		for _, slot := range slots[len(slots)-backlog:] {
			visit(int(slot), c.bySlot[slot])
		}
	}
	r.read, r.started = c.Changes(on), true
}
