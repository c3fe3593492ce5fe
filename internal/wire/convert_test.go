package wire_test

import (
	"fmt"
	"net/netip"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/testing/protocmp"
	"google.golang.org/protobuf/types/known/timestamppb"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/wire"
)

const rolls = 200

func readPod(p *pb.PodSpec) (*model.Pod, *core.Error) { return wire.PodFromProto(p, true) }

func readPodToPlace(p *pb.PodToPlace) (core.PlaceRequest, *core.Error) {
	return wire.PlaceRequestFromProto(p, time.Second)
}

// writePod puts back the part of a submission that is kept as the pod's status.
func writePod(pod *model.Pod) *pb.PodSpec {
	whole := wire.PodToProto(pod, model.Wait{})
	if placement := whole.GetPlacement(); placement.GetState() == pb.PodState_POD_STATE_RUNNING {
		whole.Spec.Running = &pb.Running{Node: placement.GetNode(), Devices: placement.GetDevices(), StartTime: whole.GetStartTime(), NotReady: placement.GetNotReady()}
		whole.Spec.Running.AssignmentId = placement.GetAssignmentId()
		for i, port := range whole.GetSpec().GetPorts() {
			if port.GetPort() == 0 {
				whole.Spec.Running.DynamicPorts = append(whole.Spec.Running.DynamicPorts, placement.GetPorts()[i].GetPort())
			}
		}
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
	roundTrip(t, wire.NamespaceFromProto, wire.NamespaceToProto, &pb.Namespace{Used: map[string]string{"only": "in replies"}})
	roundTrip(t, wire.QueueFromProto, wire.QueueSpecToProto)
	roundTrip(t, wire.BudgetFromProto, wire.BudgetSpecToProto)
	roundTrip(t, wire.ProfileFromProto, wire.ProfileToProto)
}

func roundTrip[P proto.Message, M any](t *testing.T, read func(P) (M, *core.Error), write func(M) P, exempt ...proto.Message) {
	var none P
	t.Run(string(descriptor(none).Name()), func(t *testing.T) {
		d, seen := newDice(t), coverage{}
		for _, m := range exempt {
			seen.add(m)
		}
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
	readsEveryField(t, wire.HeartbeatFromProto)
	readsEveryField(t, wire.OwnerFromProto)
	readsEveryField(t, wire.BudgetRefFromProto)
	readsEveryField(t, wire.GroupRefFromProto)
	readsEveryField(t, readPodToPlace, &pb.PodSpec{Running: &pb.Running{
		Node: "never placed", Devices: []*pb.DeviceGrant{{Id: "0", ShareMilli: 1}}, StartTime: &timestamppb.Timestamp{},
		DynamicPorts: []int32{1}, NotReady: true, AssignmentId: 1,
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
		pod.Source, pod.CopyOf, pod.Nomination = "source", "original", &model.Nomination{Node: "n1"}
		pod.Eviction = &model.Eviction{ID: 5, Reason: model.Moved, Message: "make way", Deadline: 6, Destination: pod.Nomination}
		pod.Resize = &model.Resize{ID: 7, Requests: pod.Spec.Requests}
		written.add(wire.PodToProto(pod, model.Wait{Cause: model.WaitNoNodeFits, Reason: "no nodes"}))

		written.add(wire.BudgetToProto(mustRead(t, wire.BudgetFromProto, roll[*pb.BudgetSpec](d)), model.BudgetStatus{Available: 3, Required: 2}))

		totals := []model.Total{{Name: model.GPU, Amount: 2, Thousandths: 500}}
		written.add(wire.QueueToProto(model.QueueStatus{
			Queue: mustRead(t, wire.QueueFromProto, roll[*pb.QueueSpec](d)), Used: totals, Backlog: totals,
			PlacedPods: 1, PendingPods: 2, DominantResource: model.GPU, Share: 0.5, FairShare: 0.25,
		}))
		written.add(wire.GroupToProto(model.GroupStatus{Key: pod.Key, Spec: pod.Spec.Group, Members: 2, Placed: 1, Domain: pod.Spec.Labels}))

		spec := mustRead(t, wire.NodeSpecFromProto, roll[*pb.NodeSpec](d))
		spec.Source = "source"
		written.add(wire.NodeToProto(&model.Node{
			NodeSpec: *spec, RegisteredAt: 1, Version: 2, PodCIDRs: []netip.Prefix{netip.MustParsePrefix("10.0.0.0/24")},
			Overrides: model.NodeOverrides{Cordoned: true, Labels: spec.Labels, Taints: spec.Taints, Drain: &model.Drain{Since: 3, Force: true}},
			Health: model.Health{
				SilentSince: 4, UnreachableSince: 5, Pressures: []model.PressureKind{model.DiskPressure}, SetAsideUntil: 6, Faults: 7, LastFault: "broken",
			},
		}, &model.NodeUsage{
			Pods: 1, Requested: spec.Allocatable, Devices: model.Resources{{Name: "0", Amount: 500}}, Conflicts: []string{"too full"},
			Overcommitted: spec.Allocatable, LiveNumbers: spec.Numbers,
		}))
	}
	written.add(wire.MoveToProto(model.Move{State: model.MovePlanned, Destination: "n2", Wave: 1, Reason: "none"}))
	written.add(wire.ErrorToProto(&core.Error{Reason: core.InvalidField, Field: "name", Message: "is empty"}))
	written.add(&pb.ExplainPodResponse{Revision: 1, NextPageToken: "the handler's to set"})
	written.add(wire.ExplanationToProto(&model.Explanation{
		Summary: "fits", Chosen: "n1", Feasible: 1, NeverFits: true,
		Group:      &model.GroupFit{Name: "g", Needed: 3, Waiting: 2, Fitting: 1},
		Preemption: &model.Preemption{Node: "n2", Victims: []*model.Pod{{Key: model.Key{Namespace: "ns", Name: "p"}, UID: "u"}}},
		Obstacles:  []model.Obstacle{{Rule: "NodePorts", Nodes: 1, Message: "taken"}},
		Verdicts: []model.Verdict{
			{Node: "n1", Score: 7, Scores: []model.RuleScore{{Rule: "ImageLocality", Score: 7}}},
			{Node: "n2", RejectedBy: "NodePorts", Reason: "taken"},
		},
	}, 0, 2))
	for _, reply := range []proto.Message{&pb.Pod{}, &pb.Node{}, &pb.Budget{}, &pb.Queue{}, &pb.Group{}, &pb.DrainMove{}, &pb.ItemError{}, &pb.ExplainPodResponse{}} {
		written.wantAll(t, descriptor(reply), "is never written")
	}
}

func TestEverySettingComesBackFromTheCore(t *testing.T) {
	d, seen := newDice(t), coverage{}
	for range rolls {
		sent := roll[*pb.ClusterSettings](d)
		sent.Profile = new(model.ProfilePack)
		slices.Sort(sent.GetRequireSync().GetSources())
		seen.add(sent)
		s := core.New()
		want := wire.SettingsToProto(s.Settings())
		sent.ProtoReflect().Range(func(field protoreflect.FieldDescriptor, value protoreflect.Value) bool {
			want.ProtoReflect().Set(field, value)
			return true
		})
		if err := s.UpdateSettings(mustRead(t, wire.SettingsUpdateFromProto, sent)); err != nil {
			t.Fatal(err)
		}
		wantMessage(t, wire.SettingsToProto(s.Settings()), want)
	}
	seen.wantAll(t, descriptor(&pb.ClusterSettings{}), "was never tried")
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
		{`devices {memory: "1024Mi" same_attributes: ["b", "a"] alternatives {}}`, `devices {kind: "gpu" memory: "1Gi" same_attributes: ["a", "b"] alternatives {kind: "gpu" count: 1}}`},
		{`queue: "default" expected_duration {}`, ``},
		{`group {name: "g" min_size: 1 replace_timeout {seconds: 300}}`, `group {name: "g" min_size: 1 on_loss: LOSS_POLICY_REPLACE}`},
		{`gates: ["b", "a", "b"]`, `gates: ["a", "b"]`},
		{`grace_period {} wait_deadline {}`, ``},
		{`tolerations {key: "k" period {}}`, `tolerations {key: "k" period {}}`}, // zero is at once, and unset never
		{`volumes {id: "v"}`, `volumes {id: "v" access: VOLUME_ACCESS_SINGLE_NODE}`},
		{`ports {} ports {}`, `ports {protocol: PROTOCOL_TCP} ports {protocol: PROTOCOL_TCP}`},
		{`node_affinity {} pod_affinity {}`, ``},
		{`default_spread_selector {}`, `default_spread_selector {}`}, // empty picks all, and unset none
	} {
		pod := mustRead(t, readPod, parse[*pb.PodSpec](t, `name: "p" `+c.sent))
		wantMessage(t, writePod(pod), parse[*pb.PodSpec](t, `namespace: "default" name: "p" requeue: true preempt: true `+c.want))
	}
	placed := mustRead(t, readPodToPlace, parse[*pb.PodToPlace](t, `pod {name: "p" uid: "u"}`))
	wantEqual(t, "requeue of a pod to place", placed.Pod.Requeue, false)
	wantEqual(t, "a pod to place never preempts", placed.Pod.Spec.NeverPreempts, true)
}

func TestCommandsAreBroughtToNormalForm(t *testing.T) {
	settings := mustRead(t, wire.SettingsUpdateFromProto, parse[*pb.ClusterSettings](t, `require_sync {sources: ["b", "a", "b"]}
		overcommit {ratios {key: "memory" value: 1.0004} ratios {key: "cpu" value: 2.3}}
		pod_ranges {ranges {cidr: "fd00::/48"} ranges {cidr: "10.244.0.0/16"}}`))
	wantEqual(t, "settings", fmt.Sprint(*settings.RequireSync, *settings.Overcommit, *settings.PodRanges),
		"[a b] [{cpu 2300} {memory 1000}] [{10.244.0.0/16 24} {fd00::/48 64}]")

	queue := mustRead(t, wire.QueueFromProto, &pb.QueueSpec{Name: "q"})
	wantMessage(t, wire.QueueSpecToProto(queue), parse[*pb.QueueSpec](t, `name: "q" weight: 1 min_run_time {seconds: 60} reclaim: RECLAIM_FAIR_SHARE`))

	beat := mustRead(t, wire.HeartbeatFromProto, parse[*pb.NodeHeartbeat](t, `node {name: "n"}
		pressures {kind: PRESSURE_KIND_PID excess: "2k"} pressures {kind: PRESSURE_KIND_MEMORY excess: "1Ki"}`))
	wantEqual(t, "pressures", fmt.Sprint(beat.Pressures), "[{memory [] 1024} {pid [] 2000}]")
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
