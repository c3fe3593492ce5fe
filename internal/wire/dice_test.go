package wire_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/wire"
)

var seed = flag.Uint64("seed", 1, "the seed of the random messages")

// dice makes valid messages in normal form. It fills them by reflection, so a field that is added to
// the API is in them before any test or conversion has heard of it.
type dice struct {
	*rand.Rand
	words         int
	inAlternative bool
}

func newDice(t *testing.T) *dice {
	t.Logf("seed %d; choose another with -seed", *seed)
	return &dice{Rand: rand.New(rand.NewPCG(*seed, 0))}
}

func roll[M proto.Message](d *dice) M {
	var none M
	m := none.ProtoReflect().New()
	d.fill(m)
	return m.Interface().(M)
}

// word never repeats, so two fields that are mixed up cannot agree by chance.
func (d *dice) word() string {
	d.words++
	return fmt.Sprint([]string{"w", "é", "a.b_"}[d.IntN(3)], d.words)
}

func (d *dice) fill(m protoreflect.Message) {
	fields := m.Descriptor().Fields()
	for i := range fields.Len() {
		switch field := fields.Get(i); {
		case field.Name() == "alternatives":
			d.addAlternatives(m.Interface().(*pb.DeviceRequest))
		case field.IsMap():
			for entries, n := m.Mutable(field).Map(), d.IntN(3); n > 0; n-- {
				entries.Set(protoreflect.ValueOfString(d.word()).MapKey(), d.value(field.MapValue(), entries.NewValue()))
			}
		case field.IsList():
			for entries, n := m.Mutable(field).List(), d.IntN(3); n > 0; n-- {
				entries.Append(d.value(field, entries.NewElement()))
			}
		case field.ContainingOneof() != nil && m.WhichOneof(field.ContainingOneof()) != nil && d.IntN(2) == 0:
			// An earlier choice stands.
		case field.Message() != nil && !required[field.Name()] && d.IntN(4) == 0:
			// It stays unset.
		default:
			m.Set(field, d.value(field, m.NewField(field)))
		}
	}
	d.mend(m.Interface())
}

// addAlternatives stops one deep, as the API does.
func (d *dice) addAlternatives(request *pb.DeviceRequest) {
	if d.inAlternative {
		return
	}
	d.inAlternative = true
	for range d.IntN(3) {
		request.Alternatives = append(request.Alternatives, roll[*pb.DeviceRequest](d))
	}
	d.inAlternative = false
}

var required = map[protoreflect.Name]bool{"pod": true, "node": true, "term": true, "selector": true}

func (d *dice) value(field protoreflect.FieldDescriptor, empty protoreflect.Value) protoreflect.Value {
	switch field.Kind() {
	case protoreflect.MessageKind:
		d.fill(empty.Message())
		return empty
	case protoreflect.StringKind:
		return protoreflect.ValueOfString(d.word())
	case protoreflect.BoolKind:
		return protoreflect.ValueOfBool(d.IntN(2) == 0)
	case protoreflect.Int32Kind:
		return protoreflect.ValueOfInt32(1 + d.Int32N(100))
	case protoreflect.Int64Kind:
		return protoreflect.ValueOfInt64(1 + d.Int64N(1<<40))
	case protoreflect.DoubleKind:
		return protoreflect.ValueOfFloat64(float64(1+d.IntN(1e6)) / 1000)
	case protoreflect.EnumKind:
		values := field.Enum().Values()
		return protoreflect.ValueOfEnum(values.Get(1 + d.IntN(values.Len()-1)).Number())
	default:
		panic(fmt.Sprintf("teach the dice to make the %v in %s", field.Kind(), field.FullName()))
	}
}

// mend applies the API's rules to a message whose inner messages are mended already.
func (d *dice) mend(m proto.Message) {
	switch m := m.(type) {
	case *pb.PodSpec:
		m.Requests, m.ScoringRequests = d.resources(model.CPU, model.Memory, d.word()), d.resources(model.CPU, model.Memory)
		m.NodeAffinity, m.PodAffinity, m.PodAntiAffinity = nilIfEmpty(m.NodeAffinity), nilIfEmpty(m.PodAffinity), nilIfEmpty(m.PodAntiAffinity)
		m.ClusterRequests = d.resources(d.word())
		d.mendPorts(m)
		if slices.Sort(m.Gates); m.Running != nil {
			m.Gates = nil
		}
	case *pb.DeviceRequest:
		if slices.Sort(m.SameAttributes); m.GetMemory() != "" {
			m.Amount = &pb.DeviceRequest_Memory{Memory: fmt.Sprint(1+d.IntN(100), "Gi")}
		}
	case *pb.GroupSpec:
		if m.MaxSize += m.MinSize; m.OnLoss == pb.LossPolicy_LOSS_POLICY_STOP {
			m.ReplaceTimeout = nil
		}
	case *pb.QueueSpec:
		m.Guarantee, m.Limit = d.resources(model.CPU, d.word()), d.resources(model.Memory, model.Pods)
		if m.MinRunTime == nil {
			m.MinRunTime = &durationpb.Duration{}
		}
	case *pb.Namespace:
		m.Quota, m.Used = d.resources(model.CPU, model.Pods, d.word()), nil
	case *pb.ClusterResources:
		m.Amounts = d.resources(d.word(), d.word())
	case *pb.PodUpdate:
		m.SetRequests = d.resources(model.CPU, d.word())
	case *pb.PortRange:
		m.Last += m.First
	case *pb.PodRanges:
		for i, block := range m.Ranges {
			block.Cidr, block.NodePrefixLength = []string{"10.244.0.0/16", "fd00::/16"}[i], 16+d.Int32N(17)
		}
	case *pb.BudgetSpec:
		limit := fmt.Sprint(d.IntN(101), []string{"", "%"}[d.IntN(2)])
		if m.GetMinAvailable() != "" {
			m.Limit = &pb.BudgetSpec_MinAvailable{MinAvailable: limit}
		} else {
			m.Limit = &pb.BudgetSpec_MaxUnavailable{MaxUnavailable: limit}
		}
	case *pb.Profile:
		m.Base = []string{model.ProfileSpread, model.ProfilePack}[d.IntN(2)]
	case *pb.NodeHeartbeat:
		for i, pressure := range m.Pressures {
			pressure.Kind = pb.PressureKind_PRESSURE_KIND_PID - pb.PressureKind(i)
		}
	case *pb.Pressure:
		m.Excess = fmt.Sprint(1 + d.IntN(100))
	case *pb.PodUsage:
		m.Amount = fmt.Sprint(d.IntN(100), "Ki")
	case *pb.NodeSpec:
		m.Allocatable = d.resources(model.CPU, model.Memory, model.Pods, d.word())
	case *pb.HostPort:
		m.Ip = []string{"", "192.0.2.1", "2001:db8::1"}[d.IntN(3)]
	case *pb.Toleration:
		if m.AnyValue {
			m.Value = ""
		}
		if m.Effect != pb.TaintEffect_TAINT_EFFECT_NO_EXECUTE {
			m.Period = nil
		}
	case *pb.Attribute:
		switch value := m.Value.(type) {
		case *pb.Attribute_Quantity:
			value.Quantity = fmt.Sprint(d.IntN(100), "Gi")
		case *pb.Attribute_Version:
			value.Version = fmt.Sprint(d.IntN(100), ".6")
		}
	case *pb.Requirement:
		switch m.Operator {
		case pb.Operator_OPERATOR_IN, pb.Operator_OPERATOR_NOT_IN:
			m.Values = append(m.Values, d.word())
		case pb.Operator_OPERATOR_EXISTS, pb.Operator_OPERATOR_DOES_NOT_EXIST:
			m.Values = nil
		default:
			m.Values = []string{fmt.Sprint(d.IntN(100))}
		}
	case *pb.LabelSelector:
		for _, q := range m.MatchExpressions {
			if q.Operator >= pb.Operator_OPERATOR_GT {
				q.Operator = pb.Operator_OPERATOR_IN
			}
		}
	case *pb.NodeSelectorTerm:
		for _, q := range m.MatchFields {
			q.Key, q.Operator, q.Values = "name", pb.Operator_OPERATOR_IN+pb.Operator(d.IntN(2)), []string{d.word()}
		}
	case *pb.SpreadConstraint:
		if m.Preferred {
			m.MinDomains = 0
		}
	case *pb.PodReport:
		if m.Outcome != pb.Outcome_OUTCOME_REJECTED {
			m.Rejection = nil
		}
		if m.Outcome != pb.Outcome_OUTCOME_REFUSED {
			m.EvictionId = 0
		}
		if m.Outcome != pb.Outcome_OUTCOME_RESIZED {
			m.ResizeId = 0
		}
		m.NotReady = m.NotReady && m.Outcome == pb.Outcome_OUTCOME_RUNNING
	case *pb.PodToPlace:
		m.Pod.Running = nil
	case *timestamppb.Timestamp:
		m.Seconds = 1 + d.Int64N(1<<32)
	case *durationpb.Duration:
		m.Seconds = 1 + d.Int64N(int64(wire.MaxHeartbeatTimeout.Seconds())-1)
	}
}

// mendPorts keeps the ports apart, and makes some of them dynamic.
func (d *dice) mendPorts(pod *pb.PodSpec) {
	var dynamic []int32
	for i, port := range pod.Ports {
		if port.Port += int32(i) << 15; d.IntN(2) == 0 {
			dynamic, port.Port = append(dynamic, port.Port), 0
		}
	}
	if pod.Running != nil {
		pod.Running.DynamicPorts = dynamic
	}
}

func (d *dice) resources(names ...string) map[string]string {
	resources := map[string]string{}
	for _, name := range names {
		if d.IntN(4) > 0 {
			resources[name] = model.FormatAmount(name, d.Int64N(1<<16)<<d.IntN(41))
		}
	}
	return resources
}

func nilIfEmpty[M proto.Message](m M) (none M) {
	if proto.Size(m) == 0 {
		return none
	}
	return m
}
