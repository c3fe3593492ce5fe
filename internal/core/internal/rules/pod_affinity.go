package rules

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/core/internal/cluster"
	"github.com/berth-scheduler/berth/internal/core/internal/nodeset"
	"github.com/berth-scheduler/berth/internal/core/model"
)

func addPodAffinity(p *Plan) {
	c := p.cluster
	others := &othersTerms{cluster: c, class: p.class, version: -1}
	scorer := &podAffinityScorer{others: others}
	var joined []*cluster.Term
	var avoided []Filter
	for _, term := range p.class.Terms {
		switch term.Kind {
		case cluster.MustJoin:
			joined = append(joined, term)
		case cluster.MustAvoid:
			avoided = append(avoided, &antiAffinityFilter{peers: termPeers(c, term), key: term.TopologyKey})
		case cluster.Prefers:
			scorer.wishes = append(scorer.wishes, wish{termPeers(c, term), term})
		}
	}
	if len(joined) > 0 {
		p.filter(newAffinityFilter(c, p.class, joined))
	}
	p.Filters = append(p.Filters, avoided...)
	p.filter(&shunnedFilter{othersTerms: others})
	p.score(scorer)
}

func termPeers(c *cluster.Cluster, term *cluster.Term) peers {
	return peersOf(c, []cluster.Matcher{term.Matcher}, cluster.ByLabel(term.TopologyKey), nil, 0)
}

// affinityFilter keeps a pod near a partner, which is a pod that all of its required terms pick.
type affinityFilter struct {
	partners []peers // by the key of each term
	keys     []string
	labelled *cluster.SetView
	// ownPartner lets the first of a set of pods that all need each other go anywhere.
	ownPartner bool

	surveyed []census
	anywhere bool
}

func newAffinityFilter(c *cluster.Cluster, class *cluster.Class, terms []*cluster.Term) *affinityFilter {
	f := &affinityFilter{}
	var matchers []cluster.Matcher
	for _, term := range terms {
		matchers, f.keys = append(matchers, term.Matcher), append(f.keys, term.TopologyKey)
	}
	for _, key := range f.keys {
		f.partners = append(f.partners, peersOf(c, matchers, cluster.ByLabel(key), nil, cluster.Reserved))
	}
	f.labelled, f.ownPartner = labelledWith(c, f.keys), c.MatchesAll(matchers, class)
	return f
}

func (*affinityFilter) Rule() string { return InterPodAffinity }

func (f *affinityFilter) Survey() {
	f.surveyed, f.anywhere = nil, f.ownPartner
	for i := range f.partners {
		f.surveyed = append(f.surveyed, f.partners[i].census())
		for _, count := range f.surveyed[i].counts {
			f.anywhere = f.anywhere && count == 0
		}
	}
}

func (f *affinityFilter) Admits(n *cluster.Node) bool {
	return f.labelled.Admits(n) && (f.anywhere || !slices.ContainsFunc(f.surveyed, func(c census) bool { return c.at(n) == 0 }))
}

func (f *affinityFilter) Narrow(nodes *nodeset.Meet) {
	if f.ownPartner && !slices.ContainsFunc(f.partners, func(p peers) bool { return !p.tally.Counts().AllZero() }) {
		f.labelled.Narrow(nodes)
		return
	}
	for i := range f.partners {
		f.partners[i].tally.Counts().DropZero(nodes)
	}
}

func (f *affinityFilter) Possible(n *cluster.Node) bool { return f.labelled.Admits(n) }

// lacksPartners reports whether it refuses every node, whatever the nodes' labels.
func (f *affinityFilter) lacksPartners() bool {
	return !f.ownPartner && !f.partners[0].cluster.AnyPlaced(f.partners[0].matchers)
}

// Interest includes departures, since after the last partner's the pod may be its own.
func (f *affinityFilter) Interest() Interest {
	selectors := []*model.Selector{f.partners[0].matchers[0].Selector}
	return Interest{Arrivals: selectors, Departures: selectors}
}

func (f *affinityFilter) Explain(refused []*cluster.Node) []Complaint {
	return complainByCause(refused, func(n *cluster.Node) int { return missingKey(n, f.keys) + 1 },
		func(cause int, nodes []*cluster.Node) []Complaint {
			if cause > 0 {
				return complain(nodes, has, "no label %s for the pod's affinity", f.keys[cause-1])
			}
			return complain(nodes, does, "not share a %s with a pod that this one must be near", domainNoun(f.keys[0]))
		})
}

func (f *affinityFilter) Trials() []Trial {
	t := &affinityTrial{affinityFilter: f}
	for i := range f.partners {
		t.most = max(t.most, f.partners[i].tally.Total())
	}
	return []Trial{t}
}

// affinityTrial fails once a node loses the partners that it needs. A partner on an eligible node
// counts under every key, so it is enough to follow the least and the greatest of the counts.
type affinityTrial struct {
	*affinityFilter
	most        int64 // of the partners in the whole cluster
	least, gone int64 // of those near the node, and how many of them were taken away
	eligible    bool
}

func (t *affinityTrial) Begin(n *cluster.Node) {
	t.eligible, t.least, t.gone = t.labelled.Admits(n), t.most, 0
	for i := range t.partners {
		t.least = min(t.least, t.partners[i].tally.At(n))
	}
}

func (t *affinityTrial) Shift(p *cluster.Pod, sign int) {
	t.gone -= int64(sign) * t.partners[0].weigh(p)
}

func (t *affinityTrial) Passes() bool {
	return t.eligible && (t.least > t.gone || t.ownPartner && t.most == t.gone)
}
