package view

import (
	"fmt"

	"github.com/berth-scheduler/berth/clients/cli/internal/display"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

// Capacity is how many more of a pod or a group fit.
type Capacity struct {
	Count       int32 `json:"count"`
	PodsPerCopy int32 `json:"podsPerCopy"`
	// Limit is nil if counting stopped before anything ran out.
	Limit     *CapacityLimit `json:"limit"`
	NodeCount int32          `json:"nodeCount"`
	Nodes     []NodeCapacity `json:"nodes"`
}

// CapacityLimit is what runs out.
type CapacityLimit struct {
	Cause     string     `json:"cause"`
	Reason    string     `json:"reason"`
	Obstacles []Obstacle `json:"obstacles"`
}

// NodeCapacity is how many of the copies' pods one node got.
type NodeCapacity struct {
	Node string `json:"node"`
	Pods int32  `json:"pods"`
}

// NewCapacity flattens an answer.
func NewCapacity(answer *pb.EstimateCapacityResponse) Capacity {
	c := Capacity{Count: answer.GetCount(), PodsPerCopy: answer.GetPodsPerCopy(), NodeCount: answer.GetNodeCount(), Nodes: []NodeCapacity{}}
	for _, n := range answer.GetNodes() {
		c.Nodes = append(c.Nodes, NodeCapacity{n.GetNode(), n.GetPods()})
	}
	if limit := answer.GetLimit(); limit != nil {
		c.Limit = &CapacityLimit{Word(limit.GetCause(), "PENDING_CAUSE_"), limit.GetReason(), []Obstacle{}}
		for _, o := range limit.GetObstacles() {
			c.Limit.Obstacles = append(c.Limit.Obstacles, Obstacle{o.GetRule(), o.GetNodes(), o.GetMessage()})
		}
	}
	return c
}

// Print writes the first few nodes, the count, and what runs out. The subject follows "3 more pods".
func (c Capacity) Print(out display.Printer, subject string, maxNodes int) {
	if shown := c.Nodes[:min(maxNodes, len(c.Nodes))]; len(shown) > 0 {
		table := display.Table{{"NODE", "PODS"}}
		for _, n := range shown {
			table.Add(n.Node, display.Number(n.Pods))
		}
		out.Table(table)
		if rest := int(c.NodeCount) - len(shown); rest > 0 {
			out.Linef("... and %s", display.Count(rest, "more node"))
		}
		out.Blank()
	}

	copies := display.Count(c.Count, "more pod") + " " + subject
	if c.PodsPerCopy > 1 {
		copies = fmt.Sprintf("%s %s, of %s each", display.Count(c.Count, "more group"), subject, display.Count(c.PodsPerCopy, "pod"))
	}
	if c.Limit == nil {
		out.Linef("There is room for at least %s; --max counts further.", copies)
		return
	}
	out.Linef("There is room for %s.", copies)
	out.Linef("The next would wait: %s", c.Limit.Reason)
	if len(c.Limit.Obstacles) > 0 {
		table := display.Table{{"RULE", "OBSTACLE"}}
		for _, o := range c.Limit.Obstacles {
			table.Add(o.Rule, o.Message)
		}
		out.Blank()
		out.Table(table)
	}
}
