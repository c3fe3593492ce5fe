package watch

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// Filter picks pods. The zero value picks all of them.
type Filter struct {
	Namespace, Node, Owner string
	Group                  string
	// Queue is a name as in the API, where the default queue has one too.
	Queue    string
	Selector model.Selector
}

// Matches reports whether the filter picks the pod.
func (f *Filter) Matches(pod *model.Pod) bool {
	return (f.Node == "" || f.Node == pod.Node) &&
		(f.Namespace == "" || f.Namespace == pod.Namespace) &&
		(f.Owner == "" || slices.Contains(pod.Owners, f.Owner)) &&
		(f.Group == "" || pod.Spec.Group != nil && f.Group == pod.Spec.Group.Name) &&
		(f.Queue == "" || f.Queue == cmp.Or(pod.Spec.Queue, model.DefaultQueue)) &&
		f.Selector.Matches(pod.Spec.Labels)
}

// Effect is what a change means to a watcher.
type Effect uint8

// The effects.
const (
	Unseen          Effect = iota // the object is not the watcher's, and was not before
	Updated                       // it is the watcher's now
	Removed                       // it is gone from the cluster
	MovedAway                     // it has left the watched node
	NoLongerMatches               // its labels or owners have changed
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
	if f.Owner != "" {
		text = fmt.Appendf(text, " owner %q", f.Owner)
	}
	if f.Group != "" {
		text = fmt.Appendf(text, " group %q", f.Group)
	}
	if f.Queue != "" {
		text = fmt.Appendf(text, " queue %q", f.Queue)
	}
	return digest(text, &f.Selector)
}

// NodeFilter picks nodes by their labels, overrides included. The zero value picks all of them.
type NodeFilter struct{ Selector model.Selector }

// Matches reports whether there is a node, and the filter picks it.
func (f *NodeFilter) Matches(node *model.Node) bool {
	picksAll := len(f.Selector.Labels) == 0 && len(f.Selector.Requirements) == 0
	return node != nil && (picksAll || f.Selector.Matches(node.AllLabels()))
}

// Effect returns what the change means to a watcher with this filter.
func (f *NodeFilter) Effect(change core.Change[model.Node]) Effect {
	switch {
	case isVacancy(change):
		return Unseen
	case f.Matches(change.After):
		return Updated
	case !f.Matches(change.Before):
		return Unseen
	case change.After == nil:
		return Removed
	}
	return NoLongerMatches
}

// isVacancy reports whether a change only dates a node's becoming empty, which a watch does not show.
func isVacancy(change core.Change[model.Node]) bool {
	return change.Before != nil && change.After != nil && change.After.VacatedAt > change.Before.VacatedAt
}

// Digest is as for a Filter, and never that of one.
func (f *NodeFilter) Digest() uint64 { return digest([]byte("nodes"), &f.Selector) }

func digest(text []byte, selector *model.Selector) uint64 {
	for _, label := range selector.Labels {
		text = fmt.Appendf(text, " %q=%q", label.Key, label.Value)
	}
	for _, r := range selector.Requirements {
		text = fmt.Appendf(text, " %q %d %q", r.Key, r.Operator, r.Values)
	}
	sum := sha256.Sum256(text)
	return binary.BigEndian.Uint64(sum[:])
}
