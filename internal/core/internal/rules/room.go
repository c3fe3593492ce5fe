package rules

import (
	"github.com/berth-scheduler/berth/internal/core/internal/cluster"
	"github.com/berth-scheduler/berth/internal/core/internal/gauge"
	"github.com/berth-scheduler/berth/internal/core/internal/nodeset"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// Room answers, for pods of one size, which nodes have room and which of those score best.
//
// A size that is asked about often keeps every node's answer, and pays only for the nodes that have
// changed since. That would be wasted on a rare size, which looks at the nodes afresh each time.
type Room struct {
	cluster.Entry
	cluster *cluster.Cluster
	gauges  *gauges
	size
	passing bool

	// asked is the count of changes when it was last asked, and gap a running mean of the changes in between.
	asked  int
	gap    float64
	reader cluster.Reader
	fits   nodeset.Set // nil while no answers are kept
	scores nodeset.Planes
	// surprises is the nodes whose score has risen, or that have come or ceased to fit. Placing a pod makes few.
	surprises cluster.Journal
	// lenses are the most recently used first.
	lenses []*lens
}

// keepingCost returns how many nodes the gauges sift in the time that one's answer takes to work out and keep.
func keepingCost() int {
	if gauge.Vectored {
		return 32
	}
	return 8
}

// roomFor returns the room of a size. One that a lone pod is the first to ask for is most likely never
// asked for again, so it is passing: it is not cached, and keeps no answers.
func roomFor(c *cluster.Cluster, s size, lone bool) *Room {
	g := gaugesOf(c)
	create := func() *Room { return &Room{cluster: c, size: s} }
	var room *Room
	if lone && !g.hasSeen(&s) {
		room = create()
		room.passing = true
	} else {
		key := c.Key("room").Number(s.CPU, s.Memory, s.ScoredCPU, s.ScoredMemory, s.fitWeight, s.balanceWeight)
		room = cluster.Cached(c, key.Resources(s.Others).Resources(s.devices).Devices(s.varying).Flag(s.pack), create)
	}
	room.gauges = g // those that it had may have been evicted
	return room
}

// Scores is the definition: the weighted scores that a node with room gets.
func (r *Room) Scores(n *cluster.Node) [2]model.RuleScore {
	room := &r.cluster.Rooms()[n.Slot]
	return [2]model.RuleScore{
		{Rule: NodeResourcesFit, Score: r.fitWeight * r.fitScore(room, n)},
		{Rule: BalancedAllocation, Score: r.balanceWeight * r.balanceScore(room)},
	}
}

// Unweighted returns the two parts of Scores before their weights.
func (r *Room) Unweighted(n *cluster.Node) (fit, balance int64) {
	room := &r.cluster.Rooms()[n.Slot]
	return min(max(r.fitScore(room, n), 0), maxScore), min(max(r.balanceScore(room), 0), maxScore)
}

// Ceiling returns a score that no node exceeds.
func (r *Room) Ceiling() int64 { return (r.fitWeight + r.balanceWeight) * maxScore }

// Best returns the best score among nodes that the filter has just passed, and the node that it goes to.
// If that score is below floor it returns nil.
func (r *Room) Best(nodes *nodeset.Meet, floor int64, turn cluster.Turn) (int64, *cluster.Node) {
	c := r.cluster
	if r.fits != nil && c.NumberedZones() > 0 && !nodes.IsFew() {
		return r.lensFor(nodes).best(r, nodes, floor, turn)
	}
	g := r.gauges
	if g.sparse = nodes.Sparse(g.sparse[:0]); r.fits == nil {
		return g.best(&r.size, g.sparse, floor, turn)
	}
	score, tied := r.scores.Best(g.sparse, floor)
	return score, turn.First(tied)
}

func (r *Room) narrow(nodes *nodeset.Meet) {
	c := r.cluster
	if c.Touch(&r.Entry); r.passing || !r.worthKeeping() {
		r.Discard()
		r.gauges.narrow(&r.size, nodes.Dense())
		return
	}
	if r.fits == nil {
		r.fits, r.scores = make(nodeset.Set, c.Words()), nodeset.NewPlanes(c.Words(), r.Ceiling())
		c.Grew(r.Bytes())
	}
	rooms := c.Rooms()
	for slot, n := range r.reader.Changed(c, cluster.OnUsage) {
		fits := n != nil && r.misfit(&rooms[slot], n) == fitting
		if rose := fits && r.scores.Set(slot, r.score(&rooms[slot], n)); rose || fits != r.fits.Has(slot) {
			r.fits.Put(slot, fits)
			r.surprises.Record(slot, worthReplaying(c))
		}
	}
	nodes.KeepSteady(r.fits)
}

func (r *Room) worthKeeping() bool {
	now, breakEven := r.cluster.Changes(cluster.OnUsage), float64(r.cluster.Size()/keepingCost()+2)
	// A long silence counts for only so much, or a size that has become common would be slow to show it.
	since := min(float64(now-r.asked), 8*breakEven)
	if r.asked == 0 {
		r.gap, since = 2*breakEven, 2*breakEven
	}
	r.asked, r.gap = now, r.gap+(since-r.gap)/8
	// Kept answers outlast a slow spell, since building them again costs more.
	return r.gap < breakEven || r.fits != nil && r.gap < 2*breakEven
}

// Bytes implements cluster.Cacheable.
func (r *Room) Bytes() int {
	total := 8*len(r.fits) + r.scores.Bytes() + r.surprises.Bytes()
	for _, l := range r.lenses {
		total += l.bytes()
	}
	return total
}

// Discard implements cluster.Cacheable.
func (r *Room) Discard() {
	r.fits, r.scores, r.surprises, r.lenses, r.reader = nil, nodeset.Planes{}, cluster.Journal{}, nil, cluster.Reader{}
}
