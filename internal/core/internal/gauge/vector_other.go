//go:build !amd64 || purego

package gauge

// Vectored is set if the processor sifts eight nodes in a step.
var Vectored = false

func lacking(b *Block, cpu, memory int64) uint64 { return lackingPortably(b, cpu, memory) }

func reaching(p *Probe, b *Block, nodes uint64, score int32) uint64 {
	return reachingPortably(p, b, nodes, score)
}
