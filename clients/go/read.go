package berth

import (
	"context"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

// GetPod returns a pod, or ErrPodNotFound. An empty namespace means "default".
func (c *Client) GetPod(ctx context.Context, namespace, name string) (*pb.Pod, error) {
	return c.getPod(ctx, &pb.PodRef{Namespace: namespace, Name: name})
}

func (c *Client) getPod(ctx context.Context, pod *pb.PodRef) (*pb.Pod, error) {
	response, err := c.Pods.GetPod(ctx, &pb.GetPodRequest{Pod: pod})
	return response.GetPod(), err
}

// GetNode returns a node, or ErrNodeNotFound.
func (c *Client) GetNode(ctx context.Context, name string) (*pb.Node, error) {
	response, err := c.Nodes.GetNode(ctx, &pb.GetNodeRequest{Name: name})
	return response.GetNode(), err
}

// Explain judges a pod of the cluster against every node, and changes nothing. The summary and the
// counts cover all nodes; the verdicts are the first page, best first.
func (c *Client) Explain(ctx context.Context, namespace, name string) (*pb.ExplainPodResponse, error) {
	return c.Placements.ExplainPod(ctx, &pb.ExplainPodRequest{Subject: &pb.ExplainPodRequest_Pod{Pod: &pb.PodRef{Namespace: namespace, Name: name}}})
}

// ExplainSpec is Explain for a pod that is not in the cluster, such as one that Place found no room for.
func (c *Client) ExplainSpec(ctx context.Context, pod *pb.PodSpec) (*pb.ExplainPodResponse, error) {
	return c.Placements.ExplainPod(ctx, &pb.ExplainPodRequest{Subject: &pb.ExplainPodRequest_Spec{Spec: pod}})
}

// ExplainGroup is Explain for a group's oldest pending member, and says how many members would fit.
// A group without members gives ErrGroupNotFound.
func (c *Client) ExplainGroup(ctx context.Context, namespace, name string) (*pb.ExplainPodResponse, error) {
	return c.Placements.ExplainPod(ctx, &pb.ExplainPodRequest{Subject: &pb.ExplainPodRequest_Group{Group: &pb.GroupRef{Namespace: namespace, Name: name}}})
}
