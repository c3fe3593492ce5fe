package queue

import (
	"github.com/berth-scheduler/berth/internal/core/internal/cluster"
	"github.com/berth-scheduler/berth/internal/core/internal/rules"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// PodArrived tells the queue that a pod of the class now counts on the node.
func (q *Queue[P]) PodArrived(class *cluster.Class, n *cluster.Node) {
	if !q.anyParked() {
		return
	}
	q.wakeTriggered(&q.arrivals, class)
	for i := range class.Spec.Volumes {
		q.Signal(attached(class.Spec.Volumes[i].VolumeKey))
	}
	if q.cluster.Policy().IsBusy(n) {
		q.NodeEased(n) // a pod that had only to wait for it may now have to preempt
	}
}

// PodLeft tells the queue that a pod of the class no longer holds anything. The node is where it
// counted, or nil.
func (q *Queue[P]) PodLeft(class *cluster.Class, n *cluster.Node) {
	if !q.anyParked() {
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
func (q *Queue[P]) NodeEased(n *cluster.Node) { q.noteChange(n, eased) }

// NodeChanged tells the queue that a node was added or removed, or that its facts have changed.
func (q *Queue[P]) NodeChanged(n *cluster.Node) { q.noteChange(n, altered) }

func (q *Queue[P]) noteChange(n *cluster.Node, how change) {
	if !q.anyParked() {
		return
	}
	if extra := n.Slot + 1 - len(q.changes); extra > 0 {
		q.changes = append(q.changes, make([]change, extra)...)
	}
	if q.changes[n.Slot] == unchanged {
		q.changed = append(q.changed, n.Slot)
	}
	q.changes[n.Slot], q.nodesAltered = max(q.changes[n.Slot], how), q.nodesAltered || how == altered
	q.Signal(n)
}

// FactsChanged tells the queue of a change to what pods mean to each other: a namespace or a budget.
func (q *Queue[P]) FactsChanged() { q.factsChanged = q.anyParked() }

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
	for q.anyParked() {
		oldest, _ := q.byAge.Min()
		q.wake(oldest.Group.watch)
	}
}

func (q *Queue[P]) wakeTriggered(index *cluster.SelectorIndex[*trigger[P]], class *cluster.Class) {
	var woken []*watch[P]
	for t := range index.Candidates(class.Spec.Labels) {
		if t.selector.Matches(class.Spec.Labels) {
			woken = append(woken, t.watch)
		}
	}
	for _, w := range woken {
		q.wake(w)
	}
}

func (q *Queue[P]) wakeForFacts() {
	if !q.factsChanged {
		return
	}
	q.factsChanged = false
	for _, g := range q.groups.items {
		if w := g.watch; w != nil && (w.Nodes == rules.AnyNode || len(w.Peers) > 0) {
			q.wake(w)
		}
	}
}

// wakeForNodes wakes the groups that the changes to nodes could help. Those changes are gathered
// first, so that a batch of them costs one search of each shelf that it helps.
func (q *Queue[P]) wakeForNodes() {
	if len(q.changed) == 0 {
		return
	}
	if q.wakeRoll(&q.restless); q.nodesAltered {
		q.wakeRoll(&q.alert)
	}
	q.nodesAltered = false
	var helped []*shelf[P]
	for _, slot := range q.changed {
		n, how := q.cluster.At(slot), q.changes[slot]
		if q.changes[slot] = unchanged; n == nil {
			continue
		}
		if helped = q.offer(n, &q.forEased, helped); how == altered {
			helped = q.offer(n, &q.forAltered, helped)
		}
	}
	q.changed = q.changed[:0]
	for _, s := range helped {
		q.encourage(s)
	}
}

// offer shows a node to some shelves, and appends those that it is the first to help.
func (q *Queue[P]) offer(n *cluster.Node, shelves *cluster.SelectorIndex[*shelf[P]], helped []*shelf[P]) []*shelf[P] {
	if q.labels = q.labels[:0]; shelves.ReadsLabels() { // they are seldom in the processor's cache
		q.labels = append(append(q.labels, n.Labels...), model.Label{Key: nameKey, Value: n.Name})
	}
	for s := range shelves.Candidates(q.labels) {
		if s.consider(q.cluster, n) {
			helped = append(helped, s)
		}
	}
	return helped
}

func (q *Queue[P]) wakeRoll(watches *roll[*watch[P]]) {
	for len(watches.items) > 0 {
		q.wake(watches.items[len(watches.items)-1])
	}
}
