package short

import (
	"fmt"
	"net"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/berth-scheduler/berth/clients/cli/internal/files/document"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/syntax"
)

// parseNotation fills a message from one piece of text, and reports whether its type can be written so.
func parseNotation(text string, message proto.Message) (known bool, err error) {
	switch m := message.(type) {
	case *pb.Taint:
		err = ParseTaint(text, m)
	case *pb.Toleration:
		err = ParseToleration(text, m)
	case *pb.HostPort:
		err = ParsePort(text, m)
	case *pb.PortRange:
		err = ParsePortRange(text, m)
	case *pb.PodRange:
		m.Cidr = text
	case *pb.Volume:
		m.Id = text
	case *pb.Attribute:
		parseAttribute(text, m)
	case *pb.Namespace:
		m.Name = text
	case *pb.QueueSpec:
		m.Name = text
	case *pb.GroupSpec:
		m.Name = text
	case *pb.DeviceGrant:
		m.Id = text
	case *durationpb.Duration:
		err = ParseDuration(text, m)
	case *timestamppb.Timestamp:
		err = ParseTime(text, m)
	default:
		return false, nil
	}
	return true, err
}

// ParseTaint reads key=value:Effect or key:Effect.
func ParseTaint(text string, taint *pb.Taint) error {
	pair, effect, _ := strings.Cut(text, ":")
	if effect == "" {
		return fmt.Errorf("%.60q has no effect; write one such as %.60s:NoSchedule", text, pair)
	}
	taint.Key, taint.Value, _ = strings.Cut(pair, "=")
	number, err := parseEnum(effect, taint.Effect.Descriptor())
	taint.Effect = pb.TaintEffect(number)
	return err
}

// ParseToleration reads key=value:Effect. Without =value it matches any value, without :Effect any
// effect, and with * for the key any key. A period may follow, as in key:NoExecute:5m.
func ParseToleration(text string, toleration *pb.Toleration) error {
	pair, effect, _ := strings.Cut(text, ":")
	key, value, hasValue := strings.Cut(pair, "=")
	effect, period, expires := strings.Cut(effect, ":")
	if expires {
		toleration.Period = &durationpb.Duration{}
		if err := ParseDuration(period, toleration.Period); err != nil {
			return err
		}
	}
	switch key {
	case "":
		return fmt.Errorf(`%.60q has no key; write key=value:Effect, or "*" for every taint`, text)
	case "*":
		key = ""
	}
	toleration.Key, toleration.Value, toleration.AnyValue = key, value, !hasValue
	number, err := parseEnum(effect, toleration.Effect.Descriptor())
	toleration.Effect = pb.TaintEffect(number)
	return err
}

// ParsePort reads 80, 80/UDP, 127.0.0.1:80/UDP or [::1]:80. The number may be "dynamic", and a name may
// come first, as in http=dynamic.
func ParsePort(text string, port *pb.HostPort) error {
	digits, protocol, _ := strings.Cut(text, "/")
	if name, rest, named := strings.Cut(digits, "="); named {
		port.Name, digits = name, rest
	}
	if ip, rest, err := net.SplitHostPort(digits); err == nil {
		port.Ip, digits = ip, rest
	}
	n, err := document.ParseInt(digits, 32)
	if err != nil && !isDynamic(digits) {
		return fmt.Errorf("%.60q is not a port; write one such as 80, 53/UDP, 127.0.0.1:80, dynamic or http=dynamic", text)
	}
	number, err := parseEnum(protocol, port.Protocol.Descriptor())
	port.Port, port.Protocol = int32(n), pb.Protocol(number)
	return err
}

func isDynamic(port string) bool { return strings.EqualFold(port, "dynamic") }

// ParsePortRange reads 30000-32767, or one number for a range of one.
func ParsePortRange(text string, ports *pb.PortRange) error {
	low, high, isRange := strings.Cut(strings.Replace(text, "\u2013", "-", 1), "-") // a typeset dash
	if !isRange {
		high = low
	}
	first, firstErr := document.ParseInt(strings.TrimSpace(low), 32)
	last, lastErr := document.ParseInt(strings.TrimSpace(high), 32)
	if firstErr != nil || lastErr != nil {
		return fmt.Errorf("%.40q is not a range of ports; write one such as 30000-32767", text)
	}
	ports.First, ports.Last = int32(first), int32(last)
	return nil
}

// ParseDuration reads 90s, 5m or 1h30m. A bare number could be in any unit.
func ParseDuration(text string, duration *durationpb.Duration) error {
	d, err := time.ParseDuration(text)
	if err != nil {
		return fmt.Errorf("%.40q is not a duration; write one such as 90s or 5m", text)
	}
	proto.Merge(duration, durationpb.New(d))
	return nil
}

// ParseTime reads a time with its zone.
func ParseTime(text string, timestamp *timestamppb.Timestamp) error {
	t, ok := syntax.ParseTime(text)
	if !ok {
		return fmt.Errorf("%.40q is not a time; write one such as 2026-01-31T09:00:00Z, with its zone", text)
	}
	proto.Merge(timestamp, timestamppb.New(t))
	return nil
}

// ParseLossPolicy reads replace or stop.
func ParseLossPolicy(text string, policy *pb.LossPolicy) error {
	number, err := parseEnum(text, policy.Descriptor())
	*policy = pb.LossPolicy(number)
	return err
}

// parseAttribute takes dotted numbers for a version, other numbers for a quantity, and the rest for text.
func parseAttribute(text string, attribute *pb.Attribute) {
	is := func(t model.AttributeType) bool { return model.Attribute{Type: t, Value: text}.Check() == nil }
	switch {
	case strings.Contains(text, ".") && is(model.VersionAttribute):
		attribute.Value = &pb.Attribute_Version{Version: text}
	case is(model.QuantityAttribute):
		attribute.Value = &pb.Attribute_Quantity{Quantity: text}
	default:
		attribute.Value = &pb.Attribute_Text{Text: text}
	}
}

// accessModes has Kubernetes' names for the kinds of access to a volume, folded.
var accessModes = map[string]pb.VolumeAccess{
	"readwriteonce":    pb.VolumeAccess_VOLUME_ACCESS_SINGLE_NODE,
	"readwriteoncepod": pb.VolumeAccess_VOLUME_ACCESS_SINGLE_POD,
	"readwritemany":    pb.VolumeAccess_VOLUME_ACCESS_SHARED,
	"readonlymany":     pb.VolumeAccess_VOLUME_ACCESS_SHARED,
}

// parseEnum takes TAINT_EFFECT_NO_SCHEDULE, NO_SCHEDULE or NoSchedule, and nothing for unspecified.
func parseEnum(text string, enum protoreflect.EnumDescriptor) (protoreflect.EnumNumber, error) {
	if text == "" {
		return 0, nil
	}
	values, word := enum.Values(), document.Fold(text)
	if access, known := accessModes[word]; known && enum == access.Descriptor() {
		return access.Number(), nil
	}
	prefix := strings.TrimSuffix(string(values.Get(0).Name()), "UNSPECIFIED")
	var names []string
	for i := range values.Len() {
		full := string(values.Get(i).Name())
		name := strings.TrimPrefix(full, prefix)
		if word == document.Fold(name) || word == document.Fold(full) {
			return values.Get(i).Number(), nil
		}
		if i > 0 {
			names = append(names, pascalCase(name))
		}
	}
	return 0, fmt.Errorf("%.40q is not known; write one of %s", text, strings.Join(names, ", "))
}

func pascalCase(upperSnake string) string {
	var pascal strings.Builder
	for word := range strings.SplitSeq(upperSnake, "_") {
		pascal.WriteString(word[:1] + strings.ToLower(word[1:]))
	}
	return pascal.String()
}
