package model

import (
	"slices"
	"strings"
)

// Labels that berth reads or sets. They are Kubernetes' own, so manifests work unchanged.
const (
	LabelHostname      = "kubernetes.io/hostname"
	LabelZone          = "topology.kubernetes.io/zone"
	LabelRegion        = "topology.kubernetes.io/region"
	LabelSubzone       = "topology.istio.io/subzone"
	LabelOS            = "kubernetes.io/os"
	LabelArch          = "kubernetes.io/arch"
	LabelNamespaceName = "kubernetes.io/metadata.name"
)

// Label is a key with its value.
type Label struct{ Key, Value string }

// Labels is sorted by key, and holds each key once.
type Labels []Label

// NewLabels returns the entries of m, or nil if there are none.
func NewLabels(m map[string]string) Labels {
	if len(m) == 0 {
		return nil
	}
	labels := make(Labels, 0, len(m))
	for key, value := range m {
		labels = append(labels, Label{key, value})
	}
	slices.SortFunc(labels, func(a, b Label) int { return strings.Compare(a.Key, b.Key) })
	return labels
}

// Map returns the labels as a new map, or nil if there are none.
func (l Labels) Map() map[string]string {
	if len(l) == 0 {
		return nil
	}
	m := make(map[string]string, len(l))
	for _, label := range l {
		m[label.Key] = label.Value
	}
	return m
}

// Get returns the value of key, and whether there is one.
func (l Labels) Get(key string) (string, bool) {
	for i := range l {
		if l[i].Key == key {
			return l[i].Value, true
		}
	}
	return "", false
}

// With returns a copy in which the given labels are added or replaced.
func (l Labels) With(set ...Label) Labels {
	if len(set) == 0 {
		return l
	}
	out := append(make(Labels, 0, len(l)+len(set)), l...)
	for _, label := range set {
		i, found := slices.BinarySearchFunc(out, label.Key, func(have Label, key string) int {
			return strings.Compare(have.Key, key)
		})
		if found {
			out[i] = label
		} else {
			out = slices.Insert(out, i, label)
		}
	}
	return out
}

// Without returns a copy that lacks the given keys.
func (l Labels) Without(keys ...string) Labels {
	var out Labels
	for _, label := range l {
		if !slices.Contains(keys, label.Key) {
			out = append(out, label)
		}
	}
	return out
}
