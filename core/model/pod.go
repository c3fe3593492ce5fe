package model

import (
	"cmp"
	"slices"
	"strings"
)

// DefaultNamespace is the namespace of a pod that names none.
const DefaultNamespace = "default"

// Key is a pod's identity.
type Key struct{ Namespace, Name string }

// String writes the key as namespace/name.
func (k Key) String() string { return k.Namespace + "/" + k.Name }

// Compare orders keys by namespace, and then by name.
func (k Key) Compare(other Key) int {
	return cmp.Or(strings.Compare(k.Namespace, other.Namespace), strings.Compare(k.Name, other.Name))
}

// PodSpec is all that the rules read of a pod. Pods of one namespace with equal specs are twins:
// the scheduler gives them one shared PodSpec, and does its work for them once.
type PodSpec struct {
	Labels          Labels
	Requests        Resources
	ScoringRequests Resources
	Devices         []DeviceRequest
	Ports           []HostPort
	Images          []string
	Priority        int32
	Profile         string

	NodeName     string
	NodeSelector Labels
	OS, Arch     string
	NodeAffinity NodeAffinity
	Tolerations  Tolerations

	PodAffinity     PodAffinity
	PodAntiAffinity PodAffinity
	Spread          []SpreadConstraint
	DefaultSpread   *Selector
}

// SelectsNode reports whether the pod's node selector, platform and required node affinity allow
// the node with this name and these labels.
func (s *PodSpec) SelectsNode(name string, labels Labels) bool {
	if !hasAll(labels, s.NodeSelector) ||
		s.OS != "" && !hasAll(labels, Labels{{LabelOS, s.OS}}) ||
		s.Arch != "" && !hasAll(labels, Labels{{LabelArch, s.Arch}}) {
		return false
	}
	required := s.NodeAffinity.Required
	return len(required) == 0 || slices.ContainsFunc(required, func(t NodeTerm) bool { return t.Matches(name, labels) })
}

// State is where a pod is in its life.
type State uint8

// The states.
const (
	Pending  State = iota // it waits for a node
	Assigned              // it has a node, and the orchestrator has not yet said that it runs
	Running
	Lost // its node was removed or replaced
)

// String returns the state's name in lower case.
func (s State) String() string { return [...]string{"pending", "assigned", "running", "lost"}[s] }

// Pod is all that is stored about a unit of work.
type Pod struct {
	Key
	UID            string
	Spec           *PodSpec
	Annotations    Labels
	PreferredNodes []string
	AvoidNodes     []string
	Requeue        bool
	Status
}

// Status is the part of a pod that the scheduler writes.
type Status struct {
	State   State
	Overdue bool
	// Updated is set once the spec differs from the one submitted.
	Updated bool
	Node    string
	// NodeUID is, for a lost pod, the holder of Node that it was on.
	NodeUID    string
	Assignment int64
	Grants     []Grant
	// Sequence is the pod's place in the queue, among those of its priority.
	Sequence int64
	// Rejections are those since it last ran, oldest first.
	Rejections []Rejection
	// GiveUpAt is when a pending pod whose caller is waiting for the answer stops waiting.
	GiveUpAt    Time
	SubmittedAt Time
	AssignedAt  Time
	StartedAt   Time
	Version     int64
}

// RejectionCause is whose fault it was that a pod could not be started.
type RejectionCause uint8

// The causes.
const (
	NodeBusy RejectionCause = iota
	NodeFault
	PodFault
)

// Rejection is an assignment that did not work.
type Rejection struct {
	Assignment int64
	Node       string
	Cause      RejectionCause
	Message    string
	At         Time
}

// Tombstone remembers a pod that is gone, so that a late submit cannot bring it back.
type Tombstone struct {
	Key
	UID string
	At  Time
}
