package view

import (
	"fmt"
	"iter"
	"strconv"
	"strings"
	"time"

	"github.com/berth-scheduler/berth/clients/cli/internal/display"
	"github.com/berth-scheduler/berth/core/model"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/wire"
)

// Node is a machine as the rules see it: what it reports, with what operators have set.
type Node struct {
	Node          string            `json:"node"`
	UID           string            `json:"uid,omitempty"`
	Cordoned      bool              `json:"cordoned"`
	Unschedulable bool              `json:"unschedulable"`
	Pods          int32             `json:"pods"`
	Allocation    Allocations       `json:"allocation"`
	Allocatable   map[string]string `json:"allocatable"`
	Requested     map[string]string `json:"requested"`
	Devices       []Device          `json:"devices"`
	Labels        map[string]string `json:"labels"`
	Taints        []string          `json:"taints"`
	Conflicts     []string          `json:"conflicts"`
	Version       int64             `json:"version"`
	RegisterTime  time.Time         `json:"registerTime,omitzero"`

	// Model is the same node for callers that need more, and Usage what its pods hold.
	Model *model.Node     `json:"-"`
	Usage model.NodeUsage `json:"-"`
}

// Device is one of a node's devices.
type Device struct {
	ID         string            `json:"id"`
	Kind       string            `json:"kind"`
	UsedMilli  int64             `json:"usedMilli"`
	Attributes map[string]string `json:"attributes"`
}

// NewNode flattens a node.
func NewNode(node *pb.Node) (Node, error) {
	spec, refused := wire.NodeSpecFromProto(node.GetSpec())
	if refused != nil {
		return Node{}, fmt.Errorf("cannot read node %q as the server sent it: %w", node.GetSpec().GetName(), refused)
	}
	whole := &model.Node{NodeSpec: *spec, Overrides: overrides(node.GetOverrides())}
	entry := Node{
		Node:          spec.Name,
		UID:           spec.UID,
		Cordoned:      whole.Overrides.Cordoned,
		Unschedulable: spec.Unschedulable,
		Pods:          node.GetUsage().GetPods(),
		Allocatable:   orEmpty(node.GetSpec().GetAllocatable()),
		Requested:     orEmpty(node.GetUsage().GetRequested()),
		Devices:       []Device{},
		Labels:        whole.AllLabels().Map(),
		Taints:        []string{},
		Conflicts:     append([]string{}, node.GetUsage().GetConflicts()...),
		Version:       node.GetVersion(),
		RegisterTime:  instant(node.GetRegisterTime()),
		Model:         whole,
		Usage:         usage(node.GetUsage()),
	}
	var tally Tally
	tally.Add(spec, entry.Usage)
	entry.Allocation = tally.Allocations()
	for _, taint := range whole.AllTaints() {
		entry.Taints = append(entry.Taints, taint.String())
	}
	for _, device := range spec.Devices {
		attributes := map[string]string{}
		for _, attribute := range device.Attributes {
			attributes[attribute.Name] = attribute.Value
		}
		used := node.GetUsage().GetDeviceShareMilli()[device.ID]
		entry.Devices = append(entry.Devices, Device{device.ID, device.Kind, used, attributes})
	}
	return entry, nil
}

// NewNodes flattens a listing.
func NewNodes(list iter.Seq2[*pb.Node, error]) ([]Node, error) {
	nodes := []Node{}
	for node, err := range list {
		if err != nil {
			return nil, err
		}
		entry, err := NewNode(node)
		if err != nil {
			return nil, err
		}
		nodes = append(nodes, entry)
	}
	return nodes, nil
}

var effects = map[pb.TaintEffect]model.Effect{
	pb.TaintEffect_TAINT_EFFECT_NO_SCHEDULE:        model.NoSchedule,
	pb.TaintEffect_TAINT_EFFECT_PREFER_NO_SCHEDULE: model.PreferNoSchedule,
	pb.TaintEffect_TAINT_EFFECT_NO_EXECUTE:         model.NoExecute,
}

// Taint converts a taint, whose String is then in the notation that commands take.
func Taint(taint *pb.Taint) model.Taint {
	return model.Taint{Key: taint.GetKey(), Value: taint.GetValue(), Effect: effects[taint.GetEffect()]}
}

func overrides(set *pb.NodeOverrides) model.NodeOverrides {
	out := model.NodeOverrides{Cordoned: set.GetCordoned(), Labels: model.NewLabels(set.GetLabels())}
	for _, taint := range set.GetTaints() {
		out.Taints = append(out.Taints, Taint(taint))
	}
	return out
}

func usage(held *pb.NodeUsage) model.NodeUsage {
	out := model.NodeUsage{Pods: int(held.GetPods())}
	for name, quantity := range held.GetRequested() {
		amount, _ := model.ParseAmount(name, quantity) // the server wrote it with FormatAmount
		out.Requested = append(out.Requested, model.Resource{Name: name, Amount: amount})
	}
	for id, share := range held.GetDeviceShareMilli() {
		out.Devices = append(out.Devices, model.Resource{Name: id, Amount: share})
	}
	return out
}

// Status says whether the node takes new pods, and whether its pods hold more than it has.
func (n *Node) Status() string {
	var words []string
	if n.Cordoned {
		words = append(words, "cordoned")
	}
	if n.Unschedulable {
		words = append(words, "unschedulable")
	}
	if len(n.Conflicts) > 0 {
		words = append(words, "overcommitted")
	}
	if words == nil {
		return "ready"
	}
	return strings.Join(words, ",")
}

func (n *Node) resourceCell(name string) string {
	for _, a := range n.Allocation {
		if a.Resource == name && !a.Device {
			return a.String()
		}
	}
	return ""
}

func (n *Node) deviceCell() string {
	var kinds []string
	for _, a := range n.Allocation {
		if a.Device {
			kinds = append(kinds, a.Resource+"="+a.String())
		}
	}
	return strings.Join(kinds, ",")
}

// NodeTable has a row for each node, with amounts as used/total.
func NodeTable(nodes []Node, wide bool) display.Table {
	return table(nodes, []column[Node]{
		{"NODE", always, func(n *Node) string { return n.Node }},
		{"STATUS", always, (*Node).Status},
		{"ZONE", ifAny, func(n *Node) string { return n.Labels[model.LabelZone] }},
		{"PODS", always, func(n *Node) string { return strconv.Itoa(int(n.Pods)) }},
		{"CPU", always, func(n *Node) string { return n.resourceCell(model.CPU) }},
		{"MEMORY", always, func(n *Node) string { return n.resourceCell(model.Memory) }},
		{"DEVICES", ifAny, (*Node).deviceCell},
		{"AGE", when(wide), func(n *Node) string { return display.Age(n.RegisterTime) }},
		{"TAINTS", ifAny, func(n *Node) string { return strings.Join(n.Taints, ",") }},
		{"LABELS", when(wide), func(n *Node) string { return strings.Join(display.Pairs(n.Labels), ",") }},
	})
}
