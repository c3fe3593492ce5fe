package queue

import (
	"slices"

	"github.com/berth-scheduler/berth/core/internal/cluster"
	"github.com/berth-scheduler/berth/core/internal/rules"
	"github.com/berth-scheduler/berth/core/model"
)

// parking files the parked groups under the changes that could help them.
type parking[P any] struct {
	cluster *cluster.Cluster
	parked  []*watch[P]

	arrivals, departures cluster.SelectorIndex[*trigger[P]]
	holders              map[*cluster.Term]map[*watch[P]]struct{}

	// What has happened to nodes since the parked groups were last looked over.
	changed      map[*cluster.Node]struct{}
	factsChanged bool
}

// watch is what one parked group waits for.
type watch[P any] struct {
	rules.Blockage
	group       *Group[P]
	cpu, memory int64
	triggers    []*trigger[P]
	index       int // in parked
}

type trigger[P any] struct {
	selector *model.Selector
	watch    *watch[P]
	index    *cluster.SelectorIndex[*trigger[P]]
}

func newParking[P any](c *cluster.Cluster) parking[P] {
	return parking[P]{cluster: c, holders: map[*cluster.Term]map[*watch[P]]struct{}{}, changed: map[*cluster.Node]struct{}{}}
}

// Park sets a group aside until something happens that could end its blockage.
func (q *Queue[P]) Park(g *Group[P], blockage rules.Blockage) {
	q.active.Remove(&g.handle)
	w := &watch[P]{Blockage: blockage, group: g, cpu: g.Class.Need.CPU, memory: g.Class.Need.Memory, index: len(q.parked)}
	g.watch, q.parked = w, append(q.parked, w)
	file := func(index *cluster.SelectorIndex[*trigger[P]], selectors []*model.Selector) {
		for _, selector := range selectors {
			t := &trigger[P]{selector, w, index}
			index.Add(selector, t)
			w.triggers = append(w.triggers, t)
		}
	}
	for _, interest := range blockage.Peers {
		file(&q.arrivals, interest.Arrivals)
		file(&q.departures, interest.Departures)
		for _, term := range interest.Holders {
			if q.holders[term] == nil {
				q.holders[term] = map[*watch[P]]struct{}{}
			}
			q.holders[term][w] = struct{}{}
		}
	}
}

func (q *Queue[P]) unpark(g *Group[P]) {
	w := g.watch
	if w == nil {
		return
	}
	g.watch = nil
	last := q.parked[len(q.parked)-1]
	q.parked[w.index], last.index = last, w.index
	q.parked[len(q.parked)-1] = nil
	q.parked = q.parked[:len(q.parked)-1]
	for _, t := range w.triggers {
		t.index.Remove(t)
	}
	for _, interest := range w.Peers {
		for _, term := range interest.Holders {
			if delete(q.holders[term], w); len(q.holders[term]) == 0 {
				delete(q.holders, term)
			}
		}
	}
}

func (q *Queue[P]) wake(w *watch[P]) {
	q.unpark(w.group)
	q.reorder(w.group)
}

// PodArrived tells the queue that a pod of the class now counts on some node.
func (q *Queue[P]) PodArrived(class *cluster.Class) {
	if len(q.parked) > 0 {
		q.wakeTriggered(&q.arrivals, class)
	}
}

// PodLeft tells the queue that a pod of the class no longer counts on the node.
func (q *Queue[P]) PodLeft(class *cluster.Class, n *cluster.Node) {
	if len(q.parked) == 0 {
		return
	}
	q.changed[n] = struct{}{}
	q.wakeTriggered(&q.departures, class)
	for _, term := range class.Terms {
		for w := range q.holders[term] {
			q.wake(w)
		}
	}
}

// NodeChanged tells the queue that a node was added or removed, or that its facts have changed.
func (q *Queue[P]) NodeChanged(n *cluster.Node) {
	if len(q.parked) > 0 {
		q.changed[n], q.factsChanged = struct{}{}, true
	}
}

// NamespaceChanged tells the queue that a namespace's labels have changed.
func (q *Queue[P]) NamespaceChanged() { q.factsChanged = true }

func (q *Queue[P]) wakeTriggered(index *cluster.SelectorIndex[*trigger[P]], class *cluster.Class) {
	for _, t := range slices.Collect(index.Candidates(class.Spec.Labels)) {
		if t.selector.Matches(class.Spec.Labels) {
			q.wake(t.watch)
		}
	}
}

// wakeForNodes wakes the groups that the changes to nodes could help. Those changes are gathered
// first, so that a batch of them costs one look at each group.
func (q *Queue[P]) wakeForNodes() {
	if len(q.changed) == 0 && !q.factsChanged {
		return
	}
	var nodes []*cluster.Node
	var mostCPU, mostMemory int64
	for n := range q.changed {
		if q.cluster.At(n.Slot) == n {
			room := &q.cluster.Rooms()[n.Slot]
			nodes, mostCPU, mostMemory = append(nodes, n), max(mostCPU, room.CPU.Free()), max(mostMemory, room.Memory.Free())
		}
	}
	// Waking moves the last watch into the gap, so this goes backwards.
	for i := len(q.parked) - 1; i >= 0; i-- {
		w := q.parked[i]
		if q.factsChanged && len(w.Peers) > 0 || w.cpu <= mostCPU && w.memory <= mostMemory && slices.ContainsFunc(nodes, w.admits) {
			q.wake(w)
		}
	}
	clear(q.changed)
	q.factsChanged = false
}

func (w *watch[P]) admits(n *cluster.Node) bool {
	return !slices.ContainsFunc(w.Local, func(f rules.Filter) bool { return !f.Admits(n) })
}
