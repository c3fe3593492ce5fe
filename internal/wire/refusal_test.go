package wire_test

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/wire"
)

func parse[P proto.Message](t *testing.T, text string) P {
	t.Helper()
	var none P
	m := none.ProtoReflect().New().Interface()
	if err := prototext.Unmarshal([]byte(text), m); err != nil {
		t.Fatalf("%v in %s", err, text)
	}
	return m.(P)
}

func wantRefusal(t *testing.T, err *core.Error, field, cause string) {
	t.Helper()
	if err == nil || err.Reason != core.InvalidField || err.Field != field || !strings.Contains(err.Message, cause) {
		t.Errorf("got %v, want a refusal of %q that says %q", err, field, cause)
	} else if !strings.Contains(err.Message, "; ") {
		t.Errorf("%q gives no way out", err)
	}
}

type refusal struct{ text, field, cause string }

// refuses reads messages in protobuf's text format, each after a valid beginning.
func refuses[P proto.Message, M any](t *testing.T, read func(P) (M, *core.Error), valid string, refusals []refusal) {
	t.Helper()
	for _, r := range refusals {
		_, err := read(parse[P](t, valid+" "+r.text))
		wantRefusal(t, err, r.field, r.cause)
	}
}

func TestBadPods(t *testing.T) {
	refuses(t, readPod, "", []refusal{
		{``, "name", "is empty"},
		{`name: "my pod"`, "name", "has white space"},
		{`name: "my\u00a0pod"`, "name", "has white space"},
		{`name: "a\u202eb"`, "name", "has a control character"},
		{`name: "a/b"`, "name", "has a slash"},
		{`name: "p" namespace: "a/b"`, "namespace", "has a slash"},
	})
	refuses(t, readPod, `name: "p"`, []refusal{
		{`labels {key: "" value: "v"}`, "labels", "the key is empty"},
		{`requests {key: "memory" value: "2GB"}`, "requests.memory", `"2GB" is not a quantity; write 2G or 2Gi`},
		{`requests {key: "cpu" value: "-1"}`, "requests.cpu", "is negative"},
		{`requests {key: "memory" value: "16Ei"}`, "requests.memory", "is too large"},
		{`requests {key: "fpga" value: "0.5"}`, "requests.fpga", "is not a whole number"},
		{`requests {key: "pods" value: "1"}`, "requests.pods", "cannot be requested"},
		{`scoring_requests {key: "disk" value: "1"}`, "scoring_requests.disk", "is never scored"},
		{`devices {} devices {count: 0}`, "devices[1].count", "0 is out of range"},
		{`devices {share_milli: 1001}`, "devices[0].share_milli", "give from 1 to 1000"},
		{`devices {selector {key: "k" operator: OPERATOR_GT values: "big"}}`, "devices[0].selector[0].values[0]", "cannot be compared"},
		{`devices {selector {key: "k" operator: OPERATOR_GT}}`, "devices[0].selector[0].values", "exactly one"},
		{`ports {port: 65616}`, "ports[0].port", "65616 is out of range"},
		{`ports {port: 80 ip: "localhost"}`, "ports[0].ip", "is not a plain IP address"},
		{`ports {port: 80 ip: "fe80::1%eth0"}`, "ports[0].ip", "is not a plain IP address"},
		{`ports {port: 80} ports {port: 80 ip: "192.0.2.1"}`, "ports[1]", "beside the pod's own 80/TCP"},
		{`tolerations {}`, "tolerations[0].key", "set any_value"},
		{`tolerations {key: "k" value: "v" any_value: true}`, "tolerations[0].value", "any value is tolerated"},
		{`node_affinity {preferred {weight: 101}}`, "node_affinity.preferred[0].weight", "give from 1 to 100"},
		{`node_affinity {required {match_expressions {key: "k"}}}`, "node_affinity.required[0].match_expressions[0].operator", "is not set"},
		{
			`node_affinity {required {match_expressions {key: "k" operator: OPERATOR_GT values: "1.5"}}}`,
			"node_affinity.required[0].match_expressions[0].values[0]", "is not an integer",
		},
		{
			`node_affinity {required {match_fields {key: "uid" operator: OPERATOR_IN values: "u"}}}`,
			"node_affinity.required[0].match_fields[0].key", "write name",
		},
		{
			`node_affinity {required {match_fields {key: "name" operator: OPERATOR_EXISTS}}}`,
			"node_affinity.required[0].match_fields[0].operator", "use IN or NOT_IN",
		},
		{`pod_affinity {required {}}`, "pod_affinity.required[0].topology_key", "give a node label"},
		{`pod_anti_affinity {preferred {weight: 1}}`, "pod_anti_affinity.preferred[0].term.topology_key", "is empty"},
		{`spread {topology_key: "z" max_skew: -1}`, "spread[0].max_skew", "is negative"},
		{`spread {topology_key: "z" preferred: true min_domains: 2}`, "spread[0].min_domains", "has no effect"},
		{`spread {topology_key: "z"} spread {topology_key: "z"}`, "spread[1]", "the same topology key and hardness as spread[0]"},
		{`tolerations {key: "k" effect: TAINT_EFFECT_NO_SCHEDULE period {}}`, "tolerations[0].period", "only a NO_EXECUTE taint"},
		{`tolerations {key: "k" period {seconds: -1}}`, "tolerations[0].period", "is out of range"},
		{`grace_period {seconds: 9999999999}`, "grace_period", "is out of range"},
		{`wait_deadline {seconds: -1}`, "wait_deadline", "is out of range"},
		{`replaces: "p"`, "replaces", "the pod's own name"},
		{`replaces: "other/p"`, "replaces", "has a slash"},
		{`volumes {id: "v"} volumes {id: "v" driver: "d"} volumes {id: "v"}`, "volumes[2]", "the same driver and id as volumes[0]"},
		{`pod_limits {max_pods: 1}`, "pod_limits[0].selector", "is not set"},
		{`pod_limits {selector {}}`, "pod_limits[0].max_pods", "0 is out of range"},
		{`gates: "g" running {node: "n"}`, "gates", "runs already"},
		{`ports {} running {node: "n"}`, "running.dynamic_ports", "has 0 numbers, and the pod has 1"},
		{`running {node: "n" dynamic_ports: 80}`, "running.dynamic_ports", "has 1 numbers, and the pod has 0"},
		{`ports {} running {node: "n" dynamic_ports: 0}`, "running.dynamic_ports[0]", "0 is out of range"},
		{`ports {port: 80} ports {} running {node: "n" dynamic_ports: 80}`, "ports[1]", "beside the pod's own 80/TCP"},
		{`running {}`, "running.node", "is empty"},
		{`running {node: "n" devices {id: "0"} devices {id: "0"}}`, "running.devices[1]", "the same id"},
		{`running {node: "n" start_time {seconds: 99999999999}}`, "running.start_time", "is out of range"},
		{`running {node: "n" start_time {seconds: -1}}`, "running.start_time", "is out of range"},
	})
}

func TestBadNodes(t *testing.T) {
	refuses(t, wire.NodeSpecFromProto, `name: "n"`, []refusal{
		{`allocatable {key: "cpu" value: ""}`, "allocatable.cpu", "is empty"},
		{`taints {key: "k"}`, "taints[0].effect", "is not set"},
		{`taints {key: "k" effect: 1} taints {key: "k" value: "v" effect: 1}`, "taints[1]", "the same key and effect"},
		{`images {size_bytes: -1}`, "images[0].size_bytes", "is out of range"},
		{`devices {id: "0"} devices {id: "0"}`, "devices[1]", "the same id as devices[0]"},
		{`devices {id: "0" attributes {key: "model" value {}}}`, "devices[0].attributes.model", "has no value"},
		{`devices {id: "0" attributes {key: "memory" value {quantity: "lots"}}}`, "devices[0].attributes.memory", "is not a quantity"},
		{`devices {id: "0" attributes {key: "driver" value {version: "1.x"}}}`, "devices[0].attributes.driver", "is not a version"},
		{`numbers {key: "price" value: nan}`, "numbers.price", "NaN is out of range"},
		{`numbers {key: "price" value: -inf}`, "numbers.price", "-Inf is out of range"},
		{`addresses: "192.0.2.1:80"`, "addresses[0]", "neither an IP address nor a host name"},
		{`port_range {}`, "port_range.first", "0 is out of range"},
		{`port_range {first: 9 last: 8}`, "port_range.last", "give from 9 to 65535"},
		{`volume_limits {key: "ebs" value: -1}`, "volume_limits.ebs", "is negative"},
		{`os: "linux" labels {key: "kubernetes.io/os" value: "windows"}`, "os", "make them agree"},
		{`arch: "arm64" labels {key: "kubernetes.io/arch" value: "amd64"}`, "arch", "make them agree"},
	})
}

func TestBadCommands(t *testing.T) {
	refuses(t, wire.SelectorFromProto, "", []refusal{
		{`match_expressions {key: "k" operator: OPERATOR_IN}`, "match_expressions[0].values", "at least one value"},
		{`match_expressions {key: "k" operator: OPERATOR_EXISTS values: "v"}`, "match_expressions[0].values", "take no values"},
		{`match_expressions {key: "k" operator: OPERATOR_GT values: "1"}`, "match_expressions[0].operator", "cannot compare"},
	})
	refuses(t, wire.ReportFromProto, `pod {name: "p"}`, []refusal{
		{`outcome: OUTCOME_RUNNING`, "assignment_id", "names no assignment"},
		{`assignment_id: 1`, "outcome", "is not set"},
		{`assignment_id: 1 outcome: OUTCOME_RUNNING rejection {message: "no"}`, "rejection", "the outcome is not REJECTED"},
		{`assignment_id: 1 outcome: OUTCOME_REFUSED`, "eviction_id", "names nothing"},
		{`assignment_id: 1 outcome: OUTCOME_RESIZED`, "resize_id", "names nothing"},
		{`assignment_id: 1 outcome: OUTCOME_STOPPED eviction_id: 2`, "eviction_id", "the outcome is not OUTCOME_REFUSED"},
		{`assignment_id: 1 outcome: OUTCOME_STOPPED not_ready: true`, "not_ready", "the outcome is not RUNNING"},
	})
	refuses(t, readPodToPlace, "", []refusal{
		{``, "pod.name", "is empty"},
		{`pod {name: "p"}`, "pod.uid", "so that the call can be retried"},
		{`pod {name: "p" uid: "u" running {node: "n"}}`, "pod.running", "send it to SubmitPods"},
		{`pod {name: "p" uid: "u"} rejection {message: "no"}`, "rejected_assignment_id", "is not set"},
	})
	withoutWait := func(p *pb.PodToPlace) (core.PlaceRequest, *core.Error) { return wire.PlaceRequestFromProto(p, 0) }
	refuses(t, withoutWait, "", []refusal{
		{`pod {name: "p" uid: "u" preempt: true}`, "pod.preempt", "give it a wait"},
		{`pod {name: "p" uid: "u" replaces: "old"}`, "pod.replaces", "give it a wait"},
	})
	refuses(t, wire.WaitFromProto, "", []refusal{
		{`seconds: -1`, "wait", "is out of range"},
		{`seconds: 18446744074`, "wait", "is out of range"}, // in nanoseconds, it would wrap to under a second
		{`seconds: 1 nanos: -1`, "wait", "is not a duration"},
	})
	refuses(t, wire.SettingsUpdateFromProto, "", []refusal{
		{`confirm_timeout {}`, "confirm_timeout", "give from 1s"},
		{`max_attempts: 0`, "max_attempts", "give from 1 to 100"},
		{`max_unconfirmed: -1`, "max_unconfirmed", "is negative"},
		{`heartbeat_timeout {}`, "heartbeat_timeout", "give from 1s"},
		{`max_removal_percent: 101`, "max_removal_percent", "give from 0 to 100"},
		{`overcommit {ratios {key: "cpu" value: 0}}`, "overcommit.ratios.cpu", "give from 0.001 to 1000"},
		{`overcommit {ratios {key: "cpu" value: nan}}`, "overcommit.ratios.cpu", "is out of range"},
		{`pod_ranges {ranges {cidr: "10.0.0.0"}}`, "pod_ranges.ranges[0].cidr", "is not a block of addresses"},
		{`pod_ranges {ranges {cidr: "::ffff:10.0.0.0/112"}}`, "pod_ranges.ranges[0].cidr", "is not a block of addresses"},
		{`pod_ranges {ranges {cidr: "10.0.0.1/16"}}`, "pod_ranges.ranges[0].cidr", "write 10.0.0.0/16"},
		{`pod_ranges {ranges {cidr: "10.0.0.0/25"}}`, "pod_ranges.ranges[0].node_prefix_length", "give from 25 to 32"},
		{`pod_ranges {ranges {cidr: "10.0.0.0/16"} ranges {cidr: "10.1.0.0/16"}}`, "pod_ranges.ranges[1]", "the same IP version"},
	})
	refuses(t, wire.HeartbeatFromProto, `node {name: "n"}`, []refusal{
		{`pressures {}`, "pressures[0].kind", "is not set"},
		{`pressures {kind: 1} pressures {kind: 1}`, "pressures[1]", "the same kind"},
		{`pressures {kind: 1 usage {pod {name: "p"}}}`, "pressures[0].usage[0].amount", "is empty"},
		{`pressures {kind: 1 usage {pod {name: "p"} amount: "1"} usage {pod {name: "p"} amount: "2"}}`, "pressures[0].usage[1]", "the same pod"},
	})
	refuses(t, wire.BudgetFromProto, `name: "b"`, []refusal{
		{`min_available: "1"`, "selector", "is not set"},
		{`selector {}`, "min_available", "give either it or max_unavailable"},
		{`selector {} min_available: "-1"`, "min_available", "neither a number of pods nor a percentage"},
		{`selector {} min_available: "2147483648"`, "min_available", "neither a number of pods nor a percentage"},
		{`selector {} max_unavailable: "101%" expected_pods: 1`, "max_unavailable", "up to 100"},
		{`selector {} max_unavailable: "1"`, "expected_pods", "is not set"},
		{`selector {} min_available: "50%"`, "expected_pods", "is not set"},
	})
	refuses(t, wire.ProfileFromProto, `name: "p"`, []refusal{
		{`base: "tight"`, "base", "write spread, pack or pack-gpu"},
		{`weights {key: "ImageLocality" value: 101}`, "weights.ImageLocality", "give from 0 to 100"},
		{`numbers {name: "n" weight: 1}`, "numbers[0].worst", "and so is best"},
		{`numbers {name: "n" weight: 1 best: inf}`, "numbers[0].best", "is out of range"},
		{`numbers {name: "n" weight: 1 best: 1} numbers {name: "n" weight: 1 best: 1}`, "numbers[1]", "the same name"},
	})
	refuses(t, wire.PodUpdateFromProto, `pod {name: "p"}`, []refusal{{`set_requests {key: "pods" value: "1"}`, "set_requests.pods", "cannot be requested"}})
	refuses(t, wire.OwnerFromProto, "", []refusal{{``, "name", "is empty"}})
	refuses(t, wire.PodReleaseFromProto, `pod {name: "p"}`, []refusal{{`expected_version: -1`, "expected_version", "is negative"}})
	refuses(t, wire.PodUpdateFromProto, "", []refusal{{``, "pod.name", "is empty"}})
	refuses(t, wire.NodeUpdateFromProto, "", []refusal{{``, "node.name", "is empty"}})
	refuses(t, wire.NodeRemovalFromProto, "", []refusal{{``, "node.name", "is empty"}})
	refuses(t, wire.NamespaceFromProto, `name: "a"`, []refusal{{`labels {key: "kubernetes.io/metadata.name" value: "b"}`, "name", "make them agree"}})
}

func TestTheFirstBadKeyIsNamedWhateverTheOrderOfAMap(t *testing.T) {
	bad := map[string]string{}
	for i := range 50 {
		bad[fmt.Sprintf("k%02d", i)] = "\n"
	}
	_, err := readPod(&pb.PodSpec{Name: "p", Labels: bad})
	wantRefusal(t, err, "labels.k00", "control character")
	_, err = readPod(&pb.PodSpec{Name: "p", Requests: bad})
	wantRefusal(t, err, "requests.k00", "is not a quantity")
}

// Each text and enum of valid messages is spoilt in turn, so a new field that nothing checks fails here.
func TestNoFieldGoesUnchecked(t *testing.T) {
	checksEveryField(t, readPod)
	checksEveryField(t, wire.NodeSpecFromProto)
	checksEveryField(t, wire.NamespaceFromProto)
	checksEveryField(t, wire.NodeUpdateFromProto)
	checksEveryField(t, wire.PodUpdateFromProto)
	checksEveryField(t, wire.ReportFromProto)
	checksEveryField(t, wire.SettingsUpdateFromProto)
	checksEveryField(t, wire.HeartbeatFromProto)
	checksEveryField(t, wire.BudgetFromProto)
	checksEveryField(t, wire.ProfileFromProto)
	checksEveryField(t, wire.QueueFromProto)
	checksEveryField(t, wire.GroupRefFromProto)
	checksEveryField(t, wire.OwnerFromProto)
}

func checksEveryField[P proto.Message, M any](t *testing.T, read func(P) (M, *core.Error)) {
	var none P
	t.Run(string(descriptor(none).Name()), func(t *testing.T) {
		d := newDice(t)
		for range 20 {
			sent := roll[P](d)
			visit(sent.ProtoReflect(), "", func(path string, in protoreflect.Message, field protoreflect.FieldDescriptor) {
				// A rejection's message is mended, and the value of a taint to remove is dropped.
				if path == "rejection.message" || strings.HasPrefix(path, "remove_taints") && field.Name() == "value" {
					return
				}
				if in.Descriptor() == descriptor(&pb.Attribute{}) {
					path = strings.TrimSuffix(path, "."+string(field.Name()))
				}
				value := proto.Clone(in.Interface()).ProtoReflect().Get(field)
				for _, bad := range badValues(in, field) {
					in.Set(field, bad)
					_, err := read(sent)
					if err == nil || !strings.HasPrefix(err.Field, path) {
						t.Fatalf("a bad %s gave %v", path, err)
					}
					if text := err.Error(); len(text) > 400 || strings.Contains(text, "\x1b") || !utf8.ValidString(text) {
						t.Fatalf("a bad %s gave an error that is unfit to print: %.500q", path, text)
					}
				}
				in.Set(field, value)
			})
		}
	})
}

var badTexts = []string{"\x1b[2J", "\xff", strings.Repeat("1", wire.MaxAnnotationBytes+1)}

func badValues(in protoreflect.Message, field protoreflect.FieldDescriptor) (values []protoreflect.Value) {
	if field.Kind() == protoreflect.EnumKind {
		// 257 is 1 to whatever narrows it to a byte.
		return []protoreflect.Value{protoreflect.ValueOfEnum(-1), protoreflect.ValueOfEnum(257)}
	}
	for i, text := range badTexts {
		bad, good := protoreflect.ValueOfString(text), protoreflect.ValueOfString("1")
		switch {
		case field.IsMap():
			asKey, asValue := in.NewField(field), in.NewField(field)
			if field.MapValue().Kind() != protoreflect.StringKind {
				asKey.Map().Set(bad.MapKey(), asKey.Map().NewValue())
				values = append(values, asKey)
				continue
			}
			asKey.Map().Set(bad.MapKey(), good)
			asValue.Map().Set(good.MapKey(), bad)
			values = append(values, asKey)
			if i > 0 || field.Name() != "annotations" { // an annotation may hold control characters
				values = append(values, asValue)
			}
		case field.Kind() != protoreflect.StringKind:
		case field.IsList():
			entries := in.NewField(field)
			entries.List().Append(bad)
			values = append(values, entries)
		default:
			values = append(values, bad)
		}
	}
	return values
}
