package rules

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/core/internal/cluster"
	"github.com/berth-scheduler/berth/internal/core/internal/nodeset"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// antiAffinityFilter keeps a pod from the domains of the pods that one of its required terms picks.
type antiAffinityFilter struct {
	peers
	key      string
	surveyed census
}

func (*antiAffinityFilter) Rule() string                  { return InterPodAffinity }
func (f *antiAffinityFilter) Survey()                     { f.surveyed = f.census() }
func (f *antiAffinityFilter) Admits(n *cluster.Node) bool { return f.surveyed.at(n) == 0 }
func (f *antiAffinityFilter) Narrow(nodes *nodeset.Meet)  { f.tally.Counts().DropAbove(nodes, 0) }
func (*antiAffinityFilter) Possible(*cluster.Node) bool   { return true }

func (f *antiAffinityFilter) Trials() []Trial { return []Trial{f.atMost(0, nil)} }

func (f *antiAffinityFilter) Interest() Interest {
	return Interest{Departures: []*model.Selector{f.matchers[0].Selector}}
}

func (f *antiAffinityFilter) Explain(refused []*cluster.Node) []Complaint {
	return complain(refused, verb{"shares", "share"}, "a %s with a pod that this one must keep away from", domainNoun(f.key))
}

// shunnedFilter keeps a pod from the domains of the pods whose required anti-affinity picks it.
type shunnedFilter struct {
	*othersTerms
	surveyed []census
}

func (*shunnedFilter) Rule() string { return InterPodAffinity }

func (f *shunnedFilter) Survey() {
	f.surveyed = f.censuses(func(term *cluster.Term) int64 { return oneIf(term.Kind == cluster.MustAvoid) })
}

func (f *shunnedFilter) Admits(n *cluster.Node) bool {
	return !slices.ContainsFunc(f.surveyed, func(c census) bool { return c.at(n) > 0 })
}

func (f *shunnedFilter) Narrow(nodes *nodeset.Meet) {
	for _, held := range f.held() {
		if held.Kind == cluster.MustAvoid {
			held.holders.Counts().DropAbove(nodes, 0)
		}
	}
}

func (*shunnedFilter) Possible(*cluster.Node) bool { return true }

func (f *shunnedFilter) Interest() (interest Interest) {
	for _, held := range f.held() {
		if held.Kind == cluster.MustAvoid {
			interest.Signals = append(interest.Signals, held.Term)
		}
	}
	return interest
}

func (f *shunnedFilter) Trials() (trials []Trial) {
	for _, held := range f.held() {
		if held.Kind != cluster.MustAvoid {
			continue
		}
		trials = append(trials, &deficit{
			short: func(n *cluster.Node) (int64, bool) { return held.holders.At(n), true },
			held: func(p *cluster.Pod) (times int64) {
				for _, term := range p.Class.Terms {
					times += oneIf(term == held.Term)
				}
				return times
			},
		})
	}
	return trials
}

func (*shunnedFilter) Explain(refused []*cluster.Node) []Complaint {
	return complain(refused, is, "too near a pod whose anti-affinity keeps this one away")
}
