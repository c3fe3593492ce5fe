package plan

import (
	"context"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/wire"
)

const (
	// Each of a reply's long lists has its own part of it, so that none crowds another out.
	demandListBytes = maxReplyBytes / 8
	maxIdleListed   = 10_000
	// namesPerWaitingShape is enough to look some up.
	namesPerWaitingShape = 3
)

// GetDemand says what is waiting, which nodes to buy for it, and which nodes can be spared.
func GetDemand(ctx context.Context, s *core.Scheduler, r *pb.GetDemandRequest) (*pb.GetDemandResponse, error) {
	query, refusal := wire.DemandQueryFromProto(r)
	if refusal != nil {
		return nil, refusal
	}
	reply := &pb.GetDemandResponse{Revision: s.Revision()}
	demand := s.Demand(query, func() bool { return ctx.Err() != nil })
	if demand == nil {
		return nil, ctx.Err()
	}
	reply.PlacedPods, reply.PlacedWithoutPurchase, reply.ComingNodes = int32(demand.Placed), int32(demand.PlacedAnyway), int32(demand.Coming)
	for _, shape := range demand.Waiting {
		reply.PendingPods += int32(len(shape.Pods))
	}
	for _, p := range demand.Purchases {
		reply.Cost += p.Cost
		reply.Purchases = append(reply.Purchases, &pb.Purchase{Type: p.Type, Location: p.Location, Count: int32(p.Count), Cost: p.Cost, Pods: int32(p.Pods)})
	}
	for _, n := range demand.Emptiable {
		reply.Emptiable = append(reply.Emptiable, &pb.EmptiableNode{Node: &pb.NodeRef{Name: n.Name, Uid: n.UID}, Pods: int32(n.Pods)})
	}
	reply.Waiting = listWithin(ctx, demand.Waiting, model.MaxExplainedShapes, new(demandListBytes), func(shape model.Shape[model.WaitCause]) *pb.WaitingShape {
		return &pb.WaitingShape{Pods: wire.PodShapeToProto(shape.Pods, shape.Groups, namesPerWaitingShape), Cause: pb.PendingCause(shape.Cause), Reason: shape.Reason}
	})
	reply.Unmet = listUnmet(ctx, demand.Unmet)
	reply.Idle = listWithin(ctx, demand.Idle, maxIdleListed, new(demandListBytes), wire.IdleNodeToProto)
	reply.Omitted = &pb.DemandOmissions{
		Waiting: int32(len(demand.Waiting) - len(reply.Waiting)), Unmet: int32(len(demand.Unmet) - len(reply.Unmet)),
		Idle: int32(len(demand.Idle) - len(reply.Idle)), UntriedNodes: int32(demand.Untried),
	}
	return reply, ctx.Err()
}

// listUnmet lists the shapes first, and then gives each an equal part of the room for more names.
func listUnmet(ctx context.Context, shapes []model.Shape[model.UnmetCause]) []*pb.UnmetShape {
	listed := listWithin(ctx, shapes, model.MaxExplainedShapes, new(demandListBytes), func(shape model.Shape[model.UnmetCause]) *pb.UnmetShape {
		return &pb.UnmetShape{Pods: wire.PodShapeToProto(shape.Pods, shape.Groups, 1), Cause: pb.UnmetCause(shape.Cause), Reason: shape.Reason}
	})
	const framing = 3
	for i, entry := range listed {
		room := demandListBytes / len(listed)
		for _, pod := range shapes[i].Pods[1:] {
			if room -= len(pod.Name) + framing; room < 0 {
				break
			}
			entry.Pods.Names = append(entry.Pods.Names, pod.Name)
		}
	}
	return listed
}
