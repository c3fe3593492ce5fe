package rules

import (
	"github.com/berth-scheduler/berth/internal/core/internal/cluster"
	"github.com/berth-scheduler/berth/internal/core/internal/nodeset"
)

func addExclusive(p *Plan) {
	if p.class.BelongsToNode {
		return
	}
	c, exclusive := p.cluster, p.spec.Exclusive
	open := c.Where(c.Key("unshared").Flag(exclusive), cluster.OnUsage, func(n *cluster.Node) bool { return inTheWay(n, exclusive) == 0 })
	p.filter(&exclusiveFilter{c, open, exclusive})
}

// inTheWay counts the pods that a new one may not share the node with.
func inTheWay(n *cluster.Node, exclusive bool) int {
	if exclusive {
		return n.Tenants
	}
	return n.Exclusives
}

type exclusiveFilter struct {
	cluster   *cluster.Cluster
	open      *cluster.SetView
	exclusive bool
}

func (*exclusiveFilter) Rule() string                  { return ExclusiveNode }
func (f *exclusiveFilter) Admits(n *cluster.Node) bool { return f.open.Admits(n) }
func (*exclusiveFilter) Possible(*cluster.Node) bool   { return true }

func (f *exclusiveFilter) Narrow(nodes *nodeset.Meet) {
	if f.exclusive || f.cluster.AnyExclusive() {
		f.open.Narrow(nodes)
	}
}

func (f *exclusiveFilter) Trials() []Trial {
	if !f.exclusive && !f.cluster.AnyExclusive() {
		return nil
	}
	return []Trial{&deficit{
		short: func(n *cluster.Node) (int64, bool) { return int64(inTheWay(n, f.exclusive)), true },
		held: func(p *cluster.Pod) int64 {
			return oneIf(p.Class.Spec.Exclusive || f.exclusive && !p.Class.BelongsToNode)
		},
	}}
}

func (f *exclusiveFilter) Explain(refused []*cluster.Node) []Complaint {
	if f.exclusive {
		return complain(refused, has, "other pods, and this one needs a node to itself")
	}
	return complain(refused, is, "taken by an exclusive pod")
}
