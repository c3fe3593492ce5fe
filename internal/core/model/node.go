package model

import (
	"net/netip"
	"slices"
)

// NodeSpec is what a machine reports about itself.
type NodeSpec struct {
	Name, UID     string
	Labels        Labels
	Allocatable   Resources
	Taints        []Taint
	Unschedulable bool
	Images        []Image
	Devices       []Device
	OS, Arch      string
	Heartbeats    bool
	Numbers       Numbers
	Addresses     []string
	PortRange     PortRange
	VolumeLimits  Resources // by driver
	// AvailableUntil is zero for a node that stays.
	AvailableUntil Time
	// Source is who reports it. The one that created a node keeps it.
	Source string
}

// Image is a container or machine image that a node holds.
type Image struct {
	Names []string
	Size  int64
}

// NodeOverrides is what operators have set on a node. It outlives re-registration.
type NodeOverrides struct {
	Cordoned bool
	Labels   Labels
	Taints   []Taint
	Drain    *Drain // only if Cordoned
}

// Drain is an order to empty a node.
type Drain struct {
	Since Time
	Force bool // evicts even the pods that fit nowhere else
}

// Node is all that is stored about a machine.
type Node struct {
	NodeSpec
	Overrides NodeOverrides
	// FormerUIDs are the latest holders of the name before this one. They may not register again.
	FormerUIDs []string
	// Slot is the node's place in the order that settles ties.
	Slot         int32
	RegisteredAt Time
	// VacatedAt is when it was last left with no pod but its own, or zero. The next pod does not clear it.
	VacatedAt Time
	Health    Health
	// Evictors are its NoExecute taints, each with when it appeared.
	Evictors []DatedTaint
	PodCIDRs []netip.Prefix // in the order of the cluster's PodRanges
	// Version is the revision at which the spec or the overrides last changed.
	Version int64
}

// Zone returns where the node is.
func (n *Node) Zone() (zone Zone) {
	zone.Region, _ = n.Label(LabelRegion)
	zone.Name, _ = n.Label(LabelZone)
	return zone
}

// Label returns the value that the operators or else the node itself give a key.
func (n *Node) Label(key string) (string, bool) {
	if value, ok := n.Overrides.Labels.Get(key); ok {
		return value, true
	}
	return n.Labels.Get(key)
}

// AllLabels returns the labels that rules see: the node's own, those that berth derives, and the
// operators'.
func (n *Node) AllLabels() Labels {
	var extra []Label
	if _, ok := n.Labels.Get(LabelHostname); !ok {
		extra = append(extra, Label{LabelHostname, n.Name})
	}
	if n.OS != "" {
		extra = append(extra, Label{LabelOS, n.OS})
	}
	if n.Arch != "" {
		extra = append(extra, Label{LabelArch, n.Arch})
	}
	return n.Labels.With(append(extra, n.Overrides.Labels...)...)
}

// AllTaints returns the taints that rules see: the node's own, the operators', and its pressures'.
func (n *Node) AllTaints() []Taint {
	if len(n.Overrides.Taints)+len(n.Health.Pressures) == 0 {
		return n.Taints
	}
	taints := slices.DeleteFunc(slices.Clone(n.Taints), func(t Taint) bool {
		return slices.ContainsFunc(n.Overrides.Taints, func(o Taint) bool { return o.Key == t.Key && o.Effect == t.Effect })
	})
	taints = append(taints, n.Overrides.Taints...)
	for _, pressure := range n.Health.Pressures {
		if !slices.Contains(taints, pressure.Taint()) {
			taints = append(taints, pressure.Taint())
		}
	}
	return taints
}

// NodeUsage is what the pods on a node hold.
type NodeUsage struct {
	Pods      int
	Requested Resources // a sum past MaxAmount reads as MaxAmount
	Devices   Resources // the share held of each device in use, by id
	Conflicts []string
	// Overcommitted is the node's allocatable, where the cluster's ratios make it differ.
	Overcommitted Resources
	// LiveNumbers are those of its latest heartbeat.
	LiveNumbers Numbers
}
