package model

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"
	"time"
)

// DefaultNamespace is the namespace of a pod that names none.
const DefaultNamespace = "default"

// Key is a pod's identity.
type Key struct{ Namespace, Name string }

// String writes the key as namespace/name.
func (k Key) String() string { return k.Namespace + "/" + k.Name }

// NamedTo names the pod in a sentence for the owners of a namespace, who may not be allowed to know of
// the pods in others.
func (k Key) NamedTo(namespace string) string {
	if k.Namespace != namespace {
		return "a pod of another namespace"
	}
	return "pod " + k.String()
}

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
	Volumes         []Volume
	Images          []string
	Priority        int32
	NeverPreempts   bool
	Exclusive       bool
	Profile         string

	Queue            string // empty for the default
	Group            *GroupSpec
	ClusterRequests  Resources
	ExpectedDuration time.Duration // zero if it is not known

	NodeName     string
	NodeSelector Labels
	OS, Arch     string
	NodeAffinity NodeAffinity
	Tolerations  Tolerations

	PodAffinity     PodAffinity
	PodAntiAffinity PodAffinity
	Spread          []SpreadConstraint
	DefaultSpread   *Selector
	Limits          []PodLimit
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

// BelongsToNode reports whether the pod is part of its node, as a DaemonSet's is: it can go to no
// other, and ignores cordons. Drains leave such a pod, and it may share with an exclusive one.
func (s *PodSpec) BelongsToNode() bool {
	required := s.NodeAffinity.Required
	pinned := s.NodeName != "" || len(required) == 1 &&
		slices.ContainsFunc(required[0].Names, func(r Requirement) bool { return r.Operator == In && len(r.Values) == 1 })
	return pinned && !s.Exclusive && s.Tolerations.Tolerate(Taint{Key: TaintUnschedulable, Effect: NoSchedule})
}

// State is where a pod is in its life.
type State uint8

// The states.
const (
	Pending  State = iota // it waits for a node
	Assigned              // it has a node, and the orchestrator has not yet said that it runs
	Running
	Lost     // its node was removed or replaced
	Evicting // it has been asked to stop
)

// String returns the state's name in lower case.
func (s State) String() string {
	return [...]string{"pending", "assigned", "running", "lost", "evicting"}[s]
}

// DefaultGracePeriod is how long a pod that does not say takes to stop.
const DefaultGracePeriod = 30 * time.Second

// Pod is all that is stored about a unit of work.
type Pod struct {
	Key
	UID            string
	Spec           *PodSpec
	Annotations    Labels
	PreferredNodes []string
	AvoidNodes     []string
	Owners         []string // nearest first
	Gates          []string // sorted
	Replaces       string   // the name of another pod of its namespace
	// Source is who submitted it. The one that created a pod keeps it.
	Source       string
	GracePeriod  time.Duration // zero for the default
	WaitDeadline time.Duration // zero for none
	Requeue      bool
	DoNotEvict   bool
	Status
}

// Ports returns the pod's ports, with the numbers that its dynamic ones have been given.
func (p *Pod) Ports() []HostPort { return NumberPorts(p.Spec.Ports, p.DynamicPorts) }

// Ready reports whether the pod can serve, provided that its node is not silent.
func (p *Pod) Ready() bool { return p.State == Running && !p.NotReady && p.CopyOf == "" }

// Status is the part of a pod that the scheduler writes.
type Status struct {
	State   State
	Overdue bool
	// Confirmed is set once the orchestrator itself has said that the pod runs on Node.
	Confirmed bool
	NotReady  bool
	Decision  Decision // why it got Node
	Node      string
	// NodeUID is, for a lost pod, the holder of Node that it was on, and NodeCIDRs that one's pod CIDRs.
	NodeUID      string
	NodeCIDRs    []netip.Prefix
	Assignment   int64
	Grants       []Grant
	DynamicPorts []uint16
	Nomination   *Nomination // only if Pending
	Eviction     *Eviction   // only if Evicting
	// StalledOn is, for a pending pod, the nodes where it gave up waiting for victims that were overdue.
	StalledOn []string
	// SparedUntil is set for a while after an eviction was refused.
	SparedUntil Time
	// Resize is set while the spec's requests are the larger of two sizes.
	Resize *Resize
	// CopyOf is, for a stray, the name of the pod that it is an unwanted copy of.
	CopyOf string
	// Original is set once the pod has been updated: a digest of what was submitted, by which a late
	// retry is still known.
	Original uint64
	// Sequence is the pod's place in the queue, among those of its priority.
	Sequence int64
	// Rejections are those since it last ran, oldest first.
	Rejections []Rejection
	// GiveUpAt is when a pending pod whose caller is waiting for the answer stops waiting.
	GiveUpAt Time
	// WaitingSince is when it was submitted, or last stopped. Its WaitDeadline runs from then.
	WaitingSince Time
	SubmittedAt  Time
	AssignedAt   Time
	StartedAt    Time
	Version      int64
}

// Resize is a new size that the orchestrator has yet to confirm.
type Resize struct {
	ID       int64
	Requests Resources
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

// Tombstone remembers that a pod is gone or, if it has no Namespace, a node. A listing that is older
// cannot then bring it back; nor, if it has a UID, can a late submit.
type Tombstone struct {
	Key
	UID      string
	At       Time
	Revision int64
}
