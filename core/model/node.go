package model

import "slices"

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
	Version      int64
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

// AllTaints returns the taints that rules see: the node's own and the operators'.
func (n *Node) AllTaints() []Taint {
	if len(n.Overrides.Taints) == 0 {
		return n.Taints
	}
	own := slices.DeleteFunc(slices.Clone(n.Taints), func(t Taint) bool {
		return slices.ContainsFunc(n.Overrides.Taints, func(o Taint) bool { return o.Key == t.Key && o.Effect == t.Effect })
	})
	return append(own, n.Overrides.Taints...)
}

// NodeUsage is what the pods on a node hold.
type NodeUsage struct {
	Pods      int
	Requested Resources // a sum past MaxAmount reads as MaxAmount
	Devices   Resources // the share held of each device in use, by id
	Conflicts []string
}
