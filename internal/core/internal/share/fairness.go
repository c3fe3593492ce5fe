package share

import (
	"math"

	"github.com/berth-scheduler/berth/internal/core/model"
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

// isOwed reports whether a queue is guaranteed some of the resources in a charge, and would borrow none of those.
func (q *Queue) isOwed(c Charge) (owed bool) {
	for _, g := range q.Record.Guarantee {
		if need := c.get(g.Name); need != (amount{}) {
			if q.settled.get(g.Name).plus(need).exceeds(units(g.Amount)) {
				return false
			}
			owed = true
		}
	}
	return owed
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

// rank orders siblings, lowest first. Those below their guarantees lead, and the others are taken halfway
// through gaining a pod of their usual size. It goes by sums alone: were it to go by the next pod, one that
// turns out to fit nowhere would hold back those behind it.
func (b *Books) rank(q *Queue) int64 {
	// The bits of floats that are not negative sort as the floats do.
	if used, ok := q.belowGuarantee(); ok {
		return math.MinInt64 + int64(math.Float64bits(used))
	}
	sample, held := &q.settled, q.settled.countPods()
	if held == 0 {
		sample = &q.waiting
	}
	_, share := b.dominant(sample)
	usual := share / float64(max(sample.countPods(), 1))
	return int64(math.Float64bits(usual * (float64(held) + 0.5) / float64(q.Record.Weight)))
}

// belowGuarantee returns how much of its guarantee a queue uses, going by the resources that it waits for.
// It returns false if it is guaranteed none of them, or has all that it is guaranteed of one.
func (q *Queue) belowGuarantee() (used float64, ok bool) {
	for _, g := range q.Record.Guarantee {
		if has := q.settled.get(g.Name); q.waiting.get(g.Name) != (amount{}) {
			if !units(g.Amount).exceeds(has) {
				return 0, false
			}
			used, ok = max(used, has.float()/units(g.Amount).float()), true
		}
	}
	return used, ok
}

// Claim is a queue's title to a charge, at each level from the queue up.
type Claim struct {
	books  *Books
	levels []title
}

type title struct {
	queue   *Queue
	reclaim model.Reclaim
	owed    bool
	// halfway is infinite if the queue may not evict for its share.
	halfway float64
}

func (b *Books) title(q *Queue, reclaim model.Reclaim, c Charge) title {
	t := title{queue: q, reclaim: reclaim, owed: reclaim < model.ReclaimNever && q.isOwed(c), halfway: math.Inf(+1)}
	if reclaim == model.ReclaimFairShare {
		t.halfway = b.halfway(q, c, +1)
	}
	return t
}

// Claim returns the title that a queue has to a charge now.
func (b *Books) Claim(q *Queue, c Charge) Claim {
	claim, reclaim := Claim{books: b}, model.ReclaimFairShare
	for ; q != nil; q = q.parent {
		reclaim = max(reclaim, q.Record.Reclaim)
		claim.levels = append(claim.levels, b.title(q, reclaim, c))
	}
	return claim
}

// Covers reports whether it may take all that its queue's claim to another charge may.
func (c *Claim) Covers(other Charge) bool {
	for _, t := range c.levels {
		if o := c.books.title(t.queue, t.reclaim, other); o.owed && !t.owed || o.halfway < t.halfway {
			return false
		}
	}
	return true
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
