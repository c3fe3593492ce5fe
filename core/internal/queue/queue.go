// Package queue orders the pending pods: by priority, and then by age.
//
// Pods that would fail or succeed together wait in one group. When one of them fits nowhere the whole
// group is parked, and costs nothing until a change that could help wakes it. There is no periodic
// retry, so waking must never miss: there is never anything to be done for a parked group.
package queue

import (
	"github.com/berth-scheduler/berth/core/internal/cluster"
	"github.com/berth-scheduler/berth/core/internal/heap"
)

// Queue holds the tickets of pods of type P.
type Queue[P any] struct {
	groups map[Twins]*Group[P]
	active heap.Heap[*Group[P]]
	parking[P]
}

// Twins is what the pods of a group have in common.
type Twins struct {
	Class *cluster.Class
	// Variant tells apart pods of one class that have filters of their own.
	Variant string
}

// Ticket is a pod's place in the queue. The zero value is not in it.
type Ticket[P any] struct {
	group  *Group[P]
	handle heap.Handle
}

// Group is pods that fit the same nodes.
type Group[P any] struct {
	Twins
	// Note is for the queue's user, to keep what holds for all of the group.
	Note Note

	pods   heap.Heap[P]
	handle heap.Handle // in the active heap, unless it is parked
	watch  *watch[P]   // nil unless it is parked
}

// Note is why a group waits, as of some moment.
type Note struct {
	Reason string
	AsOf   int64
}

// New returns an empty queue for the cluster.
func New[P any](c *cluster.Cluster) *Queue[P] {
	return &Queue[P]{groups: map[Twins]*Group[P]{}, parking: newParking[P](c)}
}

// Group returns the group that the ticket is in, or nil.
func (t *Ticket[P]) Group() *Group[P] { return t.group }

// Parked reports whether the group fitted nowhere when it was last tried, and has not been woken.
func (g *Group[P]) Parked() bool { return g.watch != nil }

// Add puts a pod in the queue. If its twins are parked, so is it.
func (q *Queue[P]) Add(t *Ticket[P], pod P, twins Twins, sequence int64) {
	g := q.groups[twins]
	if g == nil {
		g = &Group[P]{Twins: twins}
		q.groups[twins] = g
	}
	t.group = g
	g.pods.Set(&t.handle, heap.Key{Major: sequence}, pod)
	q.reorder(g)
}

// Remove takes a pod out of the queue, if it is there.
func (q *Queue[P]) Remove(t *Ticket[P]) {
	g := t.group
	if g == nil {
		return
	}
	t.group = nil
	if g.pods.Remove(&t.handle); g.pods.Len() > 0 {
		q.reorder(g)
		return
	}
	q.unpark(g)
	q.active.Remove(&g.handle)
	delete(q.groups, g.Twins)
}

// Len returns how many pods are in groups that are parked, and how many in the others.
func (q *Queue[P]) Len() (parked, active int) {
	for _, g := range q.groups {
		if g.Parked() {
			parked += g.pods.Len()
		} else {
			active += g.pods.Len()
		}
	}
	return parked, active
}

// Next returns the first pod that is not parked. It stays in the queue.
func (q *Queue[P]) Next() (pod P, ok bool) {
	q.wakeForNodes()
	if q.active.Len() == 0 {
		return pod, false
	}
	g, _ := q.active.Min()
	pod, _ = g.pods.Min()
	return pod, true
}

func (q *Queue[P]) reorder(g *Group[P]) {
	if !g.Parked() {
		_, first := g.pods.Min()
		q.active.Set(&g.handle, heap.Key{Major: -int64(g.Class.Spec.Priority), Minor: first.Major}, g)
	}
}
