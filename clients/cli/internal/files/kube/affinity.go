package kube

import (
	"slices"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

type affinity struct {
	NodeAffinity                 *nodeAffinity
	PodAffinity, PodAntiAffinity *podAffinity
}

// convert applies f to each element, and gives nil for none.
func convert[From, To any](elements []From, f func(*From) To) []To {
	var converted []To
	for i := range elements {
		converted = append(converted, f(&elements[i]))
	}
	return converted
}

type requirement struct {
	Key      string
	Operator operator
	Values   []string
}

func (r *requirement) proto() *pb.Requirement {
	return &pb.Requirement{Key: r.Key, Operator: pb.Operator(r.Operator), Values: r.Values}
}

type fieldRequirement struct {
	Key      nodeField
	Operator operator
	Values   []string
}

func (r *fieldRequirement) proto() *pb.Requirement {
	return &pb.Requirement{Key: string(r.Key), Operator: pb.Operator(r.Operator), Values: r.Values}
}

type labelSelector struct {
	MatchLabels      map[string]string
	MatchExpressions []requirement
}

func (s *labelSelector) proto() *pb.LabelSelector {
	if s == nil {
		return nil
	}
	return &pb.LabelSelector{MatchLabels: s.MatchLabels, MatchExpressions: convert(s.MatchExpressions, (*requirement).proto)}
}

func (s *labelSelector) isEmpty() bool { return len(s.MatchLabels)+len(s.MatchExpressions) == 0 }

// unmerged returns the label keys that are not yet part of the selector. The API server writes each
// into it when a pod is created, and from then on only that counts.
func (s *labelSelector) unmerged(keys []string, as pb.Operator) []string {
	if s == nil {
		return keys
	}
	return slices.DeleteFunc(slices.Clone(keys), func(key string) bool {
		return slices.ContainsFunc(s.MatchExpressions, func(r requirement) bool {
			return r.Key == key && pb.Operator(r.Operator) == as && len(r.Values) == 1
		})
	})
}

type nodeAffinity struct {
	Required  *struct{ NodeSelectorTerms []nodeTerm } `key:"requiredDuringSchedulingIgnoredDuringExecution"`
	Preferred []preferredNodeTerm                     `key:"preferredDuringSchedulingIgnoredDuringExecution"`
}

func (a *nodeAffinity) proto() *pb.NodeAffinity {
	if a == nil {
		return nil
	}
	affinity := &pb.NodeAffinity{Preferred: convert(a.Preferred, (*preferredNodeTerm).proto)}
	if a.Required != nil {
		affinity.Required = convert(a.Required.NodeSelectorTerms, (*nodeTerm).proto)
		if len(affinity.Required) == 0 {
			// No terms match no node in Kubernetes, and every node in berth; an empty term matches none in both.
			affinity.Required = []*pb.NodeSelectorTerm{{}}
		}
	}
	return affinity
}

type nodeTerm struct {
	MatchExpressions []requirement
	MatchFields      []fieldRequirement
}

func (t *nodeTerm) proto() *pb.NodeSelectorTerm {
	return &pb.NodeSelectorTerm{
		MatchExpressions: convert(t.MatchExpressions, (*requirement).proto),
		MatchFields:      convert(t.MatchFields, (*fieldRequirement).proto),
	}
}

type preferredNodeTerm struct {
	Weight     int32
	Preference nodeTerm
}

func (t *preferredNodeTerm) proto() *pb.PreferredNodeTerm {
	return &pb.PreferredNodeTerm{Weight: t.Weight, Term: t.Preference.proto()}
}

type podAffinity struct {
	Required  []podTerm          `key:"requiredDuringSchedulingIgnoredDuringExecution"`
	Preferred []preferredPodTerm `key:"preferredDuringSchedulingIgnoredDuringExecution"`
}

func (a *podAffinity) proto() *pb.PodAffinity {
	if a == nil {
		return nil
	}
	return &pb.PodAffinity{
		Required:  convert(a.Required, (*podTerm).proto),
		Preferred: convert(a.Preferred, (*preferredPodTerm).proto),
	}
}

type podTerm struct {
	TopologyKey                       string
	LabelSelector, NamespaceSelector  *labelSelector
	Namespaces                        []string
	MatchLabelKeys, MismatchLabelKeys []string
}

func (t *podTerm) proto() *pb.PodAffinityTerm {
	return &pb.PodAffinityTerm{
		TopologyKey:       t.TopologyKey,
		Selector:          t.LabelSelector.proto(),
		Namespaces:        t.Namespaces,
		NamespaceSelector: t.NamespaceSelector.proto(),
		MatchLabelKeys:    t.LabelSelector.unmerged(t.MatchLabelKeys, pb.Operator_OPERATOR_IN),
		MismatchLabelKeys: t.LabelSelector.unmerged(t.MismatchLabelKeys, pb.Operator_OPERATOR_NOT_IN),
	}
}

type preferredPodTerm struct {
	Weight          int32
	PodAffinityTerm podTerm
}

func (t *preferredPodTerm) proto() *pb.PreferredPodTerm {
	return &pb.PreferredPodTerm{Weight: t.Weight, Term: t.PodAffinityTerm.proto()}
}

type spreadConstraint struct {
	TopologyKey                          string
	LabelSelector                        *labelSelector
	MaxSkew, MinDomains                  int32
	WhenUnsatisfiable                    scheduleAnyway
	NodeAffinityPolicy, NodeTaintsPolicy inclusion
	MatchLabelKeys                       []string
}

func (c *spreadConstraint) proto() *pb.SpreadConstraint {
	return &pb.SpreadConstraint{
		TopologyKey:        c.TopologyKey,
		Selector:           c.LabelSelector.proto(),
		MaxSkew:            c.MaxSkew,
		MinDomains:         c.MinDomains,
		Preferred:          bool(c.WhenUnsatisfiable),
		MatchLabelKeys:     c.LabelSelector.unmerged(c.MatchLabelKeys, pb.Operator_OPERATOR_IN),
		IgnoreNodeAffinity: c.NodeAffinityPolicy == ignore,
		HonorNodeTaints:    c.NodeTaintsPolicy == honor,
	}
}

type toleration struct {
	Key, Value        string
	Operator          tolerance
	Effect            effect
	TolerationSeconds *int64
}

func (t *toleration) proto() *pb.Toleration {
	toleration := &pb.Toleration{Key: t.Key, Value: t.Value, AnyValue: t.Operator == anyValue, Effect: pb.TaintEffect(t.Effect)}
	// Only a NoExecute taint asks a pod to leave.
	if evicts := t.Effect == 0 || toleration.Effect == pb.TaintEffect_TAINT_EFFECT_NO_EXECUTE; evicts && t.TolerationSeconds != nil {
		toleration.Period = period(*t.TolerationSeconds)
	}
	return toleration
}
