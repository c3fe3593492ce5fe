package rules

import (
	"maps"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/internal/cluster"
	"github.com/berth-scheduler/berth/internal/core/internal/nodeset"
	"github.com/berth-scheduler/berth/internal/core/model"
)

func addSpread(p *Plan) {
	var hard, soft []*model.SpreadConstraint
	for i := range p.spec.Spread {
		if c := &p.spec.Spread[i]; c.Preferred {
			soft = append(soft, c)
		} else {
			hard = append(hard, c)
		}
	}
	for _, c := range hard {
		f := &spreadFilter{SpreadConstraint: c, labelled: labelledWith(p.cluster, []string{c.TopologyKey})}
		f.peers = p.spreadPeers(c, cluster.ByLabel(c.TopologyKey), topologyKeys(hard))
		if p.class.Narrowed(c.Selector, c.MatchLabelKeys, model.In).Matches(p.spec.Labels) {
			f.self = 1
		}
		p.filter(f)
	}
	if len(soft) > 0 {
		p.score(p.spreadScorer(soft, topologyKeys(soft)))
	} else if len(hard) == 0 && !p.profile.pack && picksSome(p.spec.DefaultSpread) {
		p.score(p.spreadScorer(defaultSpread(p.spec.DefaultSpread), nil))
	}
}

func topologyKeys(constraints []*model.SpreadConstraint) (keys []string) {
	for _, c := range constraints {
		keys = append(keys, c.TopologyKey)
	}
	return keys
}

// picksSome reports whether a selector counts any pods for spreading. An empty one does not.
func picksSome(s *model.Selector) bool { return s != nil && len(s.Labels)+len(s.Requirements) > 0 }

// spreadPeers returns the pods that a constraint counts: those that it picks, on the nodes that have
// all of the keys and that its policies do not leave out.
func (p *Plan) spreadPeers(c *model.SpreadConstraint, grouping cluster.Grouping, keys []string) peers {
	spec, honorAffinity, honorTaints := p.spec, !c.IgnoreNodeAffinity, c.HonorNodeTaints
	key := p.cluster.Key("spread scope").Texts(keys).Flag(honorAffinity).Flag(honorTaints)
	if honorAffinity {
		key.NodeSelection(spec)
	}
	if honorTaints {
		key.Tolerations(spec.Tolerations)
	}
	scope := p.cluster.Where(key, cluster.OnFacts, func(n *cluster.Node) bool {
		if honorTaints {
			if _, blocked := spec.Tolerations.Blocker(n.Taints); blocked {
				return false
			}
		}
		return missingKey(n, keys) < 0 && (!honorAffinity || spec.SelectsNode(n.Name, n.Labels))
	})

	matcher := cluster.Matcher{Namespaces: []string{p.class.Namespace}}
	if selector := p.class.Narrowed(c.Selector, c.MatchLabelKeys, model.In); picksSome(selector) {
		matcher.Selector = selector
	}
	return peersOf(p.cluster, []cluster.Matcher{matcher}, grouping, scope, cluster.Leaving)
}

// spreadFilter keeps a pod out of the domains that would then be too far ahead of the emptiest.
type spreadFilter struct {
	*model.SpreadConstraint
	peers
	labelled *cluster.SetView
	self     int64 // 1 if the pod counts itself

	surveyed census
	fewest   int64
	// Scratch space.
	inScope nodeset.Meet
	dense   nodeset.Set
}

func (*spreadFilter) Rule() string { return PodTopologySpread }

// limit returns the most pods that a domain may have already, given the fewest that any has.
func (f *spreadFilter) limit(fewest int64) int64 { return fewest + int64(f.MaxSkew) - f.self }

func (f *spreadFilter) Survey() {
	f.surveyed, f.fewest = f.census(), 0
	if len(f.surveyed.counts) >= max(int(f.MinDomains), 1) {
		f.fewest = slices.Min(slices.Collect(maps.Values(f.surveyed.counts)))
	}
}

func (f *spreadFilter) Admits(n *cluster.Node) bool {
	return f.labelled.Admits(n) && f.surveyed.at(n) <= f.limit(f.fewest)
}

func (f *spreadFilter) Narrow(nodes *nodeset.Meet) {
	f.labelled.Narrow(nodes)
	f.tally.Counts().DropAbove(nodes, f.limit(f.talliedFewest()))
}

func (f *spreadFilter) talliedFewest() int64 {
	scope := &f.inScope
	f.cluster.All(scope)
	f.scope.Narrow(scope)
	if wanted := int(f.MinDomains); wanted > 1 && f.tally.Topology().CountDomains(scope, wanted, &f.dense) < wanted {
		return 0
	}
	return f.tally.Counts().Min(scope)
}

// Trials can hold the limit fixed: a domain that is over it is not the emptiest.
func (f *spreadFilter) Trials() []Trial {
	return []Trial{f.atMost(f.limit(f.talliedFewest()), f.labelled)}
}

func (f *spreadFilter) Possible(n *cluster.Node) bool { return f.labelled.Admits(n) }

// Interest includes arrivals, since one in the emptiest domain raises the limit for all.
func (f *spreadFilter) Interest() Interest {
	selectors := []*model.Selector{f.matchers[0].Selector}
	return Interest{Arrivals: selectors, Departures: selectors}
}

func (f *spreadFilter) Explain(refused []*cluster.Node) []Complaint {
	return complainByCause(refused, func(n *cluster.Node) int { return missingKey(n, []string{f.TopologyKey}) + 1 },
		func(cause int, nodes []*cluster.Node) []Complaint {
			if cause > 0 {
				return complain(nodes, has, "no label %s to spread over", f.TopologyKey)
			}
			return complain(nodes, would, "leave the %s spread too uneven (max skew %d)", domainNoun(f.TopologyKey), f.MaxSkew)
		})
}
