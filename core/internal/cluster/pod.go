package cluster

import "github.com/berth-scheduler/berth/core/model"

// Pod is a holder of room. Its Class and Grants must not change while it is counted.
type Pod struct {
	Record *model.Pod
	Class  *Class
	Grants []model.Grant
	// Node is where the pod is counted, or nil.
	Node *Node

	inNode, inClass int32 // its index in Node.Pods and Class.Pods
}

// Count makes a pod hold room on a node, whether or not there is any.
func (c *Cluster) Count(p *Pod, n *Node) {
	p.Node, p.inNode, p.inClass = n, int32(len(n.Pods)), int32(len(p.Class.Pods))
	n.Pods, p.Class.Pods = append(n.Pods, p), append(p.Class.Pods, p)
	n.account(p, +1)
	c.tally(p, +1)
	c.usageChanged(n)
}

// Uncount frees what a counted pod holds.
func (c *Cluster) Uncount(p *Pod) {
	n := p.Node
	n.account(p, -1)
	c.tally(p, -1)
	swapOut(&n.Pods, p.inNode).inNode = p.inNode
	swapOut(&p.Class.Pods, p.inClass).inClass = p.inClass
	p.Node = nil
	c.usageChanged(n)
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
