//go:build !amd64 || purego

package gauge

// Vectored is set if the processor sifts eight nodes in a step.
var Vectored = false

func below(free *[64]int64, amount int64) uint64 { return belowPortably(free, amount) }

func reaching(p *Probe, b *Block, nodes uint64, score int32) uint64 {
	return reachingPortably(p, b, nodes, score)
}
