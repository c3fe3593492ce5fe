package cluster

import "github.com/berth-scheduler/berth/internal/core/model"

// Pod is a holder of room. While it is counted only its Record may be changed, and its Standing
// through Restate.
type Pod struct {
	Record *model.Pod
	Class  *Class
	Grants []model.Grant
	Ports  []model.HostPort
	Standing
	// Node is where the pod is counted, or nil.
	Node *Node

	inNode, inClass int32 // its index in Node.Pods and Class.Pods
}

// Standing is what the rules can tell of a pod's life.
type Standing struct {
	Role Role
	// Started orders victims: the later, the sooner one is picked.
	Started model.Time
}

// Role is a set of facts about a holder.
type Role uint8

// The facts.
const (
	Unconfirmed Role = 1 << iota // it is assigned, and counts towards a node's cap on those
	Ready                        // it is available to its budgets
	Evictable                    // berth may choose to evict it
	Leaving                      // it has been asked to stop, so spreading does not count it
	Vacating                     // it is leaving and not yet overdue, so others may plan on its room
	Reserved                     // it is not there yet, so nothing may rely on having it near

	// Yielding is the pods whose room one of higher priority may get.
	Yielding = Evictable | Vacating
)

// Is reports whether the pod has any of the roles.
func (p *Pod) Is(roles Role) bool { return p.Role&roles != 0 }

// Priority returns the pod's priority.
func (p *Pod) Priority() int32 { return p.Class.Spec.Priority }

// Count makes a pod hold room on a node, whether or not there is any.
func (c *Cluster) Count(p *Pod, n *Node) {
	p.Node, p.inNode, p.inClass = n, int32(len(n.Pods)), int32(len(p.Class.Pods))
	n.Pods, p.Class.Pods = append(n.Pods, p), append(p.Class.Pods, p)
	c.HoldVolumes(p)
	c.account(p, +1)
	c.usageChanged(n)
}

// Uncount frees what a counted pod holds.
func (c *Cluster) Uncount(p *Pod) {
	n := p.Node
	c.account(p, -1)
	c.ReleaseVolumes(p)
	swapOut(&n.Pods, p.inNode).inNode = p.inNode
	swapOut(&p.Class.Pods, p.inClass).inClass = p.inClass
	p.Node = nil
	c.usageChanged(n)
}

// Restate changes the standing of a counted pod in anything but Leaving and Reserved. Unlike counting
// it afresh this leaves the indexes alone, which matters as every pod is confirmed.
func (c *Cluster) Restate(p *Pod, standing Standing) {
	changed := p.Role ^ standing.Role
	c.accountStanding(p, -1)
	p.Standing = standing
	c.accountStanding(p, +1)
	if changed&Unconfirmed != 0 && c.policy.MaxUnconfirmed > 0 {
		c.usageChanged(p.Node)
	}
}

// account enters a pod in all the sums and tallies (+1), or takes it out (-1).
func (c *Cluster) account(p *Pod, sign int) {
	p.Node.account(p, sign)
	if p.Class.Spec.Exclusive {
		c.exclusives += sign
	}
	c.accountStanding(p, sign)
	c.tally(p, sign)
}

func (c *Cluster) accountStanding(p *Pod, sign int) {
	n := p.Node
	c.spoilLadder(n.Slot)
	if p.Is(Unconfirmed) {
		n.Unconfirmed += sign
	}
	if p.Is(Reserved) {
		n.Reserved += sign
	}
	if p.Is(Yielding) {
		c.yielding.add(p.Priority(), sign)
	}
	for _, budget := range p.Class.Budgets {
		budget.account(p, sign)
	}
}

// swapOut removes an element by moving the last into its place, and returns the one that it moved.
func swapOut[T any, I int | int32](list *[]T, at I) T {
	var none T
	end := len(*list) - 1
	last := (*list)[end]
	(*list)[at] = last
	(*list)[end] = none
	*list = (*list)[:end]
	return last
}
