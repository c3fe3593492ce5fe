package rules

import (
	"math/bits"
	"unsafe"

	"github.com/berth-scheduler/berth/core/internal/cluster"
	"github.com/berth-scheduler/berth/core/internal/nodeset"
)

// gauges serves the sizes that keep no answers. It holds each node's use as fractions, from which a
// few multiplications give a score that the real one cannot exceed. Only the nodes whose bound reaches
// the best score so far are then scored exactly.
type gauges struct {
	cluster.Entry
	cluster *cluster.Cluster
	reader  cluster.Reader
	blocks  []gaugeBlock
}

// gaugeBlock is the gauges of the 64 nodes of one word.
type gaugeBlock struct {
	use  [64]gauge
	even [64]int8 // each node's evenness as it is
	free [64]freeRoom
}

type gauge struct {
	perCPU, perMemory       float32 // the fraction of the node that one unit is
	scoredCPU, scoredMemory float32
	gap                     float32 // the fraction of cpu in use, less that of memory
	// slack is what the bound must allow for. It is huge for a node that the formulas do not describe.
	slack float32
}

// freeRoom is negative for a node that can take no pod at all.
type freeRoom struct{ cpu, memory int64 }

const (
	roundingSlack  = 0.002 // a float32's error in a score of 100 is about a hundredth of this
	unboundedSlack = 1000
)

func gaugesOf(c *cluster.Cluster) *gauges {
	g := cluster.Cached(c, c.Key("gauges"), func() *gauges {
		return &gauges{cluster: c, blocks: make([]gaugeBlock, c.Words())}
	})
	c.Touch(&g.Entry)
	rooms := c.Rooms()
	g.reader.CatchUp(c, cluster.OnUsage, func(slot int, _ *cluster.Node) {
		room, block := &rooms[slot], &g.blocks[slot>>6]
		block.use[slot&63], block.even[slot&63] = gaugeOf(room), int8(evenness(room, 0, 0))
		block.free[slot&63] = freeRoom{max(room.CPU.Free(), 0), max(room.Memory.Free(), 0)}
		if room.FreePods < 1 {
			block.free[slot&63].cpu = -1
		}
	})
	return g
}

func gaugeOf(room *cluster.Room) gauge {
	cpu, memory := room.CPU, room.Memory
	if cpu.Capacity == 0 || memory.Capacity == 0 {
		return gauge{slack: unboundedSlack}
	}
	return gauge{
		perCPU: 1 / float32(cpu.Capacity), perMemory: 1 / float32(memory.Capacity),
		scoredCPU: float32(fraction(cpu.Scored, cpu.Capacity)), scoredMemory: float32(fraction(memory.Scored, memory.Capacity)),
		gap:   float32(fraction(cpu.Used, cpu.Capacity) - fraction(memory.Used, memory.Capacity)),
		slack: roundingSlack,
	}
}

func (g *gauges) narrow(s *size, nodes nodeset.Set) {
	cpu, memory := s.CPU, s.Memory
	for i := range nodes {
		if nodes[i] == 0 {
			continue
		}
		var short uint64
		for _, free := range &g.blocks[i].free {
			short = short>>1 | uint64((free.cpu-cpu)|(free.memory-memory))&(1<<63)
		}
		nodes[i] &^= short
	}
	if len(s.Others) > 0 {
		for slot := range nodes.All() {
			nodes.Put(slot, s.misfit(&g.cluster.Rooms()[slot], g.cluster.At(slot)) == fitting)
		}
	}
}

func (g *gauges) best(s *size, nodes nodeset.Sparse, floor int64) (int64, nodeset.Sparse) {
	bound, rooms := boundFor(s), g.cluster.Rooms()
	best, winners := floor, nodes[:0]
	for _, word := range nodes {
		block := &g.blocks[word.Index]
		var top uint64
		for hopeful := bound.reachingRounded(block, word.Bits&bound.reaching(&block.use, float32(best)), best); hopeful != 0; hopeful &= hopeful - 1 {
			slot := word.Index<<6 | bits.TrailingZeros64(hopeful)
			score := s.score(&rooms[slot], g.cluster.At(slot))
			if score > best {
				best, winners, top = score, winners[:0], 0
			}
			if score == best {
				top |= hopeful & -hopeful
			}
		}
		if top != 0 {
			winners = append(winners, nodeset.Word{Index: word.Index, Bits: top})
		}
	}
	return best, winners
}

// Bytes implements cluster.Cacheable.
func (g *gauges) Bytes() int { return len(g.blocks) * int(unsafe.Sizeof(gaugeBlock{})) }

// Discard implements cluster.Cacheable.
func (g *gauges) Discard() { g.blocks = nil }
