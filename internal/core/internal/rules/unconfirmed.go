package rules

import (
	"github.com/berth-scheduler/berth/internal/core/internal/cluster"
	"github.com/berth-scheduler/berth/internal/core/internal/nodeset"
)

func addUnconfirmed(p *Plan) {
	c, policy := p.cluster, p.cluster.Policy()
	p.filter(Busy{policy, c.Where(c.Key("not busy"), cluster.OnUsage, func(n *cluster.Node) bool { return !policy.IsBusy(n) })})
}

// Busy keeps pods off a node that has yet to start too many others. That passes by itself, so it is
// never a reason to evict.
type Busy struct {
	policy *cluster.Policy
	idle   *cluster.SetView
}

// Rule implements Filter.
func (Busy) Rule() string { return UnconfirmedPods }

// Admits implements Filter.
func (f Busy) Admits(n *cluster.Node) bool { return f.idle.Admits(n) }

// Possible implements Filter.
func (Busy) Possible(*cluster.Node) bool { return true }

// Narrow implements Filter.
func (f Busy) Narrow(nodes *nodeset.Meet) {
	if f.policy.MaxUnconfirmed > 0 {
		f.idle.Narrow(nodes)
	}
}

// Explain implements Filter.
func (f Busy) Explain(refused []*cluster.Node) []Complaint {
	return complain(refused, is, "at the limit of unconfirmed assignments (%d)", f.policy.MaxUnconfirmed)
}
