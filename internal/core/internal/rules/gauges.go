package rules

import (
	"math/bits"
	"unsafe"

	"github.com/berth-scheduler/berth/internal/core/internal/cluster"
	"github.com/berth-scheduler/berth/internal/core/internal/gauge"
	"github.com/berth-scheduler/berth/internal/core/internal/nodeset"
)

// gauges serves the sizes that keep no answers. It passes over all the nodes, and scores exactly
// only those whose bound would beat the best so far.
type gauges struct {
	cluster.Entry
	cluster *cluster.Cluster
	reader  cluster.Reader
	blocks  []gauge.Block // nil until they are needed
	// seen has hashes of some of the latest sizes.
	seen [1 << seenBits]uint32

	// Scratch space, which all sizes share.
	probe  gauge.Probe
	dense  nodeset.Set
	sparse nodeset.Sparse
}

func gaugesOf(c *cluster.Cluster) *gauges {
	return cluster.Cached(c, c.Key("gauges"), func() *gauges { return &gauges{cluster: c} })
}

const seenBits = 12

// hasSeen reports whether about this size has been asked for lately, and notes that it now has.
func (g *gauges) hasSeen(s *size) bool {
	const golden = 0x9e3779b97f4a7c15
	hash := (uint64(s.CPU)*golden + uint64(s.Memory) + 1) * golden
	at, mark := hash>>(64-seenBits), uint32(hash>>16)
	seen := g.seen[at] == mark
	g.seen[at] = mark
	return seen
}

func (g *gauges) catchUp() {
	c := g.cluster
	if c.Touch(&g.Entry); g.blocks == nil {
		g.blocks = make([]gauge.Block, c.Words())
		c.Grew(g.Bytes())
	}
	rooms := c.Rooms()
	for slot := range g.reader.Changed(c, cluster.OnUsage) {
		g.blocks[slot>>6].Set(slot&63, &rooms[slot], evenness(&rooms[slot], 0, 0))
	}
}

func (g *gauges) narrow(s *size, nodes nodeset.Set) {
	g.catchUp()
	for i, word := range nodes {
		if word != 0 {
			nodes[i] &^= g.blocks[i].Lacking(s.CPU, s.Memory)
		}
	}
	for _, r := range s.Others {
		supplyOf(g.cluster, r.Name).narrow(r.Amount, nodes)
	}
}

func (g *gauges) best(s *size, nodes nodeset.Sparse, floor int64, turn cluster.Turn) (int64, *cluster.Node) {
	c, probe := g.cluster, &g.probe
	// Where the fit score reads more than cpu and memory, all that is known is that it has a most.
	var ungauged int64
	if s.pack && len(s.Others)+len(s.devices)+len(s.varying) > 0 {
		ungauged = s.fitWeight
	}
	probe.Aim(&s.Need, s.pack, s.fitWeight-ungauged, s.balanceWeight)
	spare := ungauged * maxScore

	// The slots ascend, so only a node of a zone that comes earlier can take a tie from the winner.
	best, winner, place := floor, -1, 0
	bar := func(slotsPlace int) int64 {
		if winner >= 0 && slotsPlace >= place {
			return best + 1
		}
		return best
	}
	for _, word := range nodes {
		for hopeful := probe.Reaching(&g.blocks[word.Index], word.Bits, bar(0)-spare); hopeful != 0; hopeful &= hopeful - 1 {
			i := bits.TrailingZeros64(hopeful)
			slot, bound := word.Index<<6|i, int64(probe.Bounds[i])+spare
			if bound < best || bound < bar(turn.Place(slot)) {
				continue
			}
			if score := s.score(&c.Rooms()[slot], c.At(slot)); score >= bar(turn.Place(slot)) {
				best, winner, place = score, slot, turn.Place(slot)
			}
		}
	}
	if winner < 0 {
		return 0, nil
	}
	return best, c.At(winner)
}

// Bytes implements cluster.Cacheable.
func (g *gauges) Bytes() int {
	return len(g.blocks)*int(unsafe.Sizeof(gauge.Block{})) + 8*cap(g.dense) + 16*cap(g.sparse)
}

// Discard implements cluster.Cacheable.
func (g *gauges) Discard() { g.blocks, g.dense, g.sparse, g.reader = nil, nil, nil, cluster.Reader{} }

// supply is what the gauges leave out: how much each node has free of a resource besides cpu and memory.
type supply struct {
	cluster.Entry
	cluster  *cluster.Cluster
	resource string
	reader   cluster.Reader
	words    []gauge.Supply
}

func supplyOf(c *cluster.Cluster, resource string) *supply {
	return cluster.Cached(c, c.Key("supply").Text(resource), func() *supply {
		s := &supply{cluster: c, resource: resource, words: make([]gauge.Supply, c.Words())}
		c.Grew(s.Bytes())
		return s
	})
}

func (s *supply) narrow(amount int64, nodes nodeset.Set) {
	s.cluster.Touch(&s.Entry)
	for slot, n := range s.reader.Changed(s.cluster, cluster.OnUsage) {
		if n != nil {
			s.words[slot>>6].Set(slot&63, n.Stock(s.resource).Free())
		}
	}
	for i, word := range nodes {
		if word != 0 {
			nodes[i] &^= s.words[i].Lacking(amount)
		}
	}
}

// Bytes implements cluster.Cacheable.
func (s *supply) Bytes() int { return len(s.words) * int(unsafe.Sizeof(gauge.Supply{})) }

// Discard implements cluster.Cacheable.
func (s *supply) Discard() { s.words = nil }
