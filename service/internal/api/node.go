package api

import (
	"context"
	"fmt"
	"time"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/wire"
	"github.com/berth-scheduler/berth/service/internal/engine"
	"github.com/berth-scheduler/berth/service/internal/token"
)

type nodeService struct {
	pb.UnimplementedNodeServiceServer
	clusters Clusters
	quiet    time.Duration
}

var (
	registerNodes = write[*pb.NodeSpec, *model.NodeSpec, model.Node]{"nodes", wire.NodeSpecFromProto, (*core.Scheduler).RegisterNode}
	updateNodes   = write[*pb.NodeUpdate, core.NodeUpdate, model.Node]{"updates", wire.NodeUpdateFromProto, (*core.Scheduler).UpdateNode}
	removeNodes   = write[*pb.NodeRemoval, core.NodeRemoval, model.Node]{"removals", wire.NodeRemovalFromProto, (*core.Scheduler).RetireNode}
)

func (h *nodeService) RegisterNodes(ctx context.Context, r *pb.RegisterNodesRequest) (*pb.RegisterNodesResponse, error) {
	if err := checkOptionalName("source", r.GetSource()); err != nil {
		return nil, err
	}
	results, revision, err := registerNodes.with(func(spec *model.NodeSpec) { spec.Source = r.GetSource() }).run(ctx, h.clusters, r, r.GetNodes())
	if err != nil {
		return nil, err
	}
	return &pb.RegisterNodesResponse{Revision: revision, Results: nodeResults(results)}, nil
}

func (h *nodeService) UpdateNodes(ctx context.Context, r *pb.UpdateNodesRequest) (*pb.UpdateNodesResponse, error) {
	results, revision, err := updateNodes.run(ctx, h.clusters, r, r.GetUpdates())
	if err != nil {
		return nil, err
	}
	return &pb.UpdateNodesResponse{Revision: revision, Results: nodeResults(results)}, nil
}

func (h *nodeService) RemoveNodes(ctx context.Context, r *pb.RemoveNodesRequest) (*pb.RemoveNodesResponse, error) {
	results, revision, err := removeNodes.run(ctx, h.clusters, r, r.GetRemovals())
	if err != nil {
		return nil, err
	}
	return &pb.RemoveNodesResponse{Revision: revision, Results: nodeResults(results)}, nil
}

func (h *nodeService) GetNode(ctx context.Context, r *pb.GetNodeRequest) (*pb.GetNodeResponse, error) {
	name := r.GetName()
	if refusal := wire.CheckName("name", name); refusal != nil {
		return nil, refused("", refusal)
	}
	e, err := h.clusters.engineFor(r)
	if err != nil {
		return nil, err
	}
	var node *model.Node
	var usage model.NodeUsage
	revision, err := e.Do(ctx, engine.Work{Cost: detailCost, Read: func(s *core.Scheduler) { node, usage = s.Node(name), s.Usage(name) }})
	if err != nil {
		return nil, unanswered(err)
	}
	if node == nil {
		return nil, refused("", &core.Error{Reason: core.NodeNotFound, Message: fmt.Sprintf(
			"there is no node %q; check the name, or register it", name)})
	}
	return &pb.GetNodeResponse{Revision: revision, Node: wire.NodeToProto(node, &usage)}, nil
}

func (h *nodeService) ListNodes(ctx context.Context, r *pb.ListNodesRequest) (*pb.ListNodesResponse, error) {
	selector, refusal := wire.SelectorFromProto(r.GetSelector())
	if refusal != nil {
		return nil, refused("selector", refusal)
	}
	size, from, err := readPage(r, token.NodePage)
	if err != nil {
		return nil, err
	}
	e, view, err := h.clusters.viewFor(ctx, r)
	if err != nil {
		return nil, err
	}
	p := pickPage(view.Nodes(from), size, func(n *model.Node) bool { return selector == nil || selector.Matches(n.AllLabels()) })
	usage, err := detailsOf(ctx, e, p.objects, func(s *core.Scheduler, n *model.Node) model.NodeUsage { return s.Usage(n.Name) })
	if err != nil {
		return nil, err
	}
	nodes := render(&p, maxReplyBytes, func(n *model.Node) *pb.Node { return wire.NodeToProto(n, new(usage[n])) })
	return &pb.ListNodesResponse{
		Revision:      view.Revision(),
		Nodes:         nodes,
		NextPageToken: p.nextToken(token.NodePage, func(n *model.Node) string { return n.Name }),
	}, nil
}
