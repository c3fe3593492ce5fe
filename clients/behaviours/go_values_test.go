package behaviours

import (
	"time"

	berth "github.com/berth-scheduler/berth/clients/go"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

// These read the protocol's plain values, where it spells them otherwise than the Go library.

type plainPod struct {
	berth.Pod
	Group            *plainGroup
	GPUModel         []string          `json:"gpu_model"`
	GPUMemory        string            `json:"gpu_memory"`
	ExpectedDuration seconds           `json:"expected_duration"`
	ClusterRequests  map[string]string `json:"cluster_requests"`
}

func (p plainPod) Spec() *pb.PodSpec {
	pod := p.Pod
	pod.GPUModels = p.GPUModel
	pod.GPUMemory, pod.ExpectedDuration, pod.ClusterRequests = p.GPUMemory, p.ExpectedDuration.duration(), p.ClusterRequests
	if p.Group != nil {
		pod.Group = new(p.Group.named(p.Group.Name))
	}
	return pod.Spec()
}

type plainNode struct {
	berth.Node
	GPUMemory      string `json:"gpu_memory"`
	GPUModel       string `json:"gpu_model"`
	AvailableUntil int64  `json:"available_until"`
}

func (n plainNode) Spec() *pb.NodeSpec {
	node := n.Node
	node.GPUMemory, node.GPUModel = n.GPUMemory, n.GPUModel
	if n.AvailableUntil != 0 {
		node.AvailableUntil = time.Unix(n.AvailableUntil, 0)
	}
	return node.Spec()
}

type plainGroup struct {
	Name string
	groupOptions
}

type groupOptions struct {
	MinSize           int32    `json:"min_size"`
	RequiredTopology  string   `json:"required_topology"`
	PreferredTopology []string `json:"preferred_topology"`
	OnLoss            string   `json:"on_loss"`
}

func (g groupOptions) named(name string) berth.Group {
	policies := map[string]pb.LossPolicy{"replace": pb.LossPolicy_LOSS_POLICY_REPLACE, "stop": pb.LossPolicy_LOSS_POLICY_STOP}
	return berth.Group{
		Name: name, MinSize: g.MinSize, OnLoss: policies[g.OnLoss],
		RequiredTopology: g.RequiredTopology, PreferredTopology: g.PreferredTopology,
	}
}
