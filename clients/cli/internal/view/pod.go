package view

import (
	"cmp"
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/berth-scheduler/berth/clients/cli/internal/display"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// Placement is a pod's present state.
type Placement struct {
	Pod       string `json:"pod"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	UID       string `json:"uid,omitempty"`
	State     string `json:"state"`
	// Node is set only while the pod is placed. A lost pod has LastNode instead.
	Node     string `json:"node,omitempty"`
	LastNode string `json:"lastNode,omitempty"`
	// AssignmentID is written as a string: it is past 2^53, so jq and JavaScript would round a number.
	AssignmentID int64             `json:"assignmentId,omitempty,string"`
	Overdue      bool              `json:"overdue,omitempty"`
	Rejections   int32             `json:"rejections,omitempty"`
	Devices      []string          `json:"devices"`
	ShareMilli   map[string]int32  `json:"deviceShareMilli,omitempty"`
	Ports        []string          `json:"ports"`
	Requests     map[string]string `json:"requests"`
	Labels       map[string]string `json:"labels"`
	Annotations  map[string]string `json:"annotations,omitempty"`
	Version      int64             `json:"version"`

	NotReady      bool      `json:"notReady,omitempty"`
	NominatedNode string    `json:"nominatedNode,omitempty"`
	Eviction      *Eviction `json:"eviction,omitempty"`
	Resize        *Resize   `json:"resize,omitempty"`
	CopyOf        string    `json:"copyOf,omitempty"`
	Owners        []string  `json:"owners,omitempty"`
	Volumes       []string  `json:"volumes,omitempty"`
	Queue         string    `json:"queue,omitempty"`
	Group         string    `json:"group,omitempty"`
}

// Eviction is a request that a pod stop.
type Eviction struct {
	ID       int64     `json:"id,string"`
	Reason   string    `json:"reason"`
	Message  string    `json:"message"`
	Deadline time.Time `json:"deadline,omitzero"`
}

// NewEviction flattens an eviction, which may be nil.
func NewEviction(e *pb.Eviction) *Eviction {
	if e == nil {
		return nil
	}
	return &Eviction{e.GetId(), Word(e.GetReason(), "EVICTION_REASON_"), e.GetMessage(), instant(e.GetDeadline())}
}

// Resize is a size that has yet to be confirmed.
type Resize struct {
	ID       int64             `json:"id,string"`
	Requests map[string]string `json:"requests"`
}

// Pod is a placement with what only a read returns.
type Pod struct {
	Placement
	Reason        string    `json:"reason,omitempty"`
	Cause         string    `json:"cause,omitempty"`
	Gates         []string  `json:"gates,omitempty"`
	DoNotEvict    bool      `json:"doNotEvict,omitempty"`
	Source        string    `json:"source,omitempty"`
	Priority      int32     `json:"priority"`
	LastRejection string    `json:"lastRejection,omitempty"`
	SubmitTime    time.Time `json:"submitTime,omitzero"`
	AssignTime    time.Time `json:"assignTime,omitzero"`
	StartTime     time.Time `json:"startTime,omitzero"`
}

// Named is a pod's or a budget's spec, a placement, or a reference.
type Named interface {
	GetNamespace() string
	GetName() string
}

// Key returns the object's identity.
func Key(pod Named) model.Key {
	return model.Key{Namespace: cmp.Or(pod.GetNamespace(), model.DefaultNamespace), Name: pod.GetName()}
}

// Ref names the very pod that has the placement, and no later holder of its name.
func Ref(pod *pb.Placement) *pb.PodRef {
	return &pb.PodRef{Namespace: pod.GetNamespace(), Name: pod.GetName(), Uid: pod.GetUid()}
}

// Words turns an enum's name, such as REMOVAL_REASON_MOVED_AWAY, into "moved away".
func Words(value fmt.Stringer, prefix string) string {
	return strings.ToLower(strings.ReplaceAll(strings.TrimPrefix(value.String(), prefix), "_", " "))
}

// Word is like Words, but gives one word: "moved-away".
func Word(value fmt.Stringer, prefix string) string {
	return strings.ReplaceAll(Words(value, prefix), " ", "-")
}

// NewPlacement flattens a placement.
func NewPlacement(p *pb.Placement) Placement {
	entry := Placement{
		Pod:          Key(p).String(),
		Namespace:    p.GetNamespace(),
		Name:         p.GetName(),
		UID:          p.GetUid(),
		State:        Words(p.GetState(), "POD_STATE_"),
		Node:         p.GetNode(),
		AssignmentID: p.GetAssignmentId(),
		Overdue:      p.GetOverdue(),
		Rejections:   p.GetRejections(),
		Devices:      []string{},
		Ports:        []string{},
		Requests:     orEmpty(p.GetRequests()),
		Labels:       orEmpty(p.GetLabels()),
		Annotations:  p.GetAnnotations(),
		Version:      p.GetVersion(),

		NotReady:      p.GetNotReady(),
		NominatedNode: p.GetNominatedNode(),
		Eviction:      NewEviction(p.GetEviction()),
		CopyOf:        p.GetCopyOf(),
		Owners:        p.GetOwners(),
		Queue:         p.GetQueue(),
		Group:         p.GetGroup(),
	}
	if resize := p.GetResize(); resize != nil {
		entry.Resize = &Resize{resize.GetId(), orEmpty(resize.GetRequests())}
	}
	for _, volume := range p.GetVolumes() {
		entry.Volumes = append(entry.Volumes, strings.TrimPrefix(volume.GetDriver()+"/"+volume.GetId(), "/"))
	}
	if p.GetState() == pb.PodState_POD_STATE_LOST {
		entry.Node, entry.LastNode = "", entry.Node
	}
	for _, grant := range p.GetDevices() {
		entry.Devices = append(entry.Devices, grant.GetId())
		entry.ShareMilli = orEmpty(entry.ShareMilli)
		entry.ShareMilli[grant.GetId()] = grant.GetShareMilli()
	}
	for _, port := range p.GetPorts() {
		entry.Ports = append(entry.Ports, portText(port))
	}
	return entry
}

// NewPod flattens a pod.
func NewPod(pod *pb.Pod) Pod {
	entry := Pod{
		Placement:     NewPlacement(pod.GetPlacement()),
		Reason:        pod.GetPendingReason(),
		Gates:         pod.GetSpec().GetGates(),
		DoNotEvict:    pod.GetSpec().GetDoNotEvict(),
		Source:        pod.GetSource(),
		Priority:      pod.GetSpec().GetPriority(),
		LastRejection: pod.GetLastRejection(),
		SubmitTime:    instant(pod.GetSubmitTime()),
		AssignTime:    instant(pod.GetAssignTime()),
		StartTime:     instant(pod.GetStartTime()),
	}
	if cause := pod.GetPendingCause(); cause != pb.PendingCause_PENDING_CAUSE_UNSPECIFIED {
		entry.Cause = Word(cause, "PENDING_CAUSE_")
	}
	return entry
}

func instant(t *timestamppb.Timestamp) time.Time {
	if t == nil {
		return time.Time{}
	}
	return t.AsTime()
}

// portText writes [NAME=][IP:]NUMBER/PROTOCOL. A dynamic port that has no number yet is "any".
func portText(port *pb.HostPort) string {
	text := strconv.Itoa(int(port.GetPort()))
	if port.GetPort() == 0 {
		text = "any"
	}
	if ip := port.GetIp(); ip != "" && ip != "0.0.0.0" {
		text = net.JoinHostPort(ip, text)
	}
	if port.GetName() != "" {
		text = port.GetName() + "=" + text
	}
	return text + "/" + Words(cmp.Or(port.GetProtocol(), pb.Protocol_PROTOCOL_TCP), "PROTOCOL_")
}

// Grant writes a hold on a device: its id, and the share if that is not all of it.
func Grant(id string, shareMilli int32) string {
	if shareMilli == model.WholeDevice {
		return id
	}
	return fmt.Sprintf("%s(%g%%)", id, float64(shareMilli)/10)
}

// Grants writes the devices that the pod holds.
func (p *Placement) Grants() string {
	grants := make([]string, len(p.Devices))
	for i, id := range p.Devices {
		grants[i] = Grant(id, p.ShareMilli[id])
	}
	return strings.Join(grants, ",")
}

// Status writes the state, and whatever qualifies it.
func (p *Placement) Status() string {
	var s status
	s.add(p.State, true)
	s.add("stray", p.CopyOf != "")
	s.add("nominated", p.NominatedNode != "")
	s.add("not-ready", p.NotReady)
	s.add("resizing", p.Resize != nil)
	s.add("overdue", p.Overdue)
	return s.String()
}

// Demand writes what berth has asked the orchestrator to do with a placed pod, besides start it.
func (p *Placement) Demand() string {
	switch {
	case p.Eviction != nil:
		return p.Eviction.Message
	case p.Resize != nil:
		return "to be resized to " + strings.Join(display.Pairs(p.Resize.Requests), ",")
	}
	return ""
}

// Request writes the pod's request for a resource, rounded.
func (p *Placement) Request(resource string) string {
	amount, err := model.ParseAmount(resource, p.Requests[resource])
	if err != nil || resource == model.CPU {
		return p.Requests[resource]
	}
	return display.Amount(resource, float64(amount))
}

// PodTable has a row for each pod, and columns for devices and reasons if any pod has them.
func PodTable(pods []Pod, wide bool) display.Table {
	return table(pods, []column[Pod]{
		{"POD", always, func(p *Pod) string { return p.Pod }},
		{"STATE", always, func(p *Pod) string { return p.Status() }},
		{"NODE", always, func(p *Pod) string { return cmp.Or(p.Node, p.LastNode) }},
		{"QUEUE", ifAny, func(p *Pod) string { return p.Queue }},
		{"GROUP", ifAny, func(p *Pod) string { return p.Group }},
		{"CPU", always, func(p *Pod) string { return p.Request(model.CPU) }},
		{"MEMORY", always, func(p *Pod) string { return p.Request(model.Memory) }},
		{"DEVICES", ifAny, func(p *Pod) string { return p.Grants() }},
		{"AGE", always, func(p *Pod) string { return display.Age(p.SubmitTime) }},
		{"PRIORITY", when(wide), func(p *Pod) string { return strconv.Itoa(int(p.Priority)) }},
		{"PORTS", when(wide), func(p *Pod) string { return strings.Join(p.Ports, ",") }},
		{"OWNER", ifAnyWhen(wide), func(p *Pod) string { return strings.Join(p.Owners, ",") }},
		{"SOURCE", ifAnyWhen(wide), func(p *Pod) string { return p.Source }},
		{"LABELS", when(wide), func(p *Pod) string { return strings.Join(display.Pairs(p.Labels), ",") }},
		{"REASON", ifAny, func(p *Pod) string { return cmp.Or(p.Reason, p.Demand()) }},
	})
}
