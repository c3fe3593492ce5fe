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
	"github.com/berth-scheduler/berth/core/model"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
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
	case *pb.Attribute:
		parseAttribute(text, m)
	case *pb.Namespace:
		m.Name = text
	case *pb.DeviceGrant:
		m.Id = text
	case *durationpb.Duration:
		d, err := time.ParseDuration(text)
		if err != nil {
			return true, fmt.Errorf("%.40q is not a duration; write one such as 90s or 5m", text)
		}
		proto.Merge(m, durationpb.New(d))
	case *timestamppb.Timestamp:
		t, err := time.Parse(time.RFC3339, text)
		if err != nil {
			return true, fmt.Errorf("%.40q is not a time; write one such as 2026-01-31T09:00:00Z", text)
		}
		proto.Merge(m, timestamppb.New(t))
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
// effect, and with * for the key any key.
func ParseToleration(text string, toleration *pb.Toleration) error {
	pair, effect, _ := strings.Cut(text, ":")
	key, value, hasValue := strings.Cut(pair, "=")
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

// ParsePort reads 80, 80/UDP, 127.0.0.1:80/UDP or [::1]:80.
func ParsePort(text string, port *pb.HostPort) error {
	digits, protocol, _ := strings.Cut(text, "/")
	if ip, rest, err := net.SplitHostPort(digits); err == nil {
		port.Ip, digits = ip, rest
	}
	n, err := document.ParseInt(digits, 32)
	if err != nil {
		return fmt.Errorf("%.60q is not a port; write one such as 80, 53/UDP or 127.0.0.1:80", text)
	}
	number, err := parseEnum(protocol, port.Protocol.Descriptor())
	port.Port, port.Protocol = int32(n), pb.Protocol(number)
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

// parseEnum takes TAINT_EFFECT_NO_SCHEDULE, NO_SCHEDULE or NoSchedule, and nothing for unspecified.
func parseEnum(text string, enum protoreflect.EnumDescriptor) (protoreflect.EnumNumber, error) {
	if text == "" {
		return 0, nil
	}
	values, word := enum.Values(), document.Fold(text)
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
