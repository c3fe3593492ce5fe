package watch

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"

	"github.com/berth-scheduler/berth/core"
	"github.com/berth-scheduler/berth/core/model"
)

// Filter picks pods. The zero value picks all of them.
type Filter struct {
	Namespace, Node string
	Selector        model.Selector
}

// Matches reports whether the filter picks the pod.
func (f *Filter) Matches(pod *model.Pod) bool {
	return (f.Node == "" || f.Node == pod.Node) &&
		(f.Namespace == "" || f.Namespace == pod.Namespace) &&
		f.Selector.Matches(pod.Spec.Labels)
}

// Effect is what a change means to a watcher.
type Effect uint8

// The effects.
const (
	Unseen          Effect = iota // the pod is not the watcher's, and was not before
	Updated                       // it is the watcher's now
	Removed                       // it is gone from the cluster
	MovedAway                     // it has left the watched node
	NoLongerMatches               // its labels have changed
)

// Effect returns what the change means to a watcher with this filter.
func (f *Filter) Effect(change *core.PodChange) Effect {
	matches := f.Matches(change.After)
	switch {
	case !matches && (change.Before == nil || !f.Matches(change.Before)):
		return Unseen
	case change.Removal != 0:
		return Removed
	case matches:
		return Updated
	case f.Node != "" && f.Node != change.After.Node:
		return MovedAway
	}
	return NoLongerMatches
}

// Digest tells filters apart. Cursors hold it, so it must not change between releases.
func (f *Filter) Digest() uint64 {
	text := fmt.Appendf(nil, "%q %q", f.Namespace, f.Node)
	for _, label := range f.Selector.Labels {
		text = fmt.Appendf(text, " %q=%q", label.Key, label.Value)
	}
	for _, r := range f.Selector.Requirements {
		text = fmt.Appendf(text, " %q %d %q", r.Key, r.Operator, r.Values)
	}
	sum := sha256.Sum256(text)
	return binary.BigEndian.Uint64(sum[:])
}
