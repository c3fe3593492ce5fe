package queue

import (
	"math"

	"github.com/berth-scheduler/berth/internal/core/internal/cluster"
	"github.com/berth-scheduler/berth/internal/core/internal/heap"
	"github.com/berth-scheduler/berth/internal/core/internal/rules"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// parking files the parked groups under the changes that could help them.
type parking[P Pod] struct {
	cluster *cluster.Cluster
	parked  []*watch[P]
	byAge   heap.Heap[*Group[P]]

	arrivals, departures cluster.SelectorIndex[*trigger[P]]
	signals              map[rules.Signal]map[*watch[P]]struct{}

	// What has happened to nodes since the parked groups were last looked over.
	changed      map[*cluster.Node]struct{}
	factsChanged bool
}

// watch is what one parked group waits for.
type watch[P Pod] struct {
	rules.Blockage
	group       *Group[P]
	cpu, memory int64
	priority    int32
	// reach is the priority below which room that is kept for others may be no obstacle to it.
	reach    int64
	triggers []*trigger[P]
	index    int // in parked
}

type trigger[P Pod] struct {
	selector *model.Selector
	watch    *watch[P]
	index    *cluster.SelectorIndex[*trigger[P]]
}

func newParking[P Pod](c *cluster.Cluster) parking[P] {
	return parking[P]{cluster: c, signals: map[rules.Signal]map[*watch[P]]struct{}{}, changed: map[*cluster.Node]struct{}{}}
}

// Park sets a group aside until something happens that could end its blockage.
func (q *Queue[P]) Park(g *Group[P], blockage rules.Blockage) {
	q.active.Remove(&g.turn)
	w := &watch[P]{
		Blockage: blockage, group: g, index: len(q.parked),
		cpu: g.Class.Need.CPU, memory: g.Class.Need.Memory, priority: g.Class.Spec.Priority,
	}
	g.watch, q.parked = w, append(q.parked, w)
	if w.reach = int64(w.priority); g.Class.Spec.ExpectedDuration > 0 {
		w.reach = math.MaxInt64
	}
	q.reorder(g)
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
		for _, signal := range interest.Signals {
			if q.signals[signal] == nil {
				q.signals[signal] = map[*watch[P]]struct{}{}
			}
			q.signals[signal][w] = struct{}{}
		}
	}
}

// Cause returns what a group was found to wait for, or that it waits for its turn.
func (g *Group[P]) Cause() model.WaitCause {
	if !g.Parked() {
		return model.WaitTurn
	}
	return g.watch.Cause
}

// LongestParked returns the earliest time since which the first pod of a parked group has waited.
func (q *Queue[P]) LongestParked() (since model.Time, ok bool) {
	if q.byAge.Len() == 0 {
		return 0, false
	}
	_, key := q.byAge.Min()
	return model.Time(key.Major), true
}

func (q *Queue[P]) unpark(g *Group[P]) {
	w := g.watch
	if w == nil {
		return
	}
	g.watch = nil
	q.byAge.Remove(&g.age)
	last := q.parked[len(q.parked)-1]
	q.parked[w.index], last.index = last, w.index
	q.parked[len(q.parked)-1] = nil
	q.parked = q.parked[:len(q.parked)-1]
	for _, t := range w.triggers {
		t.index.Remove(t)
	}
	for _, interest := range w.Peers {
		for _, signal := range interest.Signals {
			if delete(q.signals[signal], w); len(q.signals[signal]) == 0 {
				delete(q.signals, signal)
			}
		}
	}
}

func (q *Queue[P]) wake(w *watch[P]) {
	q.unpark(w.group)
	q.reorder(w.group)
}
