package record

import (
	"github.com/berth-scheduler/berth/internal/core/model"
	pb "github.com/berth-scheduler/berth/service/internal/record/recordpb"
)

func encodeRequirement(r model.Requirement) *pb.Requirement {
	return &pb.Requirement{Key: r.Key, Operator: uint32(r.Operator), Values: r.Values}
}

func decodeRequirement(r *pb.Requirement) model.Requirement {
	return model.Requirement{Key: r.Key, Operator: model.Operator(r.Operator), Values: r.Values}
}

func encodeSelector(s *model.Selector) *pb.Selector {
	if s == nil {
		return nil
	}
	return &pb.Selector{Labels: each(s.Labels, encodeLabel), Requirements: each(s.Requirements, encodeRequirement)}
}

func decodeSelector(s *pb.Selector) *model.Selector {
	if s == nil {
		return nil
	}
	return &model.Selector{Labels: each(s.Labels, decodeLabel), Requirements: each(s.Requirements, decodeRequirement)}
}

func encodeNodeTerm(t model.NodeTerm) *pb.NodeTerm {
	return &pb.NodeTerm{Labels: each(t.Labels, encodeRequirement), Names: each(t.Names, encodeRequirement)}
}

func decodeNodeTerm(t *pb.NodeTerm) model.NodeTerm {
	return model.NodeTerm{Labels: each(t.Labels, decodeRequirement), Names: each(t.Names, decodeRequirement)}
}

func encodePreferredNodeTerm(t model.PreferredNodeTerm) *pb.NodeTerm {
	term := encodeNodeTerm(t.Term)
	term.Weight = t.Weight
	return term
}

func decodePreferredNodeTerm(t *pb.NodeTerm) model.PreferredNodeTerm {
	return model.PreferredNodeTerm{Weight: t.Weight, Term: decodeNodeTerm(t)}
}

func encodePodTerm(t model.PodTerm) *pb.PodTerm {
	return &pb.PodTerm{
		TopologyKey: t.TopologyKey, Selector: encodeSelector(t.Selector),
		Namespaces: t.Namespaces, NamespaceSelector: encodeSelector(t.NamespaceSelector),
		MatchLabelKeys: t.MatchLabelKeys, MismatchLabelKeys: t.MismatchLabelKeys,
	}
}

func decodePodTerm(t *pb.PodTerm) model.PodTerm {
	return model.PodTerm{
		TopologyKey: t.TopologyKey, Selector: decodeSelector(t.Selector),
		Namespaces: t.Namespaces, NamespaceSelector: decodeSelector(t.NamespaceSelector),
		MatchLabelKeys: t.MatchLabelKeys, MismatchLabelKeys: t.MismatchLabelKeys,
	}
}

func encodePreferredPodTerm(t model.PreferredPodTerm) *pb.PodTerm {
	term := encodePodTerm(t.Term)
	term.Weight = t.Weight
	return term
}

func decodePreferredPodTerm(t *pb.PodTerm) model.PreferredPodTerm {
	return model.PreferredPodTerm{Weight: t.Weight, Term: decodePodTerm(t)}
}

func encodeSpread(c model.SpreadConstraint) *pb.SpreadConstraint {
	return &pb.SpreadConstraint{
		TopologyKey: c.TopologyKey, Selector: encodeSelector(c.Selector), MaxSkew: c.MaxSkew, MinDomains: c.MinDomains,
		Preferred: c.Preferred, IgnoreNodeAffinity: c.IgnoreNodeAffinity, HonorNodeTaints: c.HonorNodeTaints,
		MatchLabelKeys: c.MatchLabelKeys,
	}
}

func decodeSpread(c *pb.SpreadConstraint) model.SpreadConstraint {
	return model.SpreadConstraint{
		TopologyKey: c.TopologyKey, Selector: decodeSelector(c.Selector), MaxSkew: c.MaxSkew, MinDomains: c.MinDomains,
		Preferred: c.Preferred, IgnoreNodeAffinity: c.IgnoreNodeAffinity, HonorNodeTaints: c.HonorNodeTaints,
		MatchLabelKeys: c.MatchLabelKeys,
	}
}

func encodePodLimit(l model.PodLimit) *pb.PodLimit {
	return &pb.PodLimit{TopologyKey: l.TopologyKey, Selector: encodeSelector(l.Selector), MaxPods: l.MaxPods}
}

func decodePodLimit(l *pb.PodLimit) model.PodLimit {
	return model.PodLimit{TopologyKey: l.TopologyKey, Selector: decodeSelector(l.Selector), MaxPods: l.MaxPods}
}
