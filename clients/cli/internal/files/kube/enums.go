package kube

import (
	"maps"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/clients/cli/internal/files/document"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

// choose sets target to the meaning of the word in v. An empty word leaves the default.
func choose[T any](v document.Value, target *T, meanings map[string]T) *document.Error {
	if v.Text() == "" {
		return v.Expect(document.Scalar)
	}
	meaning, known := meanings[v.Text()]
	if !known {
		return v.Errorf("%.40q is not known; write one of %s", v.Text(), strings.Join(slices.Sorted(maps.Keys(meanings)), ", "))
	}
	*target = meaning
	return nil
}

type effect pb.TaintEffect

var effects = map[string]pb.TaintEffect{
	"NoSchedule":       pb.TaintEffect_TAINT_EFFECT_NO_SCHEDULE,
	"PreferNoSchedule": pb.TaintEffect_TAINT_EFFECT_PREFER_NO_SCHEDULE,
	"NoExecute":        pb.TaintEffect_TAINT_EFFECT_NO_EXECUTE,
}

func (e *effect) Unmarshal(v document.Value) *document.Error {
	return choose(v, (*pb.TaintEffect)(e), effects)
}

type protocol pb.Protocol

var protocols = map[string]pb.Protocol{
	"TCP":  pb.Protocol_PROTOCOL_TCP,
	"UDP":  pb.Protocol_PROTOCOL_UDP,
	"SCTP": pb.Protocol_PROTOCOL_SCTP,
}

func (p *protocol) Unmarshal(v document.Value) *document.Error {
	return choose(v, (*pb.Protocol)(p), protocols)
}

type operator pb.Operator

var operators = map[string]pb.Operator{
	"In":           pb.Operator_OPERATOR_IN,
	"NotIn":        pb.Operator_OPERATOR_NOT_IN,
	"Exists":       pb.Operator_OPERATOR_EXISTS,
	"DoesNotExist": pb.Operator_OPERATOR_DOES_NOT_EXIST,
	"Gt":           pb.Operator_OPERATOR_GT,
	"Lt":           pb.Operator_OPERATOR_LT,
}

func (o *operator) Unmarshal(v document.Value) *document.Error {
	return choose(v, (*pb.Operator)(o), operators)
}

// A tolerance is a toleration's operator.
type tolerance uint8

const (
	equalValue tolerance = iota
	anyValue
	comparedValue
)

var tolerances = map[string]tolerance{"Equal": equalValue, "Exists": anyValue, "Gt": comparedValue, "Lt": comparedValue}

func (t *tolerance) Unmarshal(v document.Value) *document.Error { return choose(v, t, tolerances) }

// scheduleAnyway is a spread constraint's whenUnsatisfiable.
type scheduleAnyway bool

func (s *scheduleAnyway) Unmarshal(v document.Value) *document.Error {
	return choose(v, s, map[string]scheduleAnyway{"DoNotSchedule": false, "ScheduleAnyway": true})
}

// An inclusion says whether a spread constraint heeds something when it picks the nodes to count.
type inclusion uint8

const (
	honor inclusion = iota + 1
	ignore
)

func (i *inclusion) Unmarshal(v document.Value) *document.Error {
	return choose(v, i, map[string]inclusion{"Honor": honor, "Ignore": ignore})
}

// A preemptionPolicy is zero where none is stated.
type preemptionPolicy uint8

const (
	preemptLower preemptionPolicy = iota + 1
	preemptNever
)

func (p *preemptionPolicy) Unmarshal(v document.Value) *document.Error {
	return choose(v, p, map[string]preemptionPolicy{"PreemptLowerPriority": preemptLower, "Never": preemptNever})
}

type accessMode uint8

const (
	oneNode accessMode = iota
	onePod
	manyNodes
)

func (m *accessMode) Unmarshal(v document.Value) *document.Error {
	return choose(v, m, map[string]accessMode{
		"ReadWriteOnce": oneNode, "ReadWriteOncePod": onePod, "ReadWriteMany": manyNodes, "ReadOnlyMany": manyNodes,
	})
}

// A conditionStatus is True, False or Unknown.
type conditionStatus string

// Unmarshal also takes YAML's booleans, which is what True becomes without quotes.
func (s *conditionStatus) Unmarshal(v document.Value) *document.Error {
	switch *s = conditionStatus(v.Text()); strings.ToLower(v.Text()) {
	case "true":
		*s = "True"
	case "false":
		*s = "False"
	}
	return v.Expect(document.Scalar)
}

// A nodeField is the key of one of a node selector's matchFields.
type nodeField string

func (f *nodeField) Unmarshal(v document.Value) *document.Error {
	return choose(v, f, map[string]nodeField{"metadata.name": "name"})
}
