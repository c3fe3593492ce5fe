package wire_test

import (
	"reflect"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/testing/protocmp"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/berth-scheduler/berth/core"
	"github.com/berth-scheduler/berth/core/model"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/wire"
)

const rolls = 200

func readPod(p *pb.PodSpec) (*model.Pod, *core.Error) { return wire.PodFromProto(p, true) }

func readPodToPlace(p *pb.PodToPlace) (core.PlaceRequest, *core.Error) {
	return wire.PlaceRequestFromProto(p, time.Second)
}

// writePod puts back the part of a submission that is kept as the pod's status.
func writePod(pod *model.Pod) *pb.PodSpec {
	whole := wire.PodToProto(pod, "")
	if placement := whole.GetPlacement(); placement.GetState() == pb.PodState_POD_STATE_RUNNING {
		whole.Spec.Running = &pb.Running{Node: placement.GetNode(), Devices: placement.GetDevices(), StartTime: whole.GetStartTime()}
	}
	return whole.GetSpec()
}

func mustRead[P, M any](t *testing.T, read func(P) (M, *core.Error), message P) M {
	t.Helper()
	converted, err := read(message)
	if err != nil {
		t.Fatalf("%v\nin %v", err, message)
	}
	return converted
}

func wantMessage(t *testing.T, got, want proto.Message) {
	t.Helper()
	if !proto.Equal(got, want) {
		t.Fatalf("-want +got:\n%s", cmp.Diff(want, got, protocmp.Transform()))
	}
}

func TestEveryFieldSurvivesTheRoundTrip(t *testing.T) {
	roundTrip(t, readPod, writePod)
	roundTrip(t, wire.NodeSpecFromProto, wire.NodeSpecToProto)
	roundTrip(t, wire.NamespaceFromProto, wire.NamespaceToProto)
}

func roundTrip[P proto.Message, M any](t *testing.T, read func(P) (M, *core.Error), write func(M) P) {
	var none P
	t.Run(string(descriptor(none).Name()), func(t *testing.T) {
		d, seen := newDice(t), coverage{}
		for range rolls {
			sent := roll[P](d)
			seen.add(sent)
			in := proto.CloneOf(sent)
			converted := mustRead(t, read, in)
			wantMessage(t, in, sent)

			// The model may share nothing with the messages on either side of it.
			scribble(in)
			scribble(write(converted))
			wantMessage(t, write(converted), sent)
			if again := mustRead(t, read, sent); !reflect.DeepEqual(again, converted) {
				t.Fatalf("two readings differ, so a retry would not be recognised: %v", sent)
			}
		}
		seen.wantAll(t, descriptor(none), "was never tried")
	})
}

// scribble overwrites the lists of strings in a message, in place.
func scribble(m proto.Message) {
	visit(m.ProtoReflect(), "", func(_ string, in protoreflect.Message, field protoreflect.FieldDescriptor) {
		if field.IsList() && field.Kind() == protoreflect.StringKind {
			in.Get(field).List().Set(0, protoreflect.ValueOfString("scribble"))
		}
	})
}

// Commands are never converted back, so each field must show that it changes the outcome.
func TestEveryFieldOfACommandIsRead(t *testing.T) {
	readsEveryField(t, wire.NodeUpdateFromProto)
	readsEveryField(t, wire.NodeRemovalFromProto)
	readsEveryField(t, wire.PodUpdateFromProto)
	readsEveryField(t, wire.PodReleaseFromProto)
	readsEveryField(t, wire.ReportFromProto)
	readsEveryField(t, wire.SettingsUpdateFromProto)
	readsEveryField(t, wire.SelectorFromProto)
	readsEveryField(t, readPodToPlace, &pb.PodSpec{Running: &pb.Running{
		Node: "never placed", Devices: []*pb.DeviceGrant{{Id: "0", ShareMilli: 1}}, StartTime: &timestamppb.Timestamp{},
	}})
}

func readsEveryField[P proto.Message, M any](t *testing.T, read func(P) (M, *core.Error), exempt ...proto.Message) {
	var none P
	t.Run(string(descriptor(none).Name()), func(t *testing.T) {
		d, matters := newDice(t), coverage{}
		for _, m := range exempt {
			matters.add(m)
		}
		for range rolls {
			sent := roll[P](d)
			whole := mustRead(t, read, sent)
			visit(sent.ProtoReflect(), "", func(_ string, in protoreflect.Message, field protoreflect.FieldDescriptor) {
				if matters[field.FullName()] {
					return
				}
				value := proto.Clone(in.Interface()).ProtoReflect().Get(field)
				in.Clear(field)
				without, err := read(sent)
				matters[field.FullName()] = err != nil || !reflect.DeepEqual(without, whole)
				in.Set(field, value)
			})
		}
		matters.wantAll(t, descriptor(none), "makes no difference")
	})
}

func TestEveryFieldOfAReplyIsWritten(t *testing.T) {
	d, written := newDice(t), coverage{}
	for range rolls {
		sent := roll[*pb.PodSpec](d)
		written.add(sent) // a spec has a test of its own, and is returned without `running`
		pod := mustRead(t, readPod, sent)
		pod.Assignment, pod.Version, pod.SubmittedAt, pod.AssignedAt, pod.Overdue = 1, 2, 3, 4, true
		pod.Rejections = []model.Rejection{{Message: "no room"}}
		written.add(wire.PodToProto(pod, "no nodes"))

		spec := mustRead(t, wire.NodeSpecFromProto, roll[*pb.NodeSpec](d))
		written.add(wire.NodeToProto(
			&model.Node{NodeSpec: *spec, Overrides: model.NodeOverrides{Cordoned: true, Labels: spec.Labels, Taints: spec.Taints}, RegisteredAt: 1, Version: 2},
			&model.NodeUsage{Pods: 1, Requested: spec.Allocatable, Devices: model.Resources{{Name: "0", Amount: 500}}, Conflicts: []string{"too full"}}))
	}
	written.add(wire.SettingsToProto(model.DefaultSettings()))
	written.add(wire.ErrorToProto(&core.Error{Reason: core.InvalidField, Field: "name", Message: "is empty"}))
	written.add(&pb.ExplainPodResponse{Revision: 1, NextPageToken: "the handler's to set"})
	written.add(wire.ExplanationToProto(&model.Explanation{
		Summary: "fits", Chosen: "n1", Feasible: 1, NeverFits: true,
		Obstacles: []model.Obstacle{{Rule: "NodePorts", Nodes: 1, Message: "taken"}},
		Verdicts: []model.Verdict{
			{Node: "n1", Score: 7, Scores: []model.RuleScore{{Rule: "ImageLocality", Score: 7}}},
			{Node: "n2", RejectedBy: "NodePorts", Reason: "taken"},
		},
	}, 0, 2))
	for _, reply := range []proto.Message{&pb.Pod{}, &pb.Node{}, &pb.ClusterSettings{}, &pb.ItemError{}, &pb.ExplainPodResponse{}} {
		written.wantAll(t, descriptor(reply), "is never written")
	}
}

// A round trip would not notice two enums that are numbered differently.
func TestEnumsKeepTheirMeaning(t *testing.T) {
	for name, want := range map[string]model.Operator{
		"IN": model.In, "NOT_IN": model.NotIn, "EXISTS": model.Exists, "DOES_NOT_EXIST": model.DoesNotExist,
		"GT": model.GreaterThan, "LT": model.LessThan, "GE": model.AtLeast, "LE": model.AtMost,
	} {
		values := `values: "1"`
		if strings.Contains(name, "EXIST") {
			values = ""
		}
		pod := mustRead(t, readPod, parse[*pb.PodSpec](t, `name: "p" devices {selector {key: "k" operator: OPERATOR_`+name+" "+values+`}}`))
		wantEqual(t, name, pod.Spec.Devices[0].Selector[0].Operator, want)
	}
	for name, want := range map[string]model.Effect{"NO_SCHEDULE": model.NoSchedule, "PREFER_NO_SCHEDULE": model.PreferNoSchedule, "NO_EXECUTE": model.NoExecute} {
		node := mustRead(t, wire.NodeSpecFromProto, parse[*pb.NodeSpec](t, `name: "n" taints {key: "k" effect: TAINT_EFFECT_`+name+`}`))
		wantEqual(t, name, node.Taints[0].Effect, want)
	}
	for name, want := range map[string]model.Protocol{"UNSPECIFIED": model.TCP, "TCP": model.TCP, "UDP": model.UDP, "SCTP": model.SCTP} {
		pod := mustRead(t, readPod, parse[*pb.PodSpec](t, `name: "p" ports {port: 80 protocol: PROTOCOL_`+name+`}`))
		wantEqual(t, name, pod.Spec.Ports[0].Protocol, want)
	}
	const report = `pod {name: "p"} assignment_id: 1 outcome: OUTCOME_`
	for name, want := range map[string]model.RejectionCause{
		"UNSPECIFIED": model.NodeBusy, "NODE_BUSY": model.NodeBusy, "NODE_FAULT": model.NodeFault, "POD_FAULT": model.PodFault,
	} {
		got := mustRead(t, wire.ReportFromProto, parse[*pb.PodReport](t, report+`REJECTED rejection {cause: REJECTION_CAUSE_`+name+`}`))
		wantEqual(t, name, got.Cause, want)
	}
	for name, want := range map[string]core.Outcome{"RUNNING": core.Started, "REJECTED": core.Rejected, "STOPPED": core.Stopped} {
		wantEqual(t, name, mustRead(t, wire.ReportFromProto, parse[*pb.PodReport](t, report+name)).Outcome, want)
	}
	for state := range model.Lost + 1 {
		wantEqual(t, state.String(), wire.StateToProto(state).String(), "POD_STATE_"+strings.ToUpper(state.String()))
	}
}

func wantEqual[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func TestEachRefusalHasAReasonOfItsOwnAndACode(t *testing.T) {
	seen := map[pb.ErrorReason]bool{pb.ErrorReason_ERROR_REASON_UNSPECIFIED: true}
	for reason := core.InvalidField; reason <= core.LimitReached; reason++ {
		item := wire.ErrorToProto(&core.Error{Reason: reason})
		if code := codes.Code(item.GetCode()); seen[item.GetReason()] || code == codes.OK || code == codes.Unknown {
			t.Errorf("reason %d became %v", reason, item)
		}
		seen[item.GetReason()] = true
	}
	wantEqual(t, "an unknown reason", codes.Code(wire.ErrorToProto(&core.Error{Reason: 200}).GetCode()), codes.Unknown)
}

func TestPodsAreBroughtToNormalForm(t *testing.T) {
	for _, c := range []struct{ sent, want string }{
		{`requests {key: "cpu" value: "0.5"} requests {key: "memory" value: "1024Mi"}`, `requests {key: "cpu" value: "500m"} requests {key: "memory" value: "1Gi"}`},
		{`devices {}`, `devices {kind: "gpu" count: 1}`},
		{`devices {share_milli: 1000}`, `devices {kind: "gpu" count: 1}`},
		{`ports {port: 80 ip: "0.0.0.0"}`, `ports {port: 80 protocol: PROTOCOL_TCP}`},
		{`ports {port: 80 ip: "::ffff:192.0.2.1"}`, `ports {port: 80 protocol: PROTOCOL_TCP ip: "192.0.2.1"}`},
		{`spread {topology_key: "zone"}`, `spread {topology_key: "zone" max_skew: 1}`},
		{`running {node: "n1" devices {id: "0"}}`, `running {node: "n1" devices {id: "0" share_milli: 1000}}`},
		{`node_affinity {} pod_affinity {}`, ``},
		{`default_spread_selector {}`, `default_spread_selector {}`}, // empty picks all, and unset none
	} {
		pod := mustRead(t, readPod, parse[*pb.PodSpec](t, `name: "p" `+c.sent))
		wantMessage(t, writePod(pod), parse[*pb.PodSpec](t, `namespace: "default" name: "p" requeue: true `+c.want))
	}
	placed := mustRead(t, readPodToPlace, parse[*pb.PodToPlace](t, `pod {name: "p" uid: "u"}`))
	wantEqual(t, "requeue of a pod to place", placed.Pod.Requeue, false)
}

func TestARejectionsMessageIsMended(t *testing.T) {
	report := parse[*pb.PodReport](t, `pod {name: "p"} assignment_id: 1 outcome: OUTCOME_REJECTED`)
	report.Rejection = &pb.Rejection{Message: "a\nb\x1b[0m\xff" + strings.Repeat("é", wire.MaxMessageBytes)}
	got := mustRead(t, wire.ReportFromProto, report).Message
	if !strings.HasPrefix(got, "a b [0m\uFFFDé") || !strings.HasSuffix(got, "é...") || len(got) > wire.MaxMessageBytes || !utf8.ValidString(got) {
		t.Errorf("got %q", got)
	}
}

func TestExplanationsArePaged(t *testing.T) {
	explanation := &model.Explanation{Verdicts: []model.Verdict{{Node: "a"}, {Node: "b"}, {Node: "c"}}}
	for page, want := range map[[2]int]string{{0, 2}: "ab", {2, 2}: "c", {9, 2}: "", {-1, 1}: "a", {0, -1}: ""} {
		response := wire.ExplanationToProto(explanation, page[0], page[1])
		var got strings.Builder
		for _, verdict := range response.GetNodes() {
			got.WriteString(verdict.GetNode())
		}
		if got.String() != want || response.GetTotalNodes() != 3 {
			t.Errorf("offset and limit %v gave %v, want the nodes %q of 3", page, response, want)
		}
	}
}
