package rules

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/core/internal/cluster"
	"github.com/berth-scheduler/berth/internal/core/model"
)

func addNodeAffinity(p *Plan) {
	c, spec := p.cluster, p.spec
	if selectsNodes(spec) {
		selected := c.Where(c.Key("selected").NodeSelection(spec), cluster.OnFacts, func(n *cluster.Node) bool {
			return spec.SelectsNode(n.Name, n.Labels)
		})
		p.filter(&nodeAffinityFilter{factFilter{selected}, spec})
	}
	if preferred := spec.NodeAffinity.Preferred; len(preferred) > 0 {
		liking := c.Measure(c.Key("liking").NodePreferences(preferred), cluster.OnFacts, func(n *cluster.Node) (weight int64) {
			for i := range preferred {
				if preferred[i].Term.Matches(n.Name, n.Labels) {
					weight += int64(preferred[i].Weight)
				}
			}
			return weight
		})
		p.score(nodeAffinityScorer{factScorer{liking}})
	}
}

func selectsNodes(spec *model.PodSpec) bool {
	return len(spec.NodeSelector) > 0 || spec.OS != "" || spec.Arch != "" || len(spec.NodeAffinity.Required) > 0
}

type nodeAffinityFilter struct {
	factFilter
	spec *model.PodSpec
}

func (*nodeAffinityFilter) Rule() string { return NodeAffinity }

func (f *nodeAffinityFilter) Explain(refused []*cluster.Node) []Complaint {
	wanted := slices.Clone(f.spec.NodeSelector)
	for _, platform := range []model.Label{{Key: model.LabelOS, Value: f.spec.OS}, {Key: model.LabelArch, Value: f.spec.Arch}} {
		if platform.Value != "" {
			wanted = append(wanted, platform)
		}
	}
	firstMissing := func(n *cluster.Node) int {
		return slices.IndexFunc(wanted, func(label model.Label) bool { return !slices.Contains(n.Labels, label) })
	}
	return complainByCause(refused, func(n *cluster.Node) int { return firstMissing(n) + 1 },
		func(cause int, nodes []*cluster.Node) []Complaint {
			if cause == 0 {
				return complain(nodes, does, "not match the pod's node affinity")
			}
			return complain(nodes, does, "not have the label %s=%s", wanted[cause-1].Key, wanted[cause-1].Value)
		})
}

// nodeAffinityScorer favours the nodes that meet the most weight of the pod's preferred terms.
type nodeAffinityScorer struct{ factScorer }

func (nodeAffinityScorer) Rule() string            { return NodeAffinity }
func (nodeAffinityScorer) Normalize(raw []float64) { scaleToGreatest(raw) }
