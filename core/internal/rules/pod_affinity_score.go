package rules

import (
	"slices"

	"github.com/berth-scheduler/berth/core/internal/cluster"
	"github.com/berth-scheduler/berth/core/internal/nodeset"
)

// podAffinityScorer adds up, for each node, the wishes that the pod has about the pods in its domains,
// and those that they have about it.
type podAffinityScorer struct {
	wishes []wish
	others *othersTerms
}

type wish struct {
	peers
	weight int64
}

// pull is how much another pod's term draws the pod that it picks.
func pull(term *cluster.Term) int64 {
	if term.Kind == cluster.MustJoin {
		return 1
	}
	return term.Weight
}

func (*podAffinityScorer) Rule() string { return InterPodAffinity }

func (s *podAffinityScorer) Raw(feasible []*cluster.Node) []float64 {
	raw := make([]float64, len(feasible))
	add := func(counts census, weight int64) {
		for i, n := range feasible {
			raw[i] += float64(weight * counts.at(n))
		}
	}
	for _, w := range s.wishes {
		add(w.census(), w.weight)
	}
	for _, pulls := range s.others.censuses(pull) {
		add(pulls, 1)
	}
	return raw
}

func (s *podAffinityScorer) Split(cells *nodeset.Cells) {
	add := func(tally *cluster.Tally, weight int64) {
		cells.Split(tally.Counts(), func(count int64) float64 { return float64(weight * count) })
	}
	for i := range s.wishes {
		add(s.wishes[i].tally, s.wishes[i].weight)
	}
	for _, held := range s.others.held() {
		if weight := pull(held.Term); weight != 0 {
			add(held.holders, weight)
		}
	}
}

func (*podAffinityScorer) Normalize(raw []float64) {
	least, most := slices.Min(raw), slices.Max(raw)
	if least == most {
		clear(raw)
		return
	}
	for i := range raw {
		raw[i] = float64(int64(maxScore * ((raw[i] - least) / (most - least))))
	}
}
