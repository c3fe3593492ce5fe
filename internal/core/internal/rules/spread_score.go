package rules

import (
	"math"

	"github.com/berth-scheduler/berth/internal/core/internal/cluster"
	"github.com/berth-scheduler/berth/internal/core/internal/nodeset"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// defaultSpread returns the constraints that kube-scheduler gives the pods of a workload that has none.
func defaultSpread(selector *model.Selector) []*model.SpreadConstraint {
	return []*model.SpreadConstraint{
		{TopologyKey: model.LabelHostname, MaxSkew: 3, Selector: selector},
		{TopologyKey: model.LabelZone, MaxSkew: 5, Selector: selector},
	}
}

// spreadScorer favours the nodes whose domains hold the fewest of the pod's like. A node's raw number
// is how crowded it is, or NaN if it lacks one of the required keys and so scores nothing.
type spreadScorer struct {
	required    *cluster.SetView
	unscored    *cluster.LevelView // 1 outside required
	constraints []softConstraint
	room        *Room
}

type softConstraint struct {
	peers
	maxSkew int32
	// unlabelled is 1 for a node without the key, which the constraint adds nothing to.
	unlabelled *cluster.LevelView
}

func (p *Plan) spreadScorer(constraints []*model.SpreadConstraint, requiredKeys []string) *spreadScorer {
	s := &spreadScorer{required: labelledWith(p.cluster, requiredKeys), unscored: lacking(p.cluster, requiredKeys), room: p.Room}
	for _, c := range constraints {
		grouping := cluster.ByLabelOrBlank(c.TopologyKey)
		if c.TopologyKey == model.LabelHostname {
			grouping = cluster.ByNode() // even if two nodes claim one hostname
		}
		s.constraints = append(s.constraints, softConstraint{
			p.spreadPeers(c, grouping, requiredKeys), c.MaxSkew, lacking(p.cluster, []string{c.TopologyKey}),
		})
	}
	return s
}

// lacking returns 1 for each node that has no label for one of the keys.
func lacking(c *cluster.Cluster, keys []string) *cluster.LevelView {
	return c.Measure(c.Key("lacking").Texts(keys), cluster.OnFacts, func(n *cluster.Node) int64 { return int64(min(missingKey(n, keys)+1, 1)) })
}

func (*spreadScorer) Rule() string { return PodTopologySpread }

// crowding is what a domain with count pods adds. A pod weighs more where there are more domains to
// choose from, and a generous skew dilutes the differences.
func (c *softConstraint) crowding(count int64, perPod float64) float64 {
	// The conversion forbids a fused multiply-add, whose rounding differs between processors.
	return float64(float64(count)*perPod) + float64(c.maxSkew-1)
}

func weightPerPod(domains int) float64 { return math.Log(float64(domains + 2)) }

func (s *spreadScorer) Raw(feasible []*cluster.Node) []float64 {
	raw := make([]float64, len(feasible))
	for _, c := range s.constraints {
		domains := map[string]bool{}
		for _, n := range feasible {
			if domain, _ := c.grouping.DomainOf(n); s.required.Admits(n) {
				domains[domain] = true
			}
		}
		counts, perPod := c.census(), weightPerPod(len(domains))
		for i, n := range feasible {
			if !s.required.Admits(n) {
				raw[i] = math.NaN()
			} else if c.unlabelled.Of(n) == 0 {
				raw[i] += c.crowding(counts.at(n), perPod)
			}
		}
	}
	return raw
}

func (s *spreadScorer) Split(cells *nodeset.Cells) {
	cells.Split(s.unscored.Values(), func(unscored int64) float64 {
		if unscored != 0 {
			return math.NaN()
		}
		return 0
	})
	for i := range s.constraints {
		c := &s.constraints[i]
		whole := cells.Whole.Mark()
		s.required.Narrow(cells.Whole)
		perPod := weightPerPod(s.room.countDomains(c.tally.Topology(), cells.Whole))
		cells.Whole.Rewind(whole)
		cells.SplitExcept(c.unlabelled.Values(), c.tally.Counts(), func(count int64) float64 { return c.crowding(count, perPod) })
	}
}

func (*spreadScorer) Normalize(raw []float64) {
	least, most := int64(math.MaxInt64), int64(0)
	for i := range raw {
		if raw[i] = math.Round(raw[i]); !math.IsNaN(raw[i]) {
			least, most = min(least, int64(raw[i])), max(most, int64(raw[i]))
		}
	}
	for i, crowding := range raw {
		switch {
		case math.IsNaN(crowding):
			raw[i] = 0
		case most == 0:
			raw[i] = maxScore
		default:
			raw[i] = float64(maxScore * (most + least - int64(crowding)) / most)
		}
	}
}
