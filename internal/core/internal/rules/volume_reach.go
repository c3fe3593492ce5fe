package rules

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/core/internal/cluster"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// addVolumeReach keeps a pod on the nodes that can reach its volumes.
func addVolumeReach(p *Plan) {
	c := p.cluster
	for i := range p.spec.Volumes {
		v := &p.spec.Volumes[i]
		if v.Node != "" {
			p.filter(&reachFilter{&nodeNameFilter{c, v.Node}, VolumeBinding, v.ID, ", which is on node " + v.Node})
		}
		if terms := v.NodeAffinity; len(terms) > 0 {
			matching := c.Where(c.Key("matching").NodeTerms(terms), cluster.OnFacts, func(n *cluster.Node) bool {
				return slices.ContainsFunc(terms, func(t model.NodeTerm) bool { return t.Matches(n.Name, n.Labels) })
			})
			p.filter(&reachFilter{factFilter{matching}, VolumeBinding, v.ID, ""})
		}
		if zone := v.Zone; zone != "" {
			inZone := c.Where(c.Key("in zone").Text(zone), cluster.OnFacts, func(n *cluster.Node) bool { return n.Zone.Name == zone })
			p.filter(&reachFilter{factFilter{inZone}, VolumeZone, v.ID, ", which is in zone " + zone})
		}
	}
}

type reachFilter struct {
	nodeTest
	rule, volume, where string
}

func (f *reachFilter) Rule() string { return f.rule }

func (f *reachFilter) Explain(refused []*cluster.Node) []Complaint {
	return complain(refused, cannot, "reach volume %s%s", f.volume, f.where)
}
