package wire

import (
	"cmp"
	"math"
	"slices"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core/model"
)

func readNodeAffinity(r *reader, a *pb.NodeAffinity) model.NodeAffinity {
	return model.NodeAffinity{
		Required:  list(r, "required", a.GetRequired(), MaxTerms, readNodeTerm),
		Preferred: list(r, "preferred", a.GetPreferred(), MaxTerms, readPreferredNodeTerm),
	}
}

func readNodeTerm(r *reader, t *pb.NodeSelectorTerm) model.NodeTerm {
	return model.NodeTerm{
		Labels: list(r, "match_expressions", t.GetMatchExpressions(), MaxRequirements, readNodeLabelRequirement),
		Names:  list(r, "match_fields", t.GetMatchFields(), MaxRequirements, readNodeFieldRequirement),
	}
}

func readPreferredNodeTerm(r *reader, t *pb.PreferredNodeTerm) model.PreferredNodeTerm {
	return model.PreferredNodeTerm{
		Weight: between(r, "weight", t.GetWeight(), 1, MaxWeight),
		Term:   nested(r, "term", t.GetTerm(), readNodeTerm),
	}
}

func readPodAffinity(r *reader, a *pb.PodAffinity) model.PodAffinity {
	return model.PodAffinity{
		Required:  list(r, "required", a.GetRequired(), MaxTerms, readPodTerm),
		Preferred: list(r, "preferred", a.GetPreferred(), MaxTerms, readPreferredPodTerm),
	}
}

func readPodTerm(r *reader, t *pb.PodAffinityTerm) model.PodTerm {
	return model.PodTerm{
		TopologyKey:       r.topologyKey(t.GetTopologyKey()),
		Selector:          nested(r, "selector", t.GetSelector(), readSelector),
		Namespaces:        list(r, "namespaces", t.GetNamespaces(), MaxNamespaces, readKeyPart),
		NamespaceSelector: nested(r, "namespace_selector", t.GetNamespaceSelector(), readSelector),
		MatchLabelKeys:    list(r, "match_label_keys", t.GetMatchLabelKeys(), MaxLabelKeys, readName),
		MismatchLabelKeys: list(r, "mismatch_label_keys", t.GetMismatchLabelKeys(), MaxLabelKeys, readName),
	}
}

func readPreferredPodTerm(r *reader, t *pb.PreferredPodTerm) model.PreferredPodTerm {
	return model.PreferredPodTerm{
		Weight: between(r, "weight", t.GetWeight(), 1, MaxWeight),
		Term:   nested(r, "term", t.GetTerm(), readPodTerm),
	}
}

func (r *reader) topologyKey(key string) string {
	if key == "" {
		r.fail("topology_key", "is empty; give a node label, such as %s or %s", model.LabelHostname, model.LabelZone)
	}
	return r.name("topology_key", key)
}

func (r *reader) spread(constraints []*pb.SpreadConstraint) []model.SpreadConstraint {
	type identity struct {
		key       string
		preferred bool
	}
	spread := list(r, "spread", constraints, MaxSpread, readSpreadConstraint)
	distinct(r, "spread", "topology key and hardness", spread, func(c model.SpreadConstraint) identity {
		return identity{c.TopologyKey, c.Preferred}
	})
	return spread
}

func readSpreadConstraint(r *reader, c *pb.SpreadConstraint) model.SpreadConstraint {
	if c.GetPreferred() && c.GetMinDomains() != 0 {
		r.fail("min_domains", "has no effect on a preferred constraint; remove it, or make the constraint required")
	}
	return model.SpreadConstraint{
		TopologyKey:        r.topologyKey(c.GetTopologyKey()),
		Selector:           nested(r, "selector", c.GetSelector(), readSelector),
		MaxSkew:            cmp.Or(notNegative(r, "max_skew", c.GetMaxSkew()), 1),
		MinDomains:         notNegative(r, "min_domains", c.GetMinDomains()),
		Preferred:          c.GetPreferred(),
		IgnoreNodeAffinity: c.GetIgnoreNodeAffinity(),
		HonorNodeTaints:    c.GetHonorNodeTaints(),
		MatchLabelKeys:     list(r, "match_label_keys", c.GetMatchLabelKeys(), MaxLabelKeys, readName),
	}
}

func readPodLimit(r *reader, l *pb.PodLimit) model.PodLimit {
	return model.PodLimit{
		TopologyKey: r.optionalName("topology_key", l.GetTopologyKey()),
		Selector:    r.requiredSelector(l.GetSelector()),
		MaxPods:     between(r, "max_pods", l.GetMaxPods(), 1, math.MaxInt32),
	}
}

func nodeAffinityToProto(a model.NodeAffinity) *pb.NodeAffinity {
	if len(a.Required)+len(a.Preferred) == 0 {
		return nil
	}
	return &pb.NodeAffinity{
		Required: each(a.Required, nodeTermToProto),
		Preferred: each(a.Preferred, func(t model.PreferredNodeTerm) *pb.PreferredNodeTerm {
			return &pb.PreferredNodeTerm{Weight: t.Weight, Term: nodeTermToProto(t.Term)}
		}),
	}
}

func nodeTermToProto(t model.NodeTerm) *pb.NodeSelectorTerm {
	return &pb.NodeSelectorTerm{
		MatchExpressions: each(t.Labels, requirementToProto),
		MatchFields:      each(t.Names, requirementToProto),
	}
}

func podAffinityToProto(a model.PodAffinity) *pb.PodAffinity {
	if len(a.Required)+len(a.Preferred) == 0 {
		return nil
	}
	return &pb.PodAffinity{
		Required: each(a.Required, podTermToProto),
		Preferred: each(a.Preferred, func(t model.PreferredPodTerm) *pb.PreferredPodTerm {
			return &pb.PreferredPodTerm{Weight: t.Weight, Term: podTermToProto(t.Term)}
		}),
	}
}

func podTermToProto(t model.PodTerm) *pb.PodAffinityTerm {
	return &pb.PodAffinityTerm{
		TopologyKey:       t.TopologyKey,
		Selector:          selectorToProto(t.Selector),
		Namespaces:        slices.Clone(t.Namespaces),
		NamespaceSelector: selectorToProto(t.NamespaceSelector),
		MatchLabelKeys:    slices.Clone(t.MatchLabelKeys),
		MismatchLabelKeys: slices.Clone(t.MismatchLabelKeys),
	}
}

func spreadConstraintToProto(c model.SpreadConstraint) *pb.SpreadConstraint {
	return &pb.SpreadConstraint{
		TopologyKey:        c.TopologyKey,
		Selector:           selectorToProto(c.Selector),
		MaxSkew:            c.MaxSkew,
		MinDomains:         c.MinDomains,
		Preferred:          c.Preferred,
		IgnoreNodeAffinity: c.IgnoreNodeAffinity,
		HonorNodeTaints:    c.HonorNodeTaints,
		MatchLabelKeys:     slices.Clone(c.MatchLabelKeys),
	}
}

func podLimitToProto(l model.PodLimit) *pb.PodLimit {
	return &pb.PodLimit{TopologyKey: l.TopologyKey, Selector: selectorToProto(l.Selector), MaxPods: l.MaxPods}
}
