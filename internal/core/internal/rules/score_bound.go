package rules

import (
	"math"
	"math/bits"
)

// roundingSlack is about a hundred times a float32's error in a score of 100.
const roundingSlack = 0.002

// bound is a size's score with the rounding left out:
//
//	base + perUse*(fractions of cpu and memory scored) + perGap*(how much the pod closes the gap)
//
// Each rounding that it leaves out is downwards.
type bound struct {
	*size
	base, perUse, perGap float32
}

func boundFor(s *size) bound {
	fit, balance := float32(s.fitWeight), float32(s.balanceWeight)
	b := bound{size: s, base: 75*balance + roundingSlack*(fit+balance), perGap: 25 * balance}
	switch {
	case !s.pack:
		b.base, b.perUse = b.base+maxScore*fit, -maxScore/2*fit
	case s.isGauged():
		b.perUse = maxScore / 2 * fit
	default:
		b.base += maxScore * fit
	}
	return b
}

// isGauged reports whether the size's scores read nothing but cpu and memory.
func (s *size) isGauged() bool { return !s.pack || len(s.Others)+len(s.devices)+len(s.varying) == 0 }

// reaching returns the nodes of a block whose bound is at least the given score, if they have room.
func (b *bound) reaching(block *[64]gauge, score float32) uint64 {
	// The score stops at a full node, and this formula does not. When packing that only loosens it.
	// Otherwise it counts no more than is really used, which on a node with room is never past full.
	cpu, memory := b.ScoredCPU, b.ScoredMemory
	if !b.pack {
		cpu, memory = min(cpu, b.CPU), min(memory, b.Memory)
	}
	base, perUse, perGap, pack := b.base-score, b.perUse, b.perGap, b.pack
	useCPU, useMemory := perUse*float32(cpu), perUse*float32(memory)
	gapCPU, gapMemory := perGap*float32(b.CPU), perGap*float32(b.Memory)
	var short uint64
	for i := range block {
		g := &block[i]
		use := g.modest
		if pack {
			use = g.scoredCPU + g.scoredMemory
		}
		margin := (base + perUse*use + perGap*g.width) + (useCPU*g.perCPU + useMemory*g.perMemory)
		gap := perGap*g.gap + (gapCPU*g.perCPU - gapMemory*g.perMemory)
		short = short>>1 | uint64((math.Float32bits(margin-gap)|math.Float32bits(margin+gap))>>31)<<63
	}
	return ^short
}

// reachingRounded narrows what reaching gave by a second bound, which rounds as the score does. Rounding
// loses about a point, and on a level cluster a great many nodes are within a point of the best.
func (b *bound) reachingRounded(block *gaugeBlock, nodes uint64, score int64) uint64 {
	if !b.isGauged() {
		return nodes
	}
	percent := func(fraction float32) int64 { return int64(maxScore*fraction + roundingSlack) }
	cpu, memory, scoredCPU, scoredMemory := float32(b.CPU), float32(b.Memory), float32(b.ScoredCPU), float32(b.ScoredMemory)
	for rest := nodes; rest != 0; rest &= rest - 1 {
		i := bits.TrailingZeros64(rest) & 63
		g := &block.use[i]
		ofCPU, ofMemory := upToWhole(g.scoredCPU+scoredCPU*g.perCPU), upToWhole(g.scoredMemory+scoredMemory*g.perMemory)
		if !b.pack {
			ofCPU, ofMemory = 1-ofCPU, 1-ofMemory
		}
		fit := (percent(ofCPU) + percent(ofMemory)) >> 1
		balance := balanceAfter(percent(1-abs32(g.gap+cpu*g.perCPU-memory*g.perMemory)/2) - int64(block.even[i]))
		nodes &^= uint64(b.fitWeight*fit+b.balanceWeight*balance-score) >> 63 << i
	}
	return nodes
}

// upToWhole is min(fraction, 1), without the care for NaN that makes that slow.
func upToWhole(fraction float32) float32 {
	if fraction > 1 {
		return 1
	}
	return fraction
}

func abs32(x float32) float32 { return math.Float32frombits(math.Float32bits(x) &^ (1 << 31)) }
