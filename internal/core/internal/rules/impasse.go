package rules

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/core/internal/cluster"
	"github.com/berth-scheduler/berth/internal/core/internal/nodeset"
)

// Impasse returns the blockage of a pod that no node would take even if it were empty, or that lacks a
// partner. Such pods may wait for ever, so they must cost nothing meanwhile. It overwrites nodes.
func (p *Plan) Impasse(nodes *nodeset.Meet) (b Blockage, found bool) {
	for _, filter := range p.Filters {
		if f, ok := filter.(*affinityFilter); ok && f.lacksPartners() {
			return Blockage{Impasse: true, Nodes: NoNode, Peers: []Interest{f.Interest()}}, true
		}
	}
	local := LocalOf(p.Filters)
	if p.narrowToSuitable(nodes) {
		for slot := range nodes.Dense().All() {
			if AllPossible(local, p.cluster.At(slot)) {
				return b, false
			}
		}
	}
	return Blockage{Impasse: true, Nodes: AlteredNodes, Local: local}, true
}

// narrowToSuitable rules out by the indexes most nodes that are not Possible. It returns false for all of them.
func (p *Plan) narrowToSuitable(nodes *nodeset.Meet) bool {
	c, others, devices := p.cluster, p.Room.Others, p.spec.Devices
	if cpu, memory := c.Largest(); p.Room.CPU > cpu || p.Room.Memory > memory {
		return false
	}
	c.All(nodes)
	for _, filter := range p.Filters {
		if _, ok := filter.(interface{ readsOnlyFacts() }); ok {
			filter.Narrow(nodes)
		}
	}
	if len(others)+len(devices) > 0 {
		c.Where(c.Key("equipped").Resources(others).Devices(devices), cluster.OnFacts, func(n *cluster.Node) bool {
			return hasCapacityFor(n, others) && (len(devices) == 0 || DeviceCopies(devices, n, nil) > 0)
		}).Narrow(nodes)
	}
	return !nodes.Empty()
}

// AllPossible reports whether a node could pass every one of some filters if pods came or went.
func AllPossible(filters []Filter, n *cluster.Node) bool {
	return !slices.ContainsFunc(filters, func(f Filter) bool { return !f.Possible(n) })
}

// LocalOf returns those of some filters that are not PeerFilters.
func LocalOf(filters []Filter) []Filter {
	return slices.DeleteFunc(slices.Clone(filters), func(f Filter) bool {
		_, isPeer := f.(PeerFilter)
		return isPeer
	})
}
