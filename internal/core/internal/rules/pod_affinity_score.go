package rules

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/core/internal/cluster"
	"github.com/berth-scheduler/berth/internal/core/internal/nodeset"
)

// podAffinityScorer adds up, for each node, the wishes that the pod has about the pods in its domains,
// and those that they have about it.
type podAffinityScorer struct {
	wishes  []wish
	others  *othersTerms
	weights []int64 // scratch space, by wish
}

type wish struct {
	peers
	*cluster.Term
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
		add(w.census(), w.Weight)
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
	s.weights = s.weights[:0]
	for i := range s.wishes {
		s.weights = append(s.weights, s.wishes[i].Weight)
	}
	for _, held := range s.others.held() {
		// Splitting twice by the same counts would have to prove every other combination empty.
		own := slices.IndexFunc(s.wishes, func(w wish) bool { return w.Term == held.Term })
		if weight := pull(held.Term); own >= 0 && held.holders.Mirrors(s.wishes[own].tally) {
			s.weights[own] += weight
		} else if weight != 0 {
			add(held.holders, weight)
		}
	}
	for i, weight := range s.weights {
		add(s.wishes[i].tally, weight)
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
