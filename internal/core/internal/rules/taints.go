package rules

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/core/internal/cluster"
	"github.com/berth-scheduler/berth/internal/core/model"
)

func addTaints(p *Plan) {
	c, tolerations := p.cluster, p.spec.Tolerations
	tolerated := c.Where(c.Key("tolerated").Tolerations(tolerations), cluster.OnFacts, func(n *cluster.Node) bool {
		_, blocked := tolerations.Blocker(n.Taints)
		return !blocked
	})
	p.filter(&taintFilter{factFilter{tolerated}, tolerations})

	disliked := c.Measure(c.Key("disliked taints").Tolerations(tolerations), cluster.OnFacts, func(n *cluster.Node) (count int64) {
		for _, taint := range n.Taints {
			if taint.Effect == model.PreferNoSchedule && !tolerations.Tolerate(taint) {
				count++
			}
		}
		return count
	})
	p.score(taintScorer{factScorer{disliked}})
}

type taintFilter struct {
	factFilter
	tolerations model.Tolerations
}

func (*taintFilter) Rule() string { return TaintToleration }

// Possible takes pressure to be a passing trouble, which the going of pods relieves.
func (f *taintFilter) Possible(n *cluster.Node) bool {
	if len(n.Record.Health.Pressures) == 0 {
		return f.Admits(n)
	}
	_, blocked := f.tolerations.Blocker(slices.DeleteFunc(slices.Clone(n.Taints), func(taint model.Taint) bool {
		return slices.ContainsFunc(n.Record.Health.Pressures, func(kind model.PressureKind) bool { return kind.Taint() == taint })
	}))
	return !blocked
}

func (f *taintFilter) Explain(refused []*cluster.Node) []Complaint {
	return complain(refused, has, "a taint that the pod does not tolerate (%s)", examples(refused, func(n *cluster.Node) model.Taint {
		taint, _ := f.tolerations.Blocker(n.Taints)
		return taint
	}))
}

// taintScorer favours the nodes with the fewest PreferNoSchedule taints that the pod does not tolerate.
type taintScorer struct{ factScorer }

func (taintScorer) Rule() string { return TaintToleration }

func (taintScorer) Normalize(raw []float64) {
	scaleToGreatest(raw)
	for i := range raw {
		raw[i] = maxScore - raw[i]
	}
}
