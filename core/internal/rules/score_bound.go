package rules

import (
	"math"
	"math/bits"
)

// bound is a size's score with the rounding left out:
//
//	base + perUse*(fractions of cpu and memory scored) + perGap*(how much the pod closes the gap)
//
// Each rounding in fitScore is downwards. Those in balanceScore can add up to half a point.
type bound struct {
	cpu, memory, scoredCPU, scoredMemory float32
	base, perUse, perGap, weights        float32
	size                                 *size
}

func boundFor(s *size) bound {
	fit, balance := float32(s.fitWeight), float32(s.balanceWeight)
	b := bound{
		cpu: float32(s.CPU), memory: float32(s.Memory), scoredCPU: float32(s.ScoredCPU), scoredMemory: float32(s.ScoredMemory),
		base: 75.5 * balance, perGap: 25 * balance, weights: fit + balance, size: s,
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

// use returns the fractions of a node's cpu and memory that would be scored, and the gap that would be left.
func (b *bound) use(g *gauge) (cpu, memory, gap float32) {
	cpu, memory = g.scoredCPU+b.scoredCPU*g.perCPU, g.scoredMemory+b.scoredMemory*g.perMemory
	if cpu > 1 {
		cpu = 1
	}
	if memory > 1 {
		memory = 1
	}
	return cpu, memory, g.gap + b.cpu*g.perCPU - b.memory*g.perMemory
}

// reaching returns the nodes of a block whose bound is at least the given score.
func (b *bound) reaching(block *[64]gauge, score float32) uint64 {
	var short uint64
	local := *b // so that its fields stay in registers
	local.base -= score
	for i := range block {
		g := &block[i]
		cpu, memory, gap := local.use(g)
		margin := local.base + local.perUse*(cpu+memory) + local.perGap*(abs32(g.gap)-abs32(gap)) + local.weights*g.slack
		short = short>>1 | uint64(math.Float32bits(margin)>>31)<<63
	}
	return ^short
}

// reachingRounded narrows what reaching gave by a second bound, which rounds as the score does. Rounding
// loses about a point, and on a level cluster a great many nodes are within a point of the best.
func (b *bound) reachingRounded(block *gaugeBlock, nodes uint64, score int64) uint64 {
	s := b.size
	if s.pack && len(s.Others)+len(s.devices) > 0 {
		return nodes
	}
	percent := func(fraction float32) int64 { return int64(maxScore*fraction + roundingSlack) }
	for rest := nodes; rest != 0; rest &= rest - 1 {
		i := bits.TrailingZeros64(rest) & 63
		g := &block.use[i]
		cpu, memory, gap := b.use(g)
		if !s.pack {
			cpu, memory = 1-cpu, 1-memory
		}
		fit := (percent(cpu) + percent(memory)) >> 1
		balance := balanceAfter(percent(1-abs32(gap)/2) - int64(block.even[i]))
		if g.slack != unboundedSlack {
			nodes &^= uint64(s.fitWeight*fit+s.balanceWeight*balance-score) >> 63 << i
		}
	}
	return nodes
}

func abs32(x float32) float32 { return math.Float32frombits(math.Float32bits(x) &^ (1 << 31)) }
