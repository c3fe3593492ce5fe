package model

import "time"

// Effect is what a taint does to a pod that does not tolerate it.
type Effect uint8

// The effects. AnyEffect is for tolerations and removals only.
const (
	AnyEffect Effect = iota
	NoSchedule
	PreferNoSchedule
	NoExecute
)

// String returns Kubernetes' name for the effect.
func (e Effect) String() string {
	return [...]string{"", "NoSchedule", "PreferNoSchedule", "NoExecute"}[e]
}

// Keys of taints that berth takes a node to have, though they are not listed on it.
const (
	TaintUnschedulable = "node.kubernetes.io/unschedulable" // NoSchedule, when it is cordoned
	TaintUnreachable   = "node.kubernetes.io/unreachable"   // NoExecute, when it has been silent
)

// Taint keeps pods that do not tolerate it away from a node.
type Taint struct {
	Key, Value string
	Effect     Effect
}

// String writes the taint as key=value:Effect.
func (t Taint) String() string {
	if t.Value == "" {
		return t.Key + ":" + t.Effect.String()
	}
	return t.Key + "=" + t.Value + ":" + t.Effect.String()
}

// DatedTaint is a taint with the time at which it appeared.
type DatedTaint struct {
	Taint
	Since Time
}

// Toleration lets a pod ignore the taints that it matches. An empty Key matches every key.
type Toleration struct {
	Key, Value string
	AnyValue   bool
	Effect     Effect
	// If it Expires, the pod may stay only for Period under a NoExecute taint.
	Expires bool
	Period  time.Duration
}

// Tolerations is all of a pod's tolerations.
type Tolerations []Toleration

// Tolerate reports whether any of them matches the taint.
func (ts Tolerations) Tolerate(taint Taint) bool { return ts.For(taint) != nil }

// For returns the first of them that matches the taint, or nil.
func (ts Tolerations) For(taint Taint) *Toleration {
	for i := range ts {
		if ts[i].matches(taint) {
			return &ts[i]
		}
	}
	return nil
}

// Blocker returns the first of the taints that keeps the pod off their node.
func (ts Tolerations) Blocker(taints []Taint) (Taint, bool) {
	for _, taint := range taints {
		if taint.Effect != PreferNoSchedule && !ts.Tolerate(taint) {
			return taint, true
		}
	}
	return Taint{}, false
}

func (t *Toleration) matches(taint Taint) bool {
	return (t.Effect == AnyEffect || t.Effect == taint.Effect) &&
		(t.Key == "" || t.Key == taint.Key) &&
		(t.AnyValue || t.Value == taint.Value)
}
