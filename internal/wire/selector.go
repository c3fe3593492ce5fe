package wire

import (
	"slices"
	"strconv"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// SelectorFromProto converts the selector of a list or a watch. Nil gives nil.
func SelectorFromProto(s *pb.LabelSelector) (*model.Selector, *core.Error) {
	return read(s, func(r *reader, s *pb.LabelSelector) *model.Selector {
		selector := readSelector(r, s)
		r.checkSize("selector", s, MaxSelectorBytes)
		return selector
	})
}

func readSelector(r *reader, s *pb.LabelSelector) *model.Selector {
	if s == nil {
		return nil
	}
	return &model.Selector{
		Labels:       r.labels("match_labels", s.GetMatchLabels()),
		Requirements: list(r, "match_expressions", s.GetMatchExpressions(), MaxRequirements, readSetRequirement),
	}
}

func (r *reader) requiredSelector(s *pb.LabelSelector) *model.Selector {
	if s == nil {
		r.fail("selector", "is not set; give the pods' labels, or an empty selector for every pod of the namespace")
	}
	return nested(r, "selector", s, readSelector)
}

func readRequirement(r *reader, q *pb.Requirement) model.Requirement {
	requirement := model.Requirement{
		Key: r.name("key", q.GetKey()),
		Operator: model.Operator(enum(r, "operator", q.GetOperator(), pb.Operator_OPERATOR_IN, pb.Operator_OPERATOR_LE,
			"IN, NOT_IN, EXISTS, DOES_NOT_EXIST, GT, LT, GE or LE")),
		Values: list(r, "values", q.GetValues(), MaxValues, readValue),
	}
	switch count := len(requirement.Values); requirement.Operator {
	case model.In, model.NotIn:
		if count == 0 {
			r.fail("values", "is empty; give IN and NOT_IN at least one value")
		}
	case model.Exists, model.DoesNotExist:
		if count != 0 {
			r.fail("values", "EXISTS and DOES_NOT_EXIST take no values; remove them, or use IN or NOT_IN")
		}
	default:
		if count != 1 {
			r.fail("values", "has %d entries; give a comparison exactly one", count)
		}
	}
	return requirement
}

// bound returns what a comparison compares with, if the requirement is one.
func bound(q model.Requirement) (value string, compares bool) {
	if q.Operator < model.GreaterThan || len(q.Values) == 0 {
		return "", false
	}
	return q.Values[0], true
}

func readSetRequirement(r *reader, q *pb.Requirement) model.Requirement {
	requirement := readRequirement(r, q)
	if _, compares := bound(requirement); compares {
		r.fail("operator", "a label selector cannot compare; use IN, NOT_IN, EXISTS or DOES_NOT_EXIST")
	}
	return requirement
}

func readNodeLabelRequirement(r *reader, q *pb.Requirement) model.Requirement {
	requirement := readRequirement(r, q)
	if value, compares := bound(requirement); compares {
		if _, err := strconv.ParseInt(value, 10, 64); err != nil {
			r.fail("values[0]", "%s is not an integer, and labels compare only as integers; write one such as 8", quote(value))
		}
	}
	return requirement
}

func readNodeFieldRequirement(r *reader, q *pb.Requirement) model.Requirement {
	requirement := readRequirement(r, q)
	if requirement.Key != "name" {
		r.fail("key", "%s is not a field that can be matched; write name, or use match_expressions for a label", quote(requirement.Key))
	}
	if requirement.Operator != model.In && requirement.Operator != model.NotIn {
		r.fail("operator", "a node's name can only be listed; use IN or NOT_IN")
	}
	return requirement
}

func readAttributeRequirement(r *reader, q *pb.Requirement) model.Requirement {
	requirement := readRequirement(r, q)
	if value, compares := bound(requirement); compares &&
		(model.Attribute{Type: model.QuantityAttribute, Value: value}).Check() != nil &&
		(model.Attribute{Type: model.VersionAttribute, Value: value}).Check() != nil {
		r.fail("values[0]", "%s cannot be compared; write a quantity such as 40Gi, or a version such as 8.6", quote(value))
	}
	return requirement
}

func selectorToProto(s *model.Selector) *pb.LabelSelector {
	if s == nil {
		return nil
	}
	return &pb.LabelSelector{MatchLabels: s.Labels.Map(), MatchExpressions: each(s.Requirements, requirementToProto)}
}

func requirementToProto(q model.Requirement) *pb.Requirement {
	return &pb.Requirement{Key: q.Key, Operator: pb.Operator(q.Operator), Values: slices.Clone(q.Values)}
}
