package preempt

import (
	"math"

	"github.com/berth-scheduler/berth/internal/core/internal/cluster"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// cost is what evicting some pods on one node loses. Its fields are in order of importance.
type cost struct {
	violations int32 // victims beyond what their budgets allow
	highest    int32 // of the victims' priorities
	sum        int64 // of those, each made positive so that every victim adds to it
	victims    int32
	// started is the earliest start among those of the highest priority. Later is cheaper.
	started model.Time
	slot    int32
}

var unaffordable = cost{violations: math.MaxInt32}

func free(slot int) cost { return cost{highest: math.MinInt32, slot: int32(slot)} }

func worth(priority int32) int64 { return int64(priority) - math.MinInt32 }

// add makes a pod one of the victims.
func (c *cost) add(r *cluster.Rung) {
	if c.victims == 0 || r.Priority > c.highest || r.Priority == c.highest && r.Started < c.started {
		c.highest, c.started = r.Priority, r.Started
	}
	c.sum, c.victims = c.sum+worth(r.Priority), c.victims+1
}

func (c *cost) less(other *cost) bool {
	switch {
	case c.violations != other.violations:
		return c.violations < other.violations
	case c.highest != other.highest:
		return c.highest < other.highest
	case c.sum != other.sum:
		return c.sum < other.sum
	case c.victims != other.victims:
		return c.victims < other.victims
	case c.started != other.started:
		return c.started > other.started
	}
	return c.slot < other.slot
}
