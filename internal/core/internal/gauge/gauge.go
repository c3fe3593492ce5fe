// Package gauge sifts 64 nodes at a time for a pod whose size is too rare to have an index of its own.
//
// It keeps each node's use as percentages, from which a few multiplications give a bound on the two
// resource scores. The bound rounds wherever the scores do, so it nearly always equals them. That matters:
// on a level cluster most nodes are within a point of the best, and a looser bound would rule out none.
//
// It is never too low, so neither its small errors nor the processor that works it out can change a decision.
package gauge

import (
	"math"
	"math/bits"

	"github.com/berth-scheduler/berth/internal/core/internal/cluster"
)

// slack is added before each rounding down. It is about a hundred times a float32's error in a percentage.
const slack = 0.002

// Block is the nodes of one word. It has an array for each measure, so that vector instructions can read it.
type Block struct {
	perCPU, perMemory       [64]float32 // the percentage that one unit is
	scoredCPU, scoredMemory [64]float32
	// lean is half of how far the cpu in use is ahead of the memory, and evenness is 100 less its size.
	lean     [64]float32
	evenness [64]int32
	// The cpu is negative for a node that can take no pod at all.
	cpu, memory Supply
	// odd is the nodes that have no cpu or no memory, and so a formula of their own.
	odd uint64
	_   padding
}

// padding follows a word, and makes up a cache line. Vectors that straddle two are slower to read.
type padding [56]byte

// Set describes the i'th node, whose evenness is as BalancedAllocation rounds it.
func (b *Block) Set(i int, room *cluster.Room, evenness int64) {
	cpu, memory := room.CPU, room.Memory
	b.memory.Set(i, max(memory.Free(), 0))
	if b.cpu.Set(i, max(cpu.Free(), 0)); room.FreePods < 1 {
		b.cpu.Set(i, -1)
	}
	if b.odd &^= 1 << i; cpu.Capacity == 0 || memory.Capacity == 0 {
		b.odd |= 1 << i
	}
	perCPU, perMemory := percentPerUnit(cpu), percentPerUnit(memory)
	b.perCPU[i], b.perMemory[i] = float32(perCPU), float32(perMemory)
	b.scoredCPU[i], b.scoredMemory[i] = float32(float64(cpu.Scored)*perCPU), float32(float64(memory.Scored)*perMemory)
	b.lean[i] = float32(float64(min(cpu.Used, cpu.Capacity))*perCPU-float64(min(memory.Used, memory.Capacity))*perMemory) / 2
	b.evenness[i] = int32(evenness)
}

func percentPerUnit(stock cluster.Stock) float64 {
	if stock.Capacity == 0 {
		return 0
	}
	return 100 / float64(stock.Capacity)
}

// Lacking returns the nodes that have too little cpu or memory, or may take no more pods.
func (b *Block) Lacking(cpu, memory int64) uint64 {
	return b.cpu.Lacking(cpu) | b.memory.Lacking(memory)
}

// Probe is a pod's size and its profile's weights, ready to be tried on blocks.
type Probe struct {
	scoredCPU, scoredMemory float32
	halfCPU, halfMemory     float32
	// A resource that would be p percent taken scores offset + sign*p.
	offset, sign             float32
	fitWeight, balanceWeight int32

	// Bounds is what Reaching last worked out, for the nodes that it returned.
	Bounds [64]int32
}

// Aim readies the probe. When packing, a fuller node scores more.
func (p *Probe) Aim(need *cluster.Need, pack bool, fitWeight, balanceWeight int64) {
	p.scoredCPU, p.scoredMemory = float32(need.ScoredCPU), float32(need.ScoredMemory)
	p.halfCPU, p.halfMemory = float32(need.CPU)/2, float32(need.Memory)/2
	p.fitWeight, p.balanceWeight = int32(fitWeight), int32(balanceWeight)
	if p.offset, p.sign = 100+slack, -1; pack {
		p.offset, p.sign = slack, +1
	}
}

// Reaching returns those of some nodes whose bound is at least a score. They must all have room for the pod.
func (p *Probe) Reaching(b *Block, nodes uint64, score int64) uint64 {
	bar := int32(min(max(score, 0), math.MaxInt32))
	return reaching(p, b, nodes&^b.odd, bar) | reachingOdd(p, b, nodes&b.odd, bar)
}

// reachingOdd is for nodes whose fit is that of the one resource that they have, and whose balance no pod changes.
func reachingOdd(p *Probe, b *Block, nodes uint64, score int32) uint64 {
	const balance = 75
	for rest := nodes; rest != 0; rest &= rest - 1 {
		i := bits.TrailingZeros64(rest) & 63
		fit := p.points(b.scoredCPU[i] + p.scoredCPU*b.perCPU[i] + b.scoredMemory[i] + p.scoredMemory*b.perMemory[i])
		p.Bounds[i] = p.fitWeight*fit + p.balanceWeight*balance
		nodes &^= uint64(uint32(p.Bounds[i]-score)>>31) << i
	}
	return nodes
}

func reachingPortably(p *Probe, b *Block, nodes uint64, score int32) uint64 {
	for rest := nodes; rest != 0; rest &= rest - 1 {
		i := bits.TrailingZeros64(rest) & 63
		fit := (p.points(b.scoredCPU[i]+p.scoredCPU*b.perCPU[i]) + p.points(b.scoredMemory[i]+p.scoredMemory*b.perMemory[i])) >> 1
		lean := b.lean[i] + p.halfCPU*b.perCPU[i] - p.halfMemory*b.perMemory[i]
		balance := (150 + int32(100+slack-abs(lean)) - b.evenness[i]) >> 1
		p.Bounds[i] = p.fitWeight*fit + p.balanceWeight*balance
		nodes &^= uint64(uint32(p.Bounds[i]-score)>>31) << i
	}
	return nodes
}

func (p *Probe) points(taken float32) int32 {
	if taken > 100 { // the built-in min is slow, for its care of NaN
		taken = 100
	}
	return int32(p.offset + p.sign*taken)
}

func abs(x float32) float32 { return math.Float32frombits(math.Float32bits(x) &^ (1 << 31)) }
