// Package dump writes a cluster in the short form, so that reading it gives the same decisions.
package dump

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/berth-scheduler/berth/clients/cli/internal/files/intake"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/wire"
)

// Document is a file's sections, to be written as JSON or YAML.
type Document struct {
	Settings   item         `json:"settings"`
	Profiles   []item       `json:"profiles,omitempty"`
	Queues     []item       `json:"queues,omitempty"`
	Namespaces []item       `json:"namespaces,omitempty"`
	Budgets    []item       `json:"budgets,omitempty"`
	Nodes      []item       `json:"nodes,omitempty"`
	Pods       []item       `json:"pods,omitempty"`
	State      intake.State `json:"state"`
}

type item struct{ message proto.Message }

var _ json.Marshaler = item{}

func (i item) MarshalJSON() ([]byte, error) {
	return protojson.MarshalOptions{UseProtoNames: true}.Marshal(i.message)
}

// New describes a snapshot, whose lists it sorts. Nodes come in the order of ties, and pods in that of the queue.
func New(s core.Snapshot, now model.Time) *Document {
	slices.SortFunc(s.Queues, func(a, b *model.Queue) int { return cmp.Compare(a.Name, b.Name) })
	slices.SortFunc(s.Namespaces, func(a, b *model.Namespace) int { return cmp.Compare(a.Name, b.Name) })
	slices.SortFunc(s.Budgets, func(a, b *model.Budget) int { return a.Key.Compare(b.Key) })
	slices.SortFunc(s.Groups, func(a, b *model.Group) int { return a.Key.Compare(b.Key) })
	slices.SortFunc(s.Nodes, func(a, b *model.Node) int { return cmp.Compare(a.Slot, b.Slot) })
	slices.SortFunc(s.Pods, func(a, b *model.Pod) int { return cmp.Compare(a.Sequence, b.Sequence) })
	return &Document{
		Settings:   item{settingsOf(&s)},
		Profiles:   items(s.Settings.Profiles, func(p model.Profile) *pb.Profile { return wire.ProfileToProto(&p) }),
		Queues:     items(s.Queues, queueOf),
		Namespaces: items(s.Namespaces, namespaceOf),
		Budgets:    items(s.Budgets, wire.BudgetSpecToProto),
		Nodes:      items(s.Nodes, nodeOf),
		Pods:       items(s.Pods, podOf),
		State:      stateOf(&s, now),
	}
}

func items[T any, M proto.Message](records []T, convert func(T) M) []item {
	list := make([]item, len(records))
	for i, record := range records {
		list[i] = item{convert(record)}
	}
	return list
}

// settingsOf raises a limit that was set below what the cluster held, or it could not be read back.
func settingsOf(s *core.Snapshot) *pb.ClusterSettings {
	settings := s.Settings
	if settings.MaxNodes > 0 {
		settings.MaxNodes = max(settings.MaxNodes, int32(len(s.Nodes)))
	}
	if settings.MaxPods > 0 {
		settings.MaxPods = max(settings.MaxPods, int32(len(s.Pods)))
	}
	return wire.SettingsToProto(settings)
}

func queueOf(queue *model.Queue) *pb.QueueSpec {
	spec := wire.QueueSpecToProto(queue)
	vouchForSizes(spec.Guarantee, spec.Limit)
	return spec
}

func namespaceOf(namespace *model.Namespace) *pb.Namespace {
	spec := wire.NamespaceToProto(namespace)
	vouchForSizes(spec.Quota)
	return spec
}

// nodeOf describes a node as rules see it: with what operators have set, and its pressures' taints.
func nodeOf(node *model.Node) *pb.NodeSpec {
	seen := node.NodeSpec
	seen.Labels, seen.Taints = node.Labels.With(node.Overrides.Labels...), node.AllTaints()
	seen.Unschedulable = node.Unschedulable || node.Overrides.Cordoned
	if _, set := node.Overrides.Labels.Get(model.LabelOS); set {
		seen.OS = ""
	}
	if _, set := node.Overrides.Labels.Get(model.LabelArch); set {
		seen.Arch = ""
	}
	spec := wire.NodeSpecToProto(&seen)
	vouchForSizes(spec.Allocatable)
	return spec
}

func podOf(pod *model.Pod) *pb.PodSpec {
	spec := wire.PodSpecToProto(pod)
	vouchForSizes(spec.Requests, spec.ScoringRequests)
	for _, constraint := range spec.Spread {
		// In the API no selector counts no pods, but in a file it counts the pod's like.
		constraint.Selector = cmp.Or(constraint.Selector, noPods)
	}
	if pod.CopyOf != "" {
		spec.Requeue = new(false)
	}
	if pod.State == model.Pending {
		return spec
	}
	known := wire.PodToProto(pod, model.Wait{})
	spec.Running = &pb.Running{Node: pod.Node, Devices: known.GetPlacement().GetDevices(), StartTime: known.GetStartTime(), NotReady: pod.NotReady}
	for _, port := range pod.DynamicPorts {
		spec.Running.DynamicPorts = append(spec.Running.DynamicPorts, int32(port))
	}
	return spec
}

var noPods = &pb.LabelSelector{MatchExpressions: []*pb.Requirement{
	{Key: "none", Operator: pb.Operator_OPERATOR_EXISTS},
	{Key: "none", Operator: pb.Operator_OPERATOR_DOES_NOT_EXIST},
}}

// vouchForSizes gives an exponent to small sizes with no unit, which a reader would take for slips.
func vouchForSizes(lists ...map[string]string) {
	const digitsOfASlip = 8
	for _, resources := range lists {
		for _, name := range []string{model.Memory, "ephemeral-storage"} {
			if size := resources[name]; size != "" && size != "0" && len(size) <= digitsOfASlip && strings.Trim(size, "0123456789") == "" {
				resources[name] = size + "e0"
			}
		}
	}
}
