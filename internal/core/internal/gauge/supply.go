package gauge

// Supply is how much of one resource the nodes of one word have free.
type Supply struct {
	free [64]int64
	// least is no more than any of those, and spares most words a look at each.
	least int64
	_     padding
}

// Set gives the i'th node's.
func (s *Supply) Set(i int, free int64) { s.free[i], s.least = free, min(s.least, free) }

// Lacking returns the nodes that have less than an amount.
func (s *Supply) Lacking(amount int64) uint64 {
	if amount <= s.least {
		return 0
	}
	nodes := below(&s.free, amount)
	if nodes == 0 {
		s.least = amount
	}
	return nodes
}

func belowPortably(free *[64]int64, amount int64) (nodes uint64) {
	for _, has := range free {
		nodes = nodes>>1 | uint64(has-amount)&(1<<63)
	}
	return nodes
}
