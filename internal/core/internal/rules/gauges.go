package rules

import (
	"math/bits"
	"unsafe"

	"github.com/berth-scheduler/berth/internal/core/internal/cluster"
	"github.com/berth-scheduler/berth/internal/core/internal/nodeset"
)

// gauges serves the sizes that keep no answers. It holds each node's use as fractions, from which a
// few multiplications give a score that the real one cannot exceed. Only the nodes whose bound reaches
// the best score so far are then scored exactly.
type gauges struct {
	cluster.Entry
	cluster   *cluster.Cluster
	reader    cluster.Reader
	blocks    []gaugeBlock
	tiedZones cluster.ZoneSet // scratch space for best
}

// gaugeBlock is the gauges of the 64 nodes of one word.
type gaugeBlock struct {
	use  [64]gauge
	even [64]int8 // each node's evenness as it is
	// odd is the nodes that the formulas do not describe, since they have no cpu or no memory.
	odd  uint64
	free [64]freeRoom
	// least is no more than any node has free, and so spares most blocks a look at each. It is worked
	// out again when it proves too low.
	least freeRoom
}

// A gauge is in fractions of its node.
type gauge struct {
	perCPU, perMemory       float32 // one unit
	scoredCPU, scoredMemory float32
	// modest is the sum of those two, with neither above what is really used.
	modest float32
	// gap is the cpu in use less the memory, and width its size, rounded as evenness rounds it.
	gap, width float32
}

// freeRoom is negative for a node that can take no pod at all.
type freeRoom struct{ cpu, memory int64 }

func gaugesOf(c *cluster.Cluster) *gauges {
	g := cluster.Cached(c, c.Key("gauges"), func() *gauges {
		return &gauges{cluster: c, blocks: make([]gaugeBlock, c.Words())}
	})
	c.Touch(&g.Entry)
	rooms := c.Rooms()
	g.reader.CatchUp(c, cluster.OnUsage, func(slot int, _ *cluster.Node) {
		room, block := &rooms[slot], &g.blocks[slot>>6]
		i, free := slot&63, freeRoom{max(room.CPU.Free(), 0), max(room.Memory.Free(), 0)}
		if room.FreePods < 1 {
			free.cpu = -1
		}
		block.free[i], block.least = free, block.least.atMost(free)
		if block.odd &^= 1 << i; room.CPU.Capacity == 0 || room.Memory.Capacity == 0 {
			block.odd |= 1 << i
		} else {
			block.use[i], block.even[i] = gaugeOf(room), int8(evenness(room, 0, 0))
		}
	})
	return g
}

func (r freeRoom) atMost(other freeRoom) freeRoom {
	return freeRoom{min(r.cpu, other.cpu), min(r.memory, other.memory)}
}

func gaugeOf(room *cluster.Room) gauge {
	cpu, memory := room.CPU, room.Memory
	scoredCPU, scoredMemory := fraction(cpu.Scored, cpu.Capacity), fraction(memory.Scored, memory.Capacity)
	usedCPU, usedMemory := fraction(cpu.Used, cpu.Capacity), fraction(memory.Used, memory.Capacity)
	return gauge{
		perCPU: 1 / float32(cpu.Capacity), perMemory: 1 / float32(memory.Capacity),
		scoredCPU: float32(scoredCPU), scoredMemory: float32(scoredMemory),
		modest: float32(min(scoredCPU, usedCPU) + min(scoredMemory, usedMemory)),
		gap:    float32(usedCPU - usedMemory), width: 2 * float32(maxScore-evenness(room, 0, 0)) / maxScore,
	}
}

func (g *gauges) narrow(s *size, nodes nodeset.Set) {
	cpu, memory := s.CPU, s.Memory
	for i := range nodes {
		block := &g.blocks[i]
		if nodes[i] == 0 || cpu <= block.least.cpu && memory <= block.least.memory {
			continue
		}
		var short uint64
		for _, free := range &block.free {
			short = short>>1 | uint64((free.cpu-cpu)|(free.memory-memory))&(1<<63)
		}
		if nodes[i] &^= short; short == 0 {
			block.least = block.free[0]
			for _, free := range &block.free {
				block.least = block.least.atMost(free)
			}
		}
	}
	if len(s.Others) > 0 {
		for slot := range nodes.All() {
			nodes.Put(slot, s.misfit(&g.cluster.Rooms()[slot], g.cluster.At(slot)) == fitting)
		}
	}
}

// best leaves out some of the nodes that tie. A tie goes to the lowest slot of some zone, so once every
// zone has a node with the best score, only a better one matters; and few can even hope for that.
func (g *gauges) best(s *size, nodes nodeset.Sparse, floor int64) (int64, nodeset.Sparse) {
	bound, rooms := boundFor(s), g.cluster.Rooms()
	best, winners := floor, nodes[:0]
	g.tiedZones.Clear()
	for _, word := range nodes {
		block, bar := &g.blocks[word.Index], best
		if g.tiedZones.HasAll(g.cluster) {
			bar++
		}
		var top uint64
		hopeful := bound.reachingRounded(block, word.Bits&^block.odd&bound.reaching(&block.use, float32(bar)), bar)
		for hopeful |= word.Bits & block.odd; hopeful != 0; hopeful &= hopeful - 1 {
			slot := word.Index<<6 | bits.TrailingZeros64(hopeful)
			score := s.score(&rooms[slot], g.cluster.At(slot))
			if score > best {
				best, winners, top = score, winners[:0], 0
				g.tiedZones.Clear()
			}
			if score == best {
				top |= hopeful & -hopeful
				g.tiedZones.Add(g.cluster, slot)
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
