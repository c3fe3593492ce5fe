package rules

import (
	"math"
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
		block.use[slot&63] = gaugeOf(room)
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
		var top uint64
		for hopeful := word.Bits & bound.reaching(&g.blocks[word.Index].use, float32(best)); hopeful != 0; hopeful &= hopeful - 1 {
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

// bound is a size's score with the rounding left out:
//
//	base + perUse*(fractions of cpu and memory scored) + perGap*(how much the pod closes the gap)
//
// Each rounding in fitScore is downwards. Those in balanceScore can add up to half a point.
type bound struct {
	cpu, memory, scoredCPU, scoredMemory float32
	base, perUse, perGap, weights        float32
}

func boundFor(s *size) bound {
	fit, balance := float32(s.fitWeight), float32(s.balanceWeight)
	b := bound{
		cpu: float32(s.CPU), memory: float32(s.Memory), scoredCPU: float32(s.ScoredCPU), scoredMemory: float32(s.ScoredMemory),
		base: 75.5 * balance, perGap: 25 * balance, weights: fit + balance,
	}
	switch {
	case !s.pack:
		b.base, b.perUse = b.base+maxScore*fit, -maxScore/2*fit
	case len(s.Others)+len(s.devices) == 0:
		b.perUse = maxScore / 2 * fit
	default:
		b.base += maxScore * fit // the gauges know nothing of the other resources
	}
	return b
}

// reaching returns the nodes of a block whose bound is at least the given score.
func (b *bound) reaching(block *[64]gauge, score float32) uint64 {
	var short uint64
	for i := range block {
		g := &block[i]
		cpu, memory := g.scoredCPU+b.scoredCPU*g.perCPU, g.scoredMemory+b.scoredMemory*g.perMemory
		if cpu > 1 {
			cpu = 1
		}
		if memory > 1 {
			memory = 1
		}
		closing := abs32(g.gap) - abs32(g.gap+b.cpu*g.perCPU-b.memory*g.perMemory)
		margin := b.base - score + b.perUse*(cpu+memory) + b.perGap*closing + b.weights*g.slack
		short = short>>1 | uint64(math.Float32bits(margin)>>31)<<63
	}
	return ^short
}

func abs32(x float32) float32 { return math.Float32frombits(math.Float32bits(x) &^ (1 << 31)) }

// Bytes implements cluster.Cacheable.
func (g *gauges) Bytes() int { return len(g.blocks) * int(unsafe.Sizeof(gaugeBlock{})) }

// Discard implements cluster.Cacheable.
func (g *gauges) Discard() { g.blocks = nil }
