package view

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/berth-scheduler/berth/clients/cli/internal/display"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/wire"
)

// Node is a node's state, with what only a read returns.
type Node struct {
	NodeState
	Pods          int32              `json:"pods"`
	Allocation    Allocations        `json:"allocation"`
	Overcommitted map[string]string  `json:"overcommitted,omitempty"`
	Requested     map[string]string  `json:"requested"`
	Devices       []Device           `json:"devices"`
	Conflicts     []string           `json:"conflicts"`
	LiveNumbers   map[string]float64 `json:"liveNumbers,omitempty"`

	// Model is the same node for callers that need more, and Usage what its pods hold.
	Model *model.Node     `json:"-"`
	Usage model.NodeUsage `json:"-"`
}

// NodeState is a machine as the rules see it: what it reports, with what operators have set.
type NodeState struct {
	Node          string `json:"node"`
	UID           string `json:"uid,omitempty"`
	Cordoned      bool   `json:"cordoned"`
	Unschedulable bool   `json:"unschedulable"`
	Drain         *Drain `json:"drain,omitempty"`
	Health
	Allocatable  map[string]string  `json:"allocatable"`
	Labels       map[string]string  `json:"labels"`
	Taints       []string           `json:"taints"`
	Addresses    []string           `json:"addresses,omitempty"`
	PodCIDRs     []string           `json:"podCidrs,omitempty"`
	PortRange    string             `json:"portRange,omitempty"`
	VolumeLimits map[string]int32   `json:"volumeLimits,omitempty"`
	Numbers      map[string]float64 `json:"numbers,omitempty"`
	Source       string             `json:"source,omitempty"`
	Version      int64              `json:"version"`
	RegisterTime time.Time          `json:"registerTime,omitzero"`

	AvailableUntil time.Time `json:"availableUntil,omitzero"`
}

// Health is what berth has concluded about a node.
type Health struct {
	Heartbeats      bool      `json:"heartbeats,omitempty"`
	SilentTime      time.Time `json:"silentTime,omitzero"`
	UnreachableTime time.Time `json:"unreachableTime,omitzero"`
	Pressures       []string  `json:"pressures,omitempty"`
	SetAsideUntil   time.Time `json:"setAsideUntil,omitzero"`
	Faults          int32     `json:"faults,omitempty"`
	LastFault       string    `json:"lastFault,omitempty"`
}

func newHealth(node *pb.Node) Health {
	h := node.GetHealth()
	health := Health{
		Heartbeats:      node.GetSpec().GetHeartbeats(),
		SilentTime:      instant(h.GetSilentTime()),
		UnreachableTime: instant(h.GetUnreachableTime()),
		SetAsideUntil:   instant(h.GetSetAsideUntil()),
		Faults:          h.GetFaults(),
		LastFault:       h.GetLastFault(),
	}
	for _, kind := range h.GetPressures() {
		health.Pressures = append(health.Pressures, Word(kind, "PRESSURE_KIND_"))
	}
	return health
}

// Drain is an order to empty a node.
type Drain struct {
	StartTime time.Time `json:"startTime"`
	Force     bool      `json:"force"`
}

// Device is one of a node's devices.
type Device struct {
	ID         string            `json:"id"`
	Kind       string            `json:"kind"`
	UsedMilli  int64             `json:"usedMilli"`
	Attributes map[string]string `json:"attributes"`
	Unhealthy  bool              `json:"unhealthy,omitempty"`
}

// NewNode flattens a node.
func NewNode(node *pb.Node) (Node, error) {
	spec, refused := wire.NodeSpecFromProto(node.GetSpec())
	if refused != nil {
		return Node{}, fmt.Errorf("cannot read node %q as the server sent it: %w", node.GetSpec().GetName(), refused)
	}
	whole := &model.Node{NodeSpec: *spec, Overrides: overrides(node.GetOverrides())}
	entry := Node{
		NodeState:     newNodeState(node, whole),
		Pods:          node.GetUsage().GetPods(),
		Overcommitted: node.GetUsage().GetOvercommitted(),
		Requested:     orEmpty(node.GetUsage().GetRequested()),
		Devices:       []Device{},
		Conflicts:     append([]string{}, node.GetUsage().GetConflicts()...),
		LiveNumbers:   node.GetLiveNumbers(),
		Model:         whole,
		Usage:         usage(node.GetUsage()),
	}
	var tally Tally
	tally.Add(spec, entry.Usage)
	entry.Allocation = tally.Allocations()
	for _, device := range spec.Devices {
		attributes := map[string]string{}
		for _, attribute := range device.Attributes {
			attributes[attribute.Name] = attribute.Value
		}
		used := node.GetUsage().GetDeviceShareMilli()[device.ID]
		entry.Devices = append(entry.Devices, Device{device.ID, device.Kind, used, attributes, device.Unhealthy})
	}
	return entry, nil
}

func newNodeState(node *pb.Node, whole *model.Node) NodeState {
	spec := node.GetSpec()
	state := NodeState{
		Node:          whole.Name,
		UID:           whole.UID,
		Cordoned:      whole.Overrides.Cordoned,
		Unschedulable: whole.Unschedulable,
		Health:        newHealth(node),
		Allocatable:   orEmpty(spec.GetAllocatable()),
		Labels:        whole.AllLabels().Map(),
		Taints:        []string{},
		Addresses:     spec.GetAddresses(),
		PodCIDRs:      node.GetPodCidrs(),
		VolumeLimits:  spec.GetVolumeLimits(),
		Numbers:       spec.GetNumbers(),
		Source:        node.GetSource(),
		Version:       node.GetVersion(),
		RegisterTime:  instant(node.GetRegisterTime()),

		AvailableUntil: instant(spec.GetAvailableUntil()),
	}
	for _, taint := range whole.AllTaints() {
		state.Taints = append(state.Taints, taint.String())
	}
	if drain := node.GetOverrides().GetDrain(); drain != nil {
		state.Drain = &Drain{instant(drain.GetStartTime()), drain.GetForce()}
	}
	if ports := spec.GetPortRange(); ports != nil {
		state.PortRange = fmt.Sprintf("%d-%d", ports.GetFirst(), ports.GetLast())
	}
	return state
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
	out := model.NodeUsage{Pods: int(held.GetPods()), Requested: resources(held.GetRequested()), Overcommitted: resources(held.GetOvercommitted())}
	for id, share := range held.GetDeviceShareMilli() {
		out.Devices = append(out.Devices, model.Resource{Name: id, Amount: share})
	}
	return out
}

func resources(quantities map[string]string) (out model.Resources) {
	for _, name := range slices.Sorted(maps.Keys(quantities)) {
		amount, _ := model.ParseAmount(name, quantities[name]) // the server wrote it with FormatAmount
		out = append(out, model.Resource{Name: name, Amount: amount})
	}
	return out
}

// hindrances returns all that keeps new pods off the node, besides taints.
func (n *Node) hindrances() (s status) {
	s.add("draining", n.Drain != nil)
	s.add("cordoned", n.Cordoned && n.Drain == nil)
	s.add("unschedulable", n.Unschedulable)
	s.add("silent", !n.SilentTime.IsZero())
	s.add("set-aside", !n.SetAsideUntil.IsZero())
	for _, kind := range n.Pressures {
		s.add(kind+"-pressure", true)
	}
	return s
}

// Status says whether the node takes new pods, and whether its pods hold more than it has.
func (n *Node) Status() string {
	s := n.hindrances()
	s.add("unhealthy-devices", slices.ContainsFunc(n.Model.Devices, func(d model.Device) bool { return d.Unhealthy }))
	s.add("overfull", len(n.Conflicts) > 0)
	return cmp.Or(s.String(), "ready")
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
		{"UNTIL", ifAny, func(n *Node) string { return timestamp(n.AvailableUntil) }},
		{"TAINTS", ifAny, func(n *Node) string { return strings.Join(n.Taints, ",") }},
		{"ADDRESSES", ifAnyWhen(wide), func(n *Node) string { return strings.Join(n.Addresses, ",") }},
		{"POD-CIDRS", ifAnyWhen(wide), func(n *Node) string { return strings.Join(n.PodCIDRs, ",") }},
		{"SOURCE", ifAnyWhen(wide), func(n *Node) string { return n.Source }},
		{"LABELS", when(wide), func(n *Node) string { return strings.Join(display.Pairs(n.Labels), ",") }},
	})
}
