package rules

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/core/internal/cluster"
	"github.com/berth-scheduler/berth/internal/core/internal/nodeset"
	"github.com/berth-scheduler/berth/internal/core/model"
)

func addPorts(p *Plan) {
	c, ports := p.cluster, fixedPorts(p.spec.Ports)
	if len(ports) == 0 {
		return
	}
	free := c.Where(c.Key("ports").Ports(ports), cluster.OnUsage, func(n *cluster.Node) bool { return firstTaken(ports, n) < 0 })
	p.filter(&portFilter{free, ports})
}

// fixedPorts returns those of a spec's ports that are not dynamic.
func fixedPorts(ports []model.HostPort) []model.HostPort {
	return slices.DeleteFunc(slices.Clone(ports), func(port model.HostPort) bool { return port.Port == 0 })
}

// firstTaken returns the index of the first of the ports that cannot be bound on the node, or -1.
func firstTaken(ports []model.HostPort, n *cluster.Node) int {
	return slices.IndexFunc(ports, func(port model.HostPort) bool { return slices.ContainsFunc(n.Ports, port.Conflicts) })
}

type portFilter struct {
	free  *cluster.SetView
	ports []model.HostPort
}

func (*portFilter) Rule() string                  { return NodePorts }
func (f *portFilter) Admits(n *cluster.Node) bool { return f.free.Admits(n) }
func (f *portFilter) Narrow(nodes *nodeset.Meet)  { f.free.Narrow(nodes) }
func (*portFilter) Possible(*cluster.Node) bool   { return true }

func (f *portFilter) Trials() []Trial {
	clashes := func(held []model.HostPort) (count int64) {
		for _, port := range held {
			count += oneIf(slices.ContainsFunc(f.ports, port.Conflicts))
		}
		return count
	}
	return []Trial{&deficit{
		short: func(n *cluster.Node) (int64, bool) { return clashes(n.Ports), true },
		held:  func(p *cluster.Pod) int64 { return clashes(p.Ports) },
	}}
}

func (f *portFilter) Explain(refused []*cluster.Node) []Complaint {
	return complain(refused, has, "port %s in use", examples(refused, func(n *cluster.Node) model.HostPort {
		return f.ports[firstTaken(f.ports, n)]
	}))
}
