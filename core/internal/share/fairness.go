package share

import (
	"math"

	"github.com/berth-scheduler/berth/core/model"
)

// fraction returns how much of the cluster's stock of a resource an amount is. Of one that the cluster
// lacks, it is none.
func (b *Books) fraction(name string, a amount) float64 {
	capacity := b.capacity.get(name)
	if capacity == (amount{}) {
		return 0
	}
	return a.float() / capacity.float()
}

// Size returns the largest fraction of any resource that a charge is.
func (b *Books) Size(c Charge) (size float64) {
	for _, it := range c {
		size = max(size, b.fraction(it.name, it.amount))
	}
	return size
}

// halfway returns a queue's dominant share over its weight, halfway through gaining a charge (+1) or
// losing it (-1).
func (b *Books) halfway(q *Queue, c Charge, sign int) float64 {
	var before, after float64
	for name, a := range q.settled.all() {
		before, after = max(before, b.fraction(name, a)), max(after, b.fraction(name, a.plus(c.get(name).times(sign))))
	}
	if sign > 0 {
		after = max(after, b.Size(c)) // for what the queue has none of yet
	}
	return (before + after) / float64(2*int64(q.Record.Weight))
}

// guaranteed returns how much of its guarantee a queue would use with a charge, going by the resources that
// are in both. It returns false if there are none, or if it would be borrowing any of them.
func (q *Queue) guaranteed(c Charge) (used float64, ok bool) {
	for _, g := range q.Record.Guarantee {
		if need := c.get(g.Name); need != (amount{}) {
			after := q.settled.get(g.Name).plus(need)
			if after.exceeds(units(g.Amount)) {
				return 0, false
			}
			used, ok = max(used, after.float()/units(g.Amount).float()), true
		}
	}
	return used, ok
}

// shields reports whether a queue's guarantee keeps a charge that it holds from being taken. For a claimant
// that is owed it is enough that the queue borrows; any other must leave it all of its guarantee.
func (q *Queue) shields(c Charge, owed bool) (shielded bool) {
	for _, g := range q.Record.Guarantee {
		held, floor := c.get(g.Name), units(g.Amount)
		if held == (amount{}) {
			continue
		}
		if has := q.settled.get(g.Name); owed && has.exceeds(floor) || !floor.plus(held).exceeds(has) {
			return false
		}
		shielded = true
	}
	return shielded
}

// rank orders siblings that each want a charge, lowest first. Those within their guarantees lead.
func (b *Books) rank(q *Queue, c Charge) int64 {
	// The bits of floats that are not negative sort as the floats do.
	if used, ok := q.guaranteed(c); ok {
		return math.MinInt64 + int64(math.Float64bits(used))
	}
	return int64(math.Float64bits(b.halfway(q, c, +1)))
}

// Claim is a queue's title to a charge, at each level from the queue up.
type Claim struct {
	books  *Books
	levels []title
}

type title struct {
	queue *Queue
	owed  bool
	// halfway is infinite if the queue may not evict for its share.
	halfway float64
}

// Claim returns the title that a queue has to a charge now.
func (b *Books) Claim(q *Queue, c Charge) Claim {
	claim, reclaim := Claim{books: b}, model.ReclaimFairShare
	for ; q != nil; q = q.parent {
		t := title{queue: q, halfway: math.Inf(+1)}
		if reclaim = max(reclaim, q.Record.Reclaim); reclaim < model.ReclaimNever {
			_, t.owed = q.guaranteed(c)
		}
		if reclaim == model.ReclaimFairShare {
			t.halfway = b.halfway(q, c, +1)
		}
		claim.levels = append(claim.levels, t)
	}
	return claim
}

// against returns the title that counts against another queue, and that one's branch which is its sibling.
// There is none if one of the two is under the other.
func (c *Claim) against(other *Queue) (*title, *Queue) {
	for branch := other; branch != nil; branch = branch.parent {
		for i := range c.levels {
			if t := &c.levels[i]; t.queue == branch {
				return nil, nil
			} else if t.queue.parent == branch.parent {
				return t, branch
			}
		}
	}
	return nil, nil
}

// IsOwedAgainst reports whether the claim is within a guarantee that binds another queue.
func (c *Claim) IsOwedAgainst(other *Queue) bool {
	t, _ := c.against(other)
	return t != nil && t.owed
}

// MayTake reports whether the claim justifies evicting pods with this charge from another queue. If it
// is false for no charge at all, it is for any.
func (c *Claim) MayTake(from *Queue, charge Charge) bool {
	t, branch := c.against(from)
	if t == nil {
		return false
	}
	for q := from; q != branch.parent; q = q.parent {
		if q.shields(charge, t.owed) {
			return false
		}
	}
	return t.owed || t.halfway < c.books.halfway(branch, charge, -1)
}

// Wealth orders the queues that a claim may take from. The greatest should give first.
func (c *Claim) Wealth(of *Queue) int64 {
	_, branch := c.against(of)
	// The queue's own share settles it among those of one branch.
	coarse := func(q *Queue) int64 { return int64(math.Float32bits(float32(c.books.halfway(q, nil, -1)))) }
	return coarse(branch)<<31 | coarse(of)
}
