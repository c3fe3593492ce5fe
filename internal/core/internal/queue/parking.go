package queue

import (
	"github.com/berth-scheduler/berth/internal/core/internal/cluster"
	"github.com/berth-scheduler/berth/internal/core/internal/heap"
	"github.com/berth-scheduler/berth/internal/core/internal/rules"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// parking files the parked groups under the changes that could help them.
type parking[P Pod] struct {
	cluster *cluster.Cluster
	byAge   heap.Heap[Claimant[P]] // all of them

	// FewPriorities is how many may have shelves of their own. It bears only on speed.
	FewPriorities int

	shelves    map[shelfKey]*shelf[P]
	priorities map[int32]int // how many shelves each has
	// These are the shelves that any change to a node may help, and those that only a change to its facts may.
	// They are filed by the labels that they want of it.
	forEased, forAltered cluster.SelectorIndex[*shelf[P]]
	// These are the groups that are woken by any change to any node, and by any to its facts.
	restless, alert roll[*watch[P]]

	arrivals, departures cluster.SelectorIndex[*trigger[P]]
	signals              map[rules.Signal]map[*watch[P]]struct{}

	// changed is the slots of the nodes that have, since the groups were last looked over.
	changed      []int
	changes      []change // by slot
	nodesAltered bool     // whether any is altered
	factsChanged bool     // of a namespace or a budget
	// Scratch space.
	labels model.Labels
}

// A change to a node is to its pods alone, or to its facts too.
type change uint8

const (
	unchanged change = iota
	eased
	altered
)

// watch is what one parked group waits for.
type watch[P Pod] struct {
	rules.Blockage
	group    *Group[P]
	triggers []*trigger[P]
	shelf    *shelf[P]        // nil unless some nodes can help and others cannot
	spot     sieve[*watch[P]] // on that
	rough    []rules.Filter   // stand in for Local when it speaks for its shelf
	hopeful  bool
	// Its positions in the rolls.
	asRestless, asAlert int
}

type trigger[P Pod] struct {
	selector *model.Selector
	watch    *watch[P]
	index    *cluster.SelectorIndex[*trigger[P]]
}

func newParking[P Pod](c *cluster.Cluster) parking[P] {
	return parking[P]{
		cluster: c, FewPriorities: 16, shelves: map[shelfKey]*shelf[P]{}, priorities: map[int32]int{},
		signals: map[rules.Signal]map[*watch[P]]struct{}{},
	}
}

// Park sets a group aside until something happens that could end its blockage.
func (q *Queue[P]) Park(g *Group[P], blockage rules.Blockage) {
	q.active.Remove(&g.turn)
	w := &watch[P]{Blockage: blockage, group: g}
	g.watch = w
	q.reorder(g)
	switch w.Nodes {
	case rules.AnyNode:
		q.restless.add(w, &w.asRestless)
	case rules.PassingNodes, rules.AlteredNodes:
		if q.shelve(w); len(w.Peers) > 0 {
			q.alert.add(w, &w.asAlert)
		}
	}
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
			q.listen(w, signal)
		}
	}
}

func (q *Queue[P]) listen(w *watch[P], signal rules.Signal) {
	if q.signals[signal] == nil {
		q.signals[signal] = map[*watch[P]]struct{}{}
	}
	q.signals[signal][w] = struct{}{}
}

func (q *Queue[P]) stopListening(w *watch[P], signal rules.Signal) {
	if delete(q.signals[signal], w); len(q.signals[signal]) == 0 {
		delete(q.signals, signal)
	}
}

func (q *Queue[P]) anyParked() bool { return q.byAge.Len() > 0 }

// Cause returns what a group was found to wait for, or that it waits for its turn.
func (g *Group[P]) Cause() model.WaitCause {
	if g.isActive() {
		return model.WaitTurn
	}
	return g.watch.Cause
}

// AtImpasse reports whether a group is known to be at one. It may be at one that is not known.
func (q *Queue[P]) AtImpasse(g *Group[P]) bool {
	return g.Parked() && g.watch.Impasse && !q.factsChanged && !q.nodesAltered
}

// LongestParked returns the earliest time since which the first pod of a parked group has waited.
func (q *Queue[P]) LongestParked() (since model.Time, ok bool) {
	if !q.anyParked() {
		return 0, false
	}
	oldest, _ := q.byAge.Min()
	return oldest.Since, true
}

func (q *Queue[P]) unpark(g *Group[P]) {
	w := g.watch
	if w == nil {
		return
	}
	g.watch = nil
	q.byAge.Remove(&g.age)
	q.restless.remove(&w.asRestless)
	q.alert.remove(&w.asAlert)
	if w.shelf != nil {
		q.unshelve(w)
	}
	for _, t := range w.triggers {
		t.index.Remove(t)
	}
	for _, interest := range w.Peers {
		for _, signal := range interest.Signals {
			q.stopListening(w, signal)
		}
	}
}

func (q *Queue[P]) wake(w *watch[P]) {
	q.unpark(w.group)
	q.activate(w.group)
}
