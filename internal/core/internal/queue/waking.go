package queue

import (
	"math"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/internal/cluster"
	"github.com/berth-scheduler/berth/internal/core/internal/rules"
)

// PodArrived tells the queue that a pod of the class now counts on the node.
func (q *Queue[P]) PodArrived(class *cluster.Class, n *cluster.Node) {
	if len(q.parked) == 0 {
		return
	}
	q.wakeTriggered(&q.arrivals, class)
	if q.cluster.Policy().IsBusy(n) {
		q.NodeEased(n) // a pod that had only to wait for it may now have to preempt
	}
}

// PodLeft tells the queue that a pod of the class no longer holds anything. The node is where it
// counted, or nil.
func (q *Queue[P]) PodLeft(class *cluster.Class, n *cluster.Node) {
	if len(q.parked) == 0 {
		return
	}
	if n != nil {
		q.NodeEased(n)
		q.wakeTriggered(&q.departures, class)
	}
	for _, term := range class.Terms {
		q.Signal(term)
	}
	for i := range class.Spec.Volumes {
		q.Signal(class.Spec.Volumes[i].VolumeKey)
	}
}

// NodeEased tells the queue that a node's pods have changed in a way that might let another on.
func (q *Queue[P]) NodeEased(n *cluster.Node) {
	if len(q.parked) > 0 {
		q.changed[n] = struct{}{}
		q.Signal(n)
	}
}

// NodeChanged tells the queue that a node was added or removed, or that its facts have changed.
func (q *Queue[P]) NodeChanged(n *cluster.Node) {
	q.NodeEased(n)
	q.FactsChanged()
}

// FactsChanged tells the queue of a change to what pods mean to each other: a namespace or a budget.
func (q *Queue[P]) FactsChanged() { q.factsChanged = len(q.parked) > 0 }

// AwaitsArrivals reports whether placing a pod could be of help to any group.
func (q *Queue[P]) AwaitsArrivals() bool { return !q.arrivals.Empty() }

// Listening reports whether any group waits for a signal.
func (q *Queue[P]) Listening() bool { return len(q.signals) > 0 }

// Signal wakes the groups that wait for it.
func (q *Queue[P]) Signal(signal rules.Signal) {
	for w := range q.signals[signal] {
		q.wake(w)
	}
}

// WakeAll wakes every group.
func (q *Queue[P]) WakeAll() {
	for len(q.parked) > 0 {
		q.wake(q.parked[len(q.parked)-1])
	}
}

func (q *Queue[P]) wakeTriggered(index *cluster.SelectorIndex[*trigger[P]], class *cluster.Class) {
	for _, t := range slices.Collect(index.Candidates(class.Spec.Labels)) {
		if t.selector.Matches(class.Spec.Labels) {
			q.wake(t.watch)
		}
	}
}

// offer is the most that a node, or the best of several, might have for a pod.
type offer struct {
	cpu, memory int64
	// These are the lowest priorities among the pods that yield, and among those that only have room reserved.
	yielding int32
	reserved int64
}

var noOffer = offer{yielding: math.MaxInt32, reserved: math.MaxInt64}

type nodeOffer struct {
	offer
	node *cluster.Node
}

func (q *Queue[P]) offerOf(n *cluster.Node) nodeOffer {
	o, room := nodeOffer{noOffer, n}, &q.cluster.Rooms()[n.Slot]
	o.cpu, o.memory = max(room.CPU.Free(), 0), max(room.Memory.Free(), 0)
	for _, p := range n.Pods {
		if p.Is(cluster.Yielding) {
			o.yielding = min(o.yielding, p.Priority())
		} else if p.Is(cluster.Reserved) {
			o.reserved = min(o.reserved, int64(p.Priority()))
		}
	}
	return o
}

// wakeForNodes wakes the groups that the changes to nodes could help. Those changes are gathered
// first, so that a batch of them costs one look at each group.
func (q *Queue[P]) wakeForNodes() {
	if len(q.changed) == 0 && !q.factsChanged {
		return
	}
	var offers []nodeOffer
	best := noOffer
	for n := range q.changed {
		if q.cluster.At(n.Slot) == n {
			o := q.offerOf(n)
			offers = append(offers, o)
			best = offer{max(best.cpu, o.cpu), max(best.memory, o.memory), min(best.yielding, o.yielding), min(best.reserved, o.reserved)}
		}
	}
	// Waking moves the last watch into the gap, so this goes backwards.
	for i := len(q.parked) - 1; i >= 0; i-- {
		w := q.parked[i]
		if w.Nodes == rules.AnyNode || q.factsChanged && len(w.Peers) > 0 ||
			w.Nodes == rules.PassingNodes && (w.fits(&best) || w.outranks(&best)) && slices.ContainsFunc(offers, w.mightTake) {
			q.wake(w)
		}
	}
	clear(q.changed)
	q.factsChanged = false
}

func (w *watch[P]) fits(o *offer) bool { return w.cpu <= o.cpu && w.memory <= o.memory }

// outranks reports whether some of the room that is held might be had.
func (w *watch[P]) outranks(o *offer) bool {
	return o.reserved < w.reach || w.MayPreempt && o.yielding < w.priority
}

func (w *watch[P]) mightTake(o nodeOffer) bool {
	if !w.outranks(&o.offer) {
		return w.fits(&o.offer) && !slices.ContainsFunc(w.Local, func(f rules.Filter) bool { return !f.Admits(o.node) })
	}
	cpu, memory := w.cpu-o.cpu, w.memory-o.memory
	for _, p := range o.node.Pods {
		if p.Is(cluster.Yielding) && p.Priority() < w.priority || p.Is(cluster.Reserved) && int64(p.Priority()) < w.reach {
			cpu, memory = max(cpu-p.Class.Need.CPU, 0), max(memory-p.Class.Need.Memory, 0)
		}
	}
	return cpu == 0 && memory == 0 && !slices.ContainsFunc(w.Local, func(f rules.Filter) bool { return !f.Possible(o.node) })
}
