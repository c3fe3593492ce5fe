package cluster

import (
	"math/bits"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// Policy is the settings that the rules read.
type Policy struct {
	Overcommit     model.Resources // in thousandths
	MaxUnconfirmed int
}

// Policy returns the present policy.
func (c *Cluster) Policy() *Policy { return &c.policy }

// SetPolicy changes the policy, and reports whether that made any difference.
func (c *Cluster) SetPolicy(policy Policy) bool {
	if policy.MaxUnconfirmed == c.policy.MaxUnconfirmed && slices.Equal(policy.Overcommit, c.policy.Overcommit) {
		return false
	}
	c.policy = policy
	for n := range c.Nodes() {
		c.PutNode(n.Record)
	}
	return true
}

// IsBusy reports whether a node has as many unconfirmed pods as it may.
func (p *Policy) IsBusy(n *Node) bool {
	return p.MaxUnconfirmed > 0 && n.Unconfirmed >= p.MaxUnconfirmed
}

// capacity returns how much of a resource a node is taken to have.
func (p *Policy) capacity(r model.Resource) int64 {
	const unit = 1000
	ratio, ok := p.Overcommit.Get(r.Name)
	if !ok {
		return r.Amount
	}
	high, low := bits.Mul64(uint64(r.Amount), uint64(ratio))
	if high >= unit {
		return model.MaxAmount
	}
	scaled, _ := bits.Div64(high, low, unit)
	return int64(min(scaled, model.MaxAmount))
}
