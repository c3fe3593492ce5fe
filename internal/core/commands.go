package core

import (
	"time"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// NodeRef names a node. An empty UID means the present holder, and a zero ExpectedVersion any version.
type NodeRef struct {
	Name, UID       string
	ExpectedVersion int64
}

// NodeRemoval removes a node: if IfEmpty is set, only one that no pod but its own has, or has room kept on.
type NodeRemoval struct {
	NodeRef
	IfEmpty bool
}

// PodRef names a pod. An empty UID means the present holder, and a zero ExpectedVersion any version.
type PodRef struct {
	model.Key
	UID             string
	ExpectedVersion int64
	// OnlyOnNode, if not empty, hides a pod that is anywhere else.
	OnlyOnNode string
}

// NodeUpdate changes what operators have set on a node. Removals are made before additions.
type NodeUpdate struct {
	NodeRef
	Cordoned     *bool
	SetLabels    model.Labels
	RemoveLabels []string
	SetTaints    []model.Taint
	RemoveTaints []model.Taint // by key and, unless it is AnyEffect, by effect
}

// PodUpdate changes a pod. Removals are made before additions.
type PodUpdate struct {
	PodRef
	SetLabels             model.Labels
	RemoveLabels          []string
	AddGates, RemoveGates []string
	SetRequests           model.Resources
	Priority              *int32
	DoNotEvict            *bool
	// MaxPriority, if given, refuses the update of a pod whose present priority is higher.
	MaxPriority *int32
}

// Outcome is what became of an assignment.
type Outcome uint8

// The outcomes.
const (
	Started  Outcome = iota + 1 // the pod runs
	Rejected                    // it could not be started
	Stopped                     // it has stopped, and must run again
	Refused                     // it will not be stopped as an eviction asked
	Resized                     // it has its new size
)

// Report says what became of an assignment.
type Report struct {
	PodRef
	Assignment int64
	Outcome    Outcome
	Cause      model.RejectionCause // of a rejection
	Message    string               // of a rejection
	Eviction   int64                // that is refused
	Resize     int64                // that is done
	NotReady   bool                 // of a pod that runs
}

// PlaceRequest asks for a node for a pod whose caller waits for the answer.
type PlaceRequest struct {
	Pod *model.Pod
	// Wait is how long the pod may wait for room. It is tried at least once.
	Wait time.Duration
	// Reject, if its Assignment is not zero, is an earlier answer that did not work.
	Reject model.Rejection
}

// SettingsUpdate changes the settings that are not nil.
type SettingsUpdate struct {
	ExpectedVersion                                  int64
	Profile                                          *string
	AutoConfirm                                      *bool
	ConfirmTimeout                                   *time.Duration
	MaxAttempts                                      *int32
	MaxNodes, MaxPods, MaxItemsPerSecond, MaxStreams *int32
	MaxUnconfirmed                                   *int32
	PausePlacements                                  *bool
	PauseEvictions                                   *bool
	HeartbeatTimeout                                 *time.Duration
	SilenceToleration                                *time.Duration
	RequireSync                                      *[]string
	MaxRemovalPercent                                *int32
	Overcommit                                       *model.Resources
	Resources                                        *model.Resources
	StarvationTimeout                                *time.Duration
	PodRanges                                        *[]model.PodRange
}

// Result is the outcome of a command on a node or a pod.
type Result[T any] struct {
	// Object holds the name after the command, even if that failed, and is nil if nothing does.
	// Later commands may change it in place until the next Commit, and never after.
	Object  *T
	Changed bool
	Created bool
	Err     *Error
}
