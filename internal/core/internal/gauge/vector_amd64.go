//go:build !purego

package gauge

import (
	"math/bits"

	"golang.org/x/sys/cpu"
)

// Vectored is set if the processor sifts eight nodes in a step.
var Vectored = cpu.X86.HasAVX2 && cpu.X86.HasFMA

func below(free *[64]int64, amount int64) uint64 {
	if Vectored {
		return belowAVX2(free, amount)
	}
	return belowPortably(free, amount)
}

func reaching(p *Probe, b *Block, nodes uint64, score int32) uint64 {
	const quickerOneByOne = 4
	if Vectored && bits.OnesCount64(nodes) > quickerOneByOne {
		return nodes &^ shortAVX2(p, b, score)
	}
	return reachingPortably(p, b, nodes, score)
}

//go:noescape
func belowAVX2(free *[64]int64, amount int64) uint64

// shortAVX2 works out all the bounds, and returns the nodes whose bound is below the score.
//
//go:noescape
func shortAVX2(p *Probe, b *Block, score int32) uint64
