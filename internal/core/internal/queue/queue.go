// Package queue orders the pending pods: by their queues' shares, then by priority, and then by age.
//
// Pods that would fail or succeed together wait in one group. When one of them fits nowhere the whole
// group is parked, and costs nothing until a change that could help wakes it. There is no periodic
// retry, so waking must never miss: there is never anything to be done for a parked group.
package queue

import (
	"iter"
	"maps"

	"github.com/berth-scheduler/berth/internal/core/internal/cluster"
	"github.com/berth-scheduler/berth/internal/core/internal/heap"
	"github.com/berth-scheduler/berth/internal/core/internal/share"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// Queue holds the tickets of pods of type P.
type Queue[P any] struct {
	groups map[Twins]*Group[P]
	active *share.Order[*Group[P]]
	// waitingSince reads that of a pod.
	waitingSince func(P) model.Time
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

	pods  heap.Heap[P]
	turn  share.Item[*Group[P]] // in the active order, unless it is parked
	age   heap.Handle           // while it is parked
	watch *watch[P]             // nil unless it is parked
}

// Note is why a group waits, as of some moment.
type Note struct {
	Reason string
	AsOf   int64
}

// New returns an empty queue for the cluster.
func New[P any](c *cluster.Cluster, waitingSince func(P) model.Time) *Queue[P] {
	return &Queue[P]{
		groups: map[Twins]*Group[P]{}, active: share.NewOrder[*Group[P]](c.Books()), waitingSince: waitingSince, parking: newParking[P](c),
	}
}

// Group returns the group that the ticket is in, or nil.
func (t *Ticket[P]) Group() *Group[P] { return t.group }

// Parked reports whether the group fitted nowhere when it was last tried, and has not been woken.
func (g *Group[P]) Parked() bool { return g.watch != nil }

// Len returns how many pods it has.
func (g *Group[P]) Len() int { return g.pods.Len() }

// First returns its oldest pod, and its place among the groups of its queue.
func (g *Group[P]) First() (P, heap.Key) {
	pod, age := g.pods.Min()
	return pod, heap.Key{Major: -int64(g.Class.Spec.Priority), Minor: age.Major}
}

// Add puts a pod in the queue. If its twins are parked, so is it.
func (q *Queue[P]) Add(t *Ticket[P], pod P, twins Twins, sequence int64) {
	g := q.groups[twins]
	if g == nil {
		g = &Group[P]{Twins: twins}
		q.groups[twins], g.turn.Value = g, g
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
	q.active.Remove(&g.turn)
	delete(q.groups, g.Twins)
}

// Groups yields every group, in no order.
func (q *Queue[P]) Groups() iter.Seq[*Group[P]] { return maps.Values(q.groups) }

// SharesChanged tells the queue that one of the tree has gained or lost a pod.
func (q *Queue[P]) SharesChanged(of *share.Queue) { q.active.Touch(of) }

// Next returns the first pod that is not parked. It stays in the queue.
func (q *Queue[P]) Next() (pod P, ok bool) {
	q.wakeForNodes()
	turn := q.active.First()
	if turn == nil {
		return pod, false
	}
	pod, _ = turn.Value.pods.Min()
	return pod, true
}

func (q *Queue[P]) reorder(g *Group[P]) {
	if first, key := g.First(); g.Parked() {
		q.byAge.Set(&g.age, heap.Key{Major: int64(q.waitingSince(first))}, g)
	} else {
		q.active.Set(&g.turn, g.Class.Account.Queue, key)
	}
}
