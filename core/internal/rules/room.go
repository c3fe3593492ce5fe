package rules

import (
	"github.com/berth-scheduler/berth/core/internal/cluster"
	"github.com/berth-scheduler/berth/core/internal/nodeset"
	"github.com/berth-scheduler/berth/core/model"
)

// Room answers, for pods of one size, which nodes have room and which of those score best.
//
// A size that is asked about often keeps every node's answer, and pays only for the nodes that have
// changed since. That would be wasted on a rare size, which looks at the nodes afresh each time.
type Room struct {
	cluster.Entry
	cluster *cluster.Cluster
	size

	// asked is the count of changes when it was last asked, and streak how many times in a row that was
	// soon after the time before.
	asked, streak int
	reader        cluster.Reader
	fits          nodeset.Set // nil while no answers are kept
	scores        nodeset.Planes
}

const (
	// Working out a node's answer to keep costs about as much as glancing at this many.
	keepingCost = 8
	// A size starts to keep answers once it has been asked this often in quick succession.
	streakToKeep = 3
)

func roomFor(c *cluster.Cluster, s size) *Room {
	key := c.Key("room").Number(s.CPU, s.Memory, s.ScoredCPU, s.ScoredMemory, s.fitWeight, s.balanceWeight)
	key.Resources(s.Others).Resources(s.devices).Devices(s.varying).Flag(s.pack)
	return cluster.Cached(c, key, func() *Room { return &Room{cluster: c, size: s} })
}

// Scores is the definition: the weighted scores that a node with room gets.
func (r *Room) Scores(n *cluster.Node) [2]model.RuleScore {
	room := &r.cluster.Rooms()[n.Slot]
	return [2]model.RuleScore{
		{Rule: NodeResourcesFit, Score: r.fitWeight * r.fitScore(room, n)},
		{Rule: BalancedAllocation, Score: r.balanceWeight * r.balanceScore(room)},
	}
}

// Ceiling returns a score that no node exceeds.
func (r *Room) Ceiling() int64 { return (r.fitWeight + r.balanceWeight) * maxScore }

// Best returns the best score among nodes that the filter has just passed, and those that have it, or
// at least all of them that a tie could go to. It overwrites nodes. If that score is below floor
// it returns none.
func (r *Room) Best(nodes nodeset.Sparse, floor int64) (int64, nodeset.Sparse) {
	if r.fits == nil {
		return gaugesOf(r.cluster).best(&r.size, nodes, floor)
	}
	return r.scores.Best(nodes, floor)
}

func (r *Room) narrow(nodes nodeset.Set) {
	c := r.cluster
	if c.Touch(&r.Entry); !r.worthKeeping() {
		r.Discard()
		gaugesOf(c).narrow(&r.size, nodes)
		return
	}
	if r.fits == nil {
		r.fits, r.scores = make(nodeset.Set, c.Words()), nodeset.NewPlanes(c.Words(), r.Ceiling())
		c.Grew(r.Bytes())
	}
	rooms := c.Rooms()
	r.reader.CatchUp(c, cluster.OnUsage, func(slot int, n *cluster.Node) {
		fits := n != nil && r.misfit(&rooms[slot], n) == fitting
		if r.fits.Put(slot, fits); fits {
			r.scores.Set(slot, r.score(&rooms[slot], n))
		}
	})
	nodes.Keep(r.fits)
}

func (r *Room) worthKeeping() bool {
	now, nodes := r.cluster.Changes(cluster.OnUsage), r.cluster.Size()
	since := now - r.asked
	if r.asked = now; since <= nodes/keepingCost+1 {
		r.streak++
	} else {
		r.streak = 0
	}
	// Kept answers outlast a few slow spells, since building them again costs more.
	return r.streak >= streakToKeep || r.fits != nil && since <= nodes/2
}

// Bytes implements cluster.Cacheable.
func (r *Room) Bytes() int { return 8*len(r.fits) + r.scores.Bytes() }

// Discard implements cluster.Cacheable.
func (r *Room) Discard() { r.fits, r.scores, r.reader = nil, nodeset.Planes{}, cluster.Reader{} }
