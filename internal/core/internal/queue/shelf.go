package queue

import (
	"cmp"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/internal/cluster"
	"github.com/berth-scheduler/berth/internal/core/internal/rules"
)

// A shelf is the parked groups that ask the same of a node, but for cpu and memory. So one of them that a
// node has room for speaks for all such, and a node that helps none is dismissed without a look at each.
//
// The room that one pod leaves may do for thousands, of which the first takes it. So they are not woken,
// but only made hopeful: each takes its turn, and is searched for only if some of that room is still there.
type shelf[P Pod] struct {
	shelfKey
	watches roll[*watch[P]]
	// smallest is, in ascending cpu and descending memory, the groups that none is smaller than in both.
	// It may still hold some that have been woken.
	smallest []*watch[P]
	// chances are the nodes that its hopeful groups may fit, and fresh is how many of them have yet to be shown to all.
	chances        []chance
	fresh, hopeful int
}

type shelfKey struct {
	outline             string
	nodes               rules.NodeInterest
	patient, mayPreempt bool
	priority            int32
	// reach is the priority below which room that is kept for others may be no obstacle to them.
	reach int64
}

func (s *shelf[P]) add(w *watch[P]) {
	s.watches.add(w, &w.onShelf)
	s.noteSize(w)
}

func (s *shelf[P]) noteSize(w *watch[P]) {
	if s.anyWithin(w.room) != nil {
		return
	}
	from := s.beyond(w.cpu - 1)
	to := from
	for to < len(s.smallest) && s.smallest[to].memory >= w.memory {
		to++
	}
	s.smallest = slices.Replace(s.smallest, from, to, w)
}

// beyond returns the index of the first of the smallest that needs more cpu than this.
func (s *shelf[P]) beyond(cpu int64) int {
	at, _ := slices.BinarySearchFunc(s.smallest, cpu+1, func(w *watch[P], cpu int64) int { return cmp.Compare(w.cpu, cpu) })
	return at
}

// anyWithin returns a group that so much room would do for, or nil.
func (s *shelf[P]) anyWithin(r room) *watch[P] {
	if at := s.beyond(r.cpu) - 1; at >= 0 && s.smallest[at].memory <= r.memory {
		return s.smallest[at]
	}
	return nil
}

// consider notes a node if it might take any of the groups, and reports whether it is the first such since encourage.
func (s *shelf[P]) consider(in *cluster.Cluster, n *cluster.Node) (first bool) {
	c := s.chanceOn(in, n)
	if !s.serves(&c) {
		return false
	}
	s.chances, s.fresh = append(s.chances, c), s.fresh+1
	return s.fresh == 1
}

func (s *shelf[P]) serves(c *chance) bool {
	w := s.anyWithin(c.room)
	return w != nil && c.passes(w.Local)
}

// encourage gives hope to the groups that a fresh chance suits.
func (q *Queue[P]) encourage(s *shelf[P]) {
	fresh := s.chances[len(s.chances)-s.fresh:]
	clear(s.smallest)
	s.smallest, s.fresh = s.smallest[:0], 0
	for _, w := range s.watches.items {
		if s.noteSize(w); !w.hopeful && slices.ContainsFunc(fresh, w.suits) {
			w.hopeful, s.hopeful = true, s.hopeful+1
			q.activate(w.group)
		}
	}
	if len(s.chances) > 2*q.cluster.Size() { // nobody is being served, so they would pile up
		for _, w := range slices.Clone(s.watches.items) {
			if w.hopeful {
				q.wake(w)
			}
		}
	}
	if s.hopeful == 0 {
		s.chances = nil
	}
}

// stillHopes reports whether any of the chances suits a group as the nodes are now. It forgets those that are spent.
func (q *Queue[P]) stillHopes(w *watch[P]) bool {
	s := w.shelf
	for i := len(s.chances) - 1; i >= 0; i-- {
		c := &s.chances[i]
		if !w.suits(*c) {
			continue
		}
		if q.cluster.At(c.node.Slot) == c.node {
			if *c = s.chanceOn(q.cluster, c.node); s.serves(c) {
				if w.suits(*c) {
					return true
				}
				continue
			}
		}
		*c, s.chances = s.chances[len(s.chances)-1], s.chances[:len(s.chances)-1]
	}
	return false
}

// disappoint parks a hopeful group again. If no chance is left and many more hope, it does so for all of them,
// since taking them from the front of the order one by one is slower.
func (q *Queue[P]) disappoint(w *watch[P]) {
	s, watches := w.shelf, []*watch[P]{w}
	if len(s.chances) == 0 && s.hopeful > len(s.watches.items)/8 {
		watches = s.watches.items
	}
	for _, w := range slices.Backward(watches) {
		w.loseHope()
		q.active.Remove(&w.group.turn)
	}
}

func (w *watch[P]) suits(c chance) bool {
	return w.cpu <= c.cpu && w.memory <= c.memory && c.passes(w.Own)
}

func (w *watch[P]) loseHope() {
	if !w.hopeful {
		return
	}
	if w.hopeful, w.shelf.hopeful = false, w.shelf.hopeful-1; w.shelf.hopeful == 0 {
		w.shelf.chances = nil
	}
}

type room struct{ cpu, memory int64 }

// A chance is the most that a node might have for the groups of one shelf. No group that is within it may fail
// passes for its size, or it could not speak for the others.
type chance struct {
	room
	node *cluster.Node
	// cleared is set if that counts on some of its pods going.
	cleared bool
}

func (k *shelfKey) chanceOn(in *cluster.Cluster, n *cluster.Node) chance {
	r := &in.Rooms()[n.Slot]
	if k.nodes == rules.AlteredNodes {
		return chance{room{r.CPU.Capacity, r.Memory.Capacity}, n, true}
	}
	c := chance{room: room{max(r.CPU.Free(), 0), max(r.Memory.Free(), 0)}, node: n}
	if n.Reserved == 0 && (!k.mayPreempt || !in.AnyYieldsTo(k.priority)) {
		return c
	}
	most := c.room
	for _, p := range n.Pods {
		yields := p.Is(cluster.Yielding) && p.Priority() < k.priority
		givesWay := p.Is(cluster.Reserved) && int64(p.Priority()) < k.reach
		if yields && k.mayPreempt || givesWay {
			c.cleared = true
		}
		if yields || givesWay {
			most = room{min(most.cpu+p.Class.Need.CPU, r.CPU.Capacity), min(most.memory+p.Class.Need.Memory, r.Memory.Capacity)}
		}
	}
	if c.cleared {
		c.room = most
	}
	return c
}

func (c *chance) passes(filters []rules.Filter) bool {
	if c.cleared {
		return rules.AllPossible(filters, c.node)
	}
	return !slices.ContainsFunc(filters, func(f rules.Filter) bool { return !f.Admits(c.node) })
}
