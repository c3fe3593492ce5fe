// Package queue orders the pending pods: by their queues' shares, then by priority, and then by age.
//
// Pods that would fail or succeed together wait in one group. When one of them fits nowhere the whole
// group is parked, and costs nothing until a change that could help wakes it. There is no periodic
// retry, so waking must never miss: once Next has found nothing, there is nothing to be done for a parked group.
package queue

import (
	"iter"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/internal/cluster"
	"github.com/berth-scheduler/berth/internal/core/internal/heap"
	"github.com/berth-scheduler/berth/internal/core/internal/share"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// Pod is what the queue reads of one. Neither may change while it is in the queue.
type Pod interface {
	Sequence() int64
	WaitingSince() model.Time
}

// Queue holds the tickets of pods of type P.
type Queue[P Pod] struct {
	groups roll[*Group[P]]
	// variants are the groups that have one. Any other is found through its class, which spares a cache miss.
	variants map[Twins]*Group[P]
	active   *share.Order[*Group[P]]
	parking[P]
}

// Twins is what the pods of a group have in common.
type Twins struct {
	Class *cluster.Class
	// Variant tells apart pods of one class that have filters of their own.
	Variant string
}

// Group is pods that fit the same nodes.
type Group[P Pod] struct {
	Twins
	// Note is for the queue's user, to keep what holds for all of the group.
	Note Note

	pods  line[P]
	index int                   // in the roll
	place heap.Key              // among the groups of its queue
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
func New[P Pod](c *cluster.Cluster) *Queue[P] {
	return &Queue[P]{
		variants: map[Twins]*Group[P]{}, active: share.NewOrder[*Group[P]](c.Books()), parking: newParking[P](c),
	}
}

// Parked reports whether the group fitted nowhere when it was last tried, and has no turn coming that is known of.
func (g *Group[P]) Parked() bool {
	return g.watch != nil && (g.watch.shelf == nil || g.watch.shelf.hopeful == 0)
}

func (g *Group[P]) isActive() bool { return g.watch == nil || g.watch.hopeful }

// Len returns how many pods it has.
func (g *Group[P]) Len() int { return g.pods.length }

// First returns its oldest pod.
func (g *Group[P]) First() P { return g.pods.first().pod }

// Add puts a pod in the queue. If its twins are parked, so is it.
func (q *Queue[P]) Add(t *Ticket[P], pod P, twins Twins) {
	g := q.groupOf(twins)
	t.group, t.pod, t.sequence = g, pod, pod.Sequence()
	if g.pods.add(t); g.pods.front != t && !t.handle.InHeap() {
		return // it is behind others, so the group keeps its place
	}
	q.reorder(g)
}

func (q *Queue[P]) groupOf(twins Twins) *Group[P] {
	g, _ := twins.Class.Waiting.(*Group[P])
	if twins.Variant != "" {
		g = q.variants[twins]
	}
	if g != nil {
		return g
	}
	g = &Group[P]{Twins: twins, place: heap.Key{Major: -int64(twins.Class.Spec.Priority)}}
	g.turn.Value = g
	if q.groups.add(g, &g.index); twins.Variant == "" {
		twins.Class.Waiting = g
	} else {
		q.variants[twins] = g
	}
	return g
}

// Remove takes a pod out of the queue, if it is there.
func (q *Queue[P]) Remove(t *Ticket[P]) {
	g := t.group
	if g == nil {
		return
	}
	t.group = nil
	if g.pods.remove(t); g.Len() > 0 {
		q.reorder(g)
		return
	}
	q.unpark(g)
	q.active.Remove(&g.turn)
	if q.groups.remove(&g.index); g.Variant == "" {
		g.Class.Waiting = nil
	} else {
		delete(q.variants, g.Twins)
	}
}

// Groups yields every group, in no order.
func (q *Queue[P]) Groups() iter.Seq[*Group[P]] { return slices.Values(q.groups.items) }

// SharesChanged tells the queue that one of the tree has gained or lost a pod.
func (q *Queue[P]) SharesChanged(of *share.Queue) { q.active.Touch(of) }

// Next returns the first pod that is not parked. It stays in the queue.
func (q *Queue[P]) Next() (pod P, ok bool) {
	q.wakeForFacts()
	q.wakeForNodes()
	for turn := q.active.First(); turn != nil; turn = q.active.First() {
		switch w := turn.Value.watch; {
		case w == nil:
		case q.stillHopes(w):
			q.unpark(w.group)
		default:
			q.passHopeOn(w)
			q.active.Remove(turn)
			continue
		}
		return turn.Value.First(), true
	}
	return pod, false
}

// reorder follows a change of a group's oldest pod.
func (q *Queue[P]) reorder(g *Group[P]) {
	if g.place.Minor = g.pods.first().sequence; g.watch != nil {
		c := g.claimant()
		q.byAge.Set(&g.age, heap.Key{Major: int64(c.Since)}, c)
		if w := g.watch; w.shelf != nil && w.spot.key.Minor != g.place.Minor {
			q.reshelve(w)
		}
	}
	if g.isActive() {
		q.activate(g)
	}
}

func (q *Queue[P]) activate(g *Group[P]) { q.active.Set(&g.turn, g.Class.Account.Queue, g.place) }
