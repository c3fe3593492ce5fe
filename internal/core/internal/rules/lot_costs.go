package rules

import (
	"github.com/berth-scheduler/berth/internal/core/internal/cluster"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// lotCosts remembers what it costs to pack a pod of one size into each lot of nodes.
type lotCosts struct {
	cluster.Entry
	cluster *cluster.Cluster
	lesson  lesson
	byLot   []lotCost
}

// lotCost holds for those nodes of one lot that are within the same reaches.
type lotCost struct {
	serial int
	within uint64
	cost   int64
}

const lotCostBytes = 24

func lotCostsFor(c *cluster.Cluster, spec *model.PodSpec) *lotCosts {
	key := c.Key("lot costs").Resources(spec.Requests).Resources(spec.ScoringRequests).Devices(spec.Devices)
	return cluster.Cached(c, key, func() *lotCosts { return &lotCosts{cluster: c} })
}

// under returns, by lot number, what is known of the costs under a lesson, to be read and added to.
func (l *lotCosts) under(now lesson, lots int) []lotCost {
	if l.cluster.Touch(&l.Entry); l.lesson != now {
		l.lesson, l.byLot = now, l.byLot[:0]
	}
	if more := lots - len(l.byLot); more > 0 {
		before := l.Bytes()
		l.byLot = append(l.byLot, make([]lotCost, more)...)
		l.cluster.Grew(l.Bytes() - before)
	}
	return l.byLot
}

// Bytes implements cluster.Cacheable.
func (l *lotCosts) Bytes() int { return lotCostBytes * cap(l.byLot) }

// Discard implements cluster.Cacheable.
func (l *lotCosts) Discard() { l.byLot = nil }
