package faultsim

import (
	"fmt"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// A claim is what one pod holds, in berth's books or on a real machine. A pod here has at most one
// request for devices, one port and one volume.
type claim struct {
	pod string
	// node is empty if the claim is only to its volume.
	node   string
	spec   *model.PodSpec
	grants []model.Grant
	ports  []uint16 // the dynamic ones
}

type claims []claim

func claimOf(pod *model.Pod) claim {
	return claim{pod.Name, pod.Node, pod.Spec, pod.Grants, pod.DynamicPorts}
}

func amount(resources model.Resources, name string) int64 {
	n, _ := resources.Get(name)
	return n
}

func (c *claim) cpu() int64 { return amount(c.spec.Requests, model.CPU) }

// port returns zero if it has none.
func (c *claim) port() uint16 {
	switch {
	case len(c.ports) > 0:
		return c.ports[0]
	case len(c.spec.Ports) > 0:
		return c.spec.Ports[0].Port
	}
	return 0
}

func (cs claims) without(drop func(claim) bool) claims {
	return slices.DeleteFunc(slices.Clone(cs), drop)
}

// sum adds up something over the claims on a claim's node, other than its pod's own.
func (cs claims) sum(beside *claim, measure func(*claim) int64) (total int64) {
	for i := range cs {
		if other := &cs[i]; other.node == beside.node && other.pod != beside.pod {
			total += measure(other)
		}
	}
	return total
}

func (cs claims) hasRoom(c *claim, node *model.NodeSpec, resource string) bool {
	requested := func(c *claim) int64 { return amount(c.spec.Requests, resource) }
	return requested(c)+cs.sum(c, requested) <= amount(node.Allocatable, resource)
}

func (cs claims) hasShare(c *claim, grant model.Grant) bool {
	return int64(grant.Share)+cs.sum(c, func(other *claim) (share int64) {
		for _, held := range other.grants {
			if held.ID == grant.ID {
				share += int64(held.Share)
			}
		}
		return share
	}) <= model.WholeDevice
}

// clash names something that a claim needs and cannot have beside the others, or returns "".
func (cs claims) clash(c *claim, node *model.NodeSpec) string {
	for _, resource := range []string{model.CPU, model.Memory} {
		if !cs.hasRoom(c, node, resource) {
			return resource
		}
	}
	for _, grant := range c.grants {
		if !cs.hasShare(c, grant) {
			return "device " + grant.ID
		}
	}
	for i := range cs {
		switch other := &cs[i]; {
		case other.node != c.node || other.pod == c.pod:
		case c.spec.Exclusive || other.spec.Exclusive:
			return "a node that cannot be shared with " + other.pod
		case c.port() != 0 && c.port() == other.port():
			return fmt.Sprintf("port %d of %s", c.port(), other.pod)
		}
	}
	return cs.volumeClash(c, node)
}

func (cs claims) volumeClash(c *claim, node *model.NodeSpec) string {
	if len(c.spec.Volumes) == 0 {
		return ""
	}
	wanted := c.spec.Volumes[0]
	attached := map[string]bool{wanted.ID: true}
	for _, other := range cs {
		if other.pod == c.pod || len(other.spec.Volumes) == 0 {
			continue
		}
		id := other.spec.Volumes[0].ID
		if id == wanted.ID && (wanted.Access == model.SinglePod || other.node != c.node) {
			return fmt.Sprintf("volume %s of %s", id, other.pod)
		}
		if other.node == c.node {
			attached[id] = true
		}
	}
	// This binds even if the volume is attached already, or a pod could keep a victim's attachment from its nominee.
	if int64(len(attached)) > amount(node.VolumeLimits, wanted.Driver) {
		return "more volumes than the node can attach"
	}
	return ""
}

// fit finds a pod devices and a port on a node, and reports whether it can then run there.
func (cs claims) fit(pod *model.Pod, node *model.NodeSpec) (claim, bool) {
	c := claim{pod: pod.Name, node: node.Name, spec: pod.Spec}
	for _, request := range pod.Spec.Devices {
		for _, device := range node.Devices {
			if grant := (model.Grant{ID: device.ID, Share: request.Share}); len(c.grants) < int(request.Count) && cs.hasShare(&c, grant) {
				c.grants = append(c.grants, grant)
			}
		}
	}
	if len(pod.Spec.Ports) == 0 || c.port() != 0 {
		return c, c.isWhole(node) && cs.clash(&c, node) == ""
	}
	for number := node.PortRange.First; number <= node.PortRange.Last; number++ {
		if c.ports = []uint16{number}; cs.clash(&c, node) == "" {
			return c, c.isWhole(node)
		}
	}
	return c, false
}

// isWhole reports whether a claim has all the devices and ports that its pod asks for, from the node's own.
func (c *claim) isWhole(node *model.NodeSpec) bool {
	var request model.DeviceRequest
	if len(c.spec.Devices) > 0 {
		request = c.spec.Devices[0]
	}
	met := 0
	for _, device := range node.Devices {
		if slices.Contains(c.grants, model.Grant{ID: device.ID, Share: request.Share}) {
			met++
		}
	}
	dynamic := len(c.spec.Ports) > 0 && c.spec.Ports[0].Port == 0
	return met == int(request.Count) && met == len(c.grants) && dynamic == node.PortRange.Has(c.port())
}
