package rules

import (
	"github.com/berth-scheduler/berth/internal/core/internal/cluster"
	"github.com/berth-scheduler/berth/internal/core/internal/nodeset"
	"github.com/berth-scheduler/berth/internal/core/model"
)

func addPodLimits(p *Plan) {
	for i := range p.spec.Limits {
		limit := &p.spec.Limits[i]
		grouping, keys := cluster.ByNode(), []string(nil)
		if limit.TopologyKey != "" {
			grouping, keys = cluster.ByLabel(limit.TopologyKey), []string{limit.TopologyKey}
		}
		matcher := cluster.Matcher{Selector: limit.Selector, Namespaces: []string{p.class.Namespace}}
		p.filter(&limitFilter{
			PodLimit: limit, peers: peersOf(p.cluster, []cluster.Matcher{matcher}, grouping, nil, 0), labelled: labelledWith(p.cluster, keys),
			others: int64(limit.MaxPods) - oneIf(limit.Selector.Matches(p.spec.Labels)),
		})
	}
}

// limitFilter keeps a pod out of the domains that have as many of some pods as it allows.
type limitFilter struct {
	*model.PodLimit
	peers
	labelled *cluster.SetView
	others   int64 // how many may be there already
	surveyed census
}

func (*limitFilter) Rule() string                    { return PodLimits }
func (f *limitFilter) Survey()                       { f.surveyed = f.census() }
func (f *limitFilter) Possible(n *cluster.Node) bool { return f.labelled.Admits(n) }
func (f *limitFilter) Trials() []Trial               { return []Trial{f.atMost(f.others, f.labelled)} }
func (f *limitFilter) Interest() Interest            { return Interest{Departures: []*model.Selector{f.Selector}} }

func (f *limitFilter) Admits(n *cluster.Node) bool {
	return f.labelled.Admits(n) && f.surveyed.at(n) <= f.others
}

func (f *limitFilter) Narrow(nodes *nodeset.Meet) {
	f.labelled.Narrow(nodes)
	f.tally.Counts().DropAbove(nodes, f.others)
}

func (f *limitFilter) Explain(refused []*cluster.Node) []Complaint {
	noun := "node"
	if f.TopologyKey != "" {
		noun = domainNoun(f.TopologyKey)
	}
	return complainByCause(refused, func(n *cluster.Node) int { return int(oneIf(f.labelled.Admits(n))) },
		func(labelled int, nodes []*cluster.Node) []Complaint {
			if labelled == 0 {
				return complain(nodes, has, "no label %s for the pod's limit", f.TopologyKey)
			}
			return complain(nodes, would, "exceed the pod's limit of %d per %s", f.MaxPods, noun)
		})
}
