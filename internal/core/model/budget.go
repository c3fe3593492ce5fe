package model

// Budget limits how many of some pods may be down at once.
type Budget struct {
	Key
	Selector *Selector // not nil
	// Limit is how many must stay available or, with CapsUnavailable, how many may be unavailable.
	Limit           int32
	CapsUnavailable bool
	// Percent makes Limit a percentage of Expected, rounded up.
	Percent  bool
	Expected int32
}

// Required returns how many of the pods must stay available.
func (b *Budget) Required() int {
	limit := int64(b.Limit)
	if b.Percent {
		limit = (limit*int64(b.Expected) + 99) / 100
	}
	if b.CapsUnavailable {
		return int(max(int64(b.Expected)-limit, 0))
	}
	return int(limit)
}

// BudgetStatus is how a budget stands.
type BudgetStatus struct{ Available, Required int }

// Allowed returns how many more pods may be evicted.
func (s BudgetStatus) Allowed() int { return max(s.Available-s.Required, 0) }
