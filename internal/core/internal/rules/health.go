package rules

import "github.com/berth-scheduler/berth/internal/core/internal/cluster"

// What keeps new pods off a node, whatever they tolerate.
const (
	healthy = iota
	silent
	setAside
	draining
)

func addHealth(p *Plan) {
	c, belongs := p.cluster, p.class.BelongsToNode
	well := c.Where(c.Key("healthy").Flag(belongs), cluster.OnFacts, func(n *cluster.Node) bool {
		found := ailment(n)
		return found == healthy || found == draining && belongs
	})
	p.filter(healthFilter{factFilter{well}})
}

func ailment(n *cluster.Node) int {
	switch {
	case n.Silent:
		return silent
	case n.Record.Health.SetAsideUntil != 0:
		return setAside
	case n.Record.Overrides.Drain != nil:
		return draining
	}
	return healthy
}

type healthFilter struct{ factFilter }

func (healthFilter) Rule() string { return NodeHealth }

// Possible takes silence and faults to be passing troubles.
func (f healthFilter) Possible(n *cluster.Node) bool { return f.Admits(n) || ailment(n) != draining }

func (healthFilter) Explain(refused []*cluster.Node) []Complaint {
	return complainByCause(refused, ailment, func(cause int, nodes []*cluster.Node) []Complaint {
		switch cause {
		case silent:
			return complain(nodes, has, "stopped sending heartbeats")
		case setAside:
			return complain(nodes, is, "set aside for rejecting pods")
		}
		return complain(nodes, is, "being drained")
	})
}
