package plan

import (
	"cmp"
	"context"
	"strings"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/wire"
)

// A plan cannot be cut short to fit a reply, so these keep it within one even if every name is of the longest.
const (
	defaultMoves     = 100
	maxMoves         = 1000
	maxShortfallText = 2 << 10
)

// PlanRebalance finds a few moves that empty nodes, restore spread or make room for a pod.
func PlanRebalance(ctx context.Context, s *core.Scheduler, r *pb.PlanRebalanceRequest) (*pb.PlanRebalanceResponse, error) {
	most := int(cmp.Or(r.GetMaxMoves(), defaultMoves))
	if most < 0 || most > maxMoves {
		return nil, badField("max_moves", "is %d; give from 1 to %d, or zero for the default", most, maxMoves)
	}
	var (
		found   *model.Rebalance
		refusal *core.Error
		field   string
	)
	reply, cancelled := &pb.PlanRebalanceResponse{Revision: s.Revision()}, func() bool { return ctx.Err() != nil }
	switch goal := r.GetGoal().(type) {
	case *pb.PlanRebalanceRequest_EmptyNodes:
		field = "empty_nodes"
		found, refusal = planEmptying(s, goal.EmptyNodes, most, cancelled)
	case *pb.PlanRebalanceRequest_RestoreSpread:
		field = "restore_spread"
		found, refusal = planSpreading(s, goal.RestoreSpread, most, cancelled)
	case *pb.PlanRebalanceRequest_MakeRoom:
		field = "make_room"
		found, reply.ForPod, refusal = planRoom(s, goal.MakeRoom, most, cancelled)
	default:
		return nil, badField("goal", "is missing; set empty_nodes, restore_spread or make_room")
	}
	if refusal != nil {
		return nil, inField(field, refusal)
	} else if ctx.Err() != nil {
		return nil, ctx.Err()
	}

	reply.EmptiedNodes, reply.RoomOn, reply.ShortfallCount = found.Emptied, found.RoomOn, int32(found.ShortfallCount)
	for _, m := range found.Moves {
		reply.Moves = append(reply.Moves, &pb.PlannedMove{
			Move: &pb.PodMove{Pod: refOf(m.Pod), AssignmentId: m.Pod.Assignment, Destination: m.To}, FromNode: m.Pod.Node, Wave: int32(m.Wave),
		})
	}
	for _, f := range found.Shortfalls {
		shortfall := &pb.Shortfall{Node: f.Node, Reason: strings.ToValidUTF8(f.Reason[:min(len(f.Reason), maxShortfallText)], "")}
		if f.Pod != nil {
			shortfall.Pod = refOf(f.Pod)
		}
		reply.Shortfalls = append(reply.Shortfalls, shortfall)
	}
	return reply, nil
}

func planEmptying(s *core.Scheduler, goal *pb.EmptyNodesGoal, most int, cancelled func() bool) (*model.Rebalance, *core.Error) {
	var names []string
	for _, name := range goal.GetNodes() {
		if refusal := wire.CheckName("nodes", name); refusal != nil {
			return nil, refusal
		}
		names = append(names, name)
	}
	switch {
	case goal.GetSelector() != nil:
		selector, refusal := wire.SelectorFromProto(goal.GetSelector())
		if refusal != nil {
			return nil, inField("selector", refusal)
		}
		names = append(names, s.NodesWhere(selector.Matches)...)
	case len(names) == 0 && goal.GetConsolidate():
		names = s.NodesWhere(func(model.Labels) bool { return true })
	case len(names) == 0:
		return nil, badField("nodes", "is empty; name some, give a selector, or set consolidate")
	}
	return s.PlanEmptying(names, goal.GetConsolidate(), most, cancelled)
}

func planSpreading(s *core.Scheduler, goal *pb.RestoreSpreadGoal, most int, cancelled func() bool) (*model.Rebalance, *core.Error) {
	only, selector := goal.GetNamespace(), &model.Selector{}
	if only != "" {
		if refusal := wire.CheckName("namespace", only); refusal != nil {
			return nil, refusal
		}
	}
	if goal.GetSelector() != nil {
		var refusal *core.Error
		if selector, refusal = wire.SelectorFromProto(goal.GetSelector()); refusal != nil {
			return nil, inField("selector", refusal)
		}
	}
	return s.PlanSpreading(func(namespace string, labels model.Labels) bool {
		return (only == "" || namespace == only) && selector.Matches(labels)
	}, most, cancelled), nil
}

// planRoom also returns the pod that room can be held for, if it is in the cluster.
func planRoom(s *core.Scheduler, goal *pb.MakeRoomGoal, most int, cancelled func() bool) (*model.Rebalance, *pb.PodRef, *core.Error) {
	if goal.GetSubject() == nil {
		return nil, nil, badField("pod", "is not set; give pod, or spec for one that has not been submitted")
	}
	if goal.GetSpec() != nil {
		pod, refusal := wire.PodFromProto(goal.GetSpec(), true)
		if refusal != nil {
			return nil, nil, inField("spec", refusal)
		}
		found, refusal := s.PlanRoomForNew(pod, most, cancelled)
		if refusal != nil {
			return nil, nil, inField("spec", refusal)
		}
		return found, nil, nil
	}
	ref, refusal := wire.PodRefFromProto(goal.GetPod())
	if refusal != nil {
		return nil, nil, inField("pod", refusal)
	}
	found, refusal := s.PlanRoom(ref, most, cancelled)
	if refusal != nil {
		return nil, nil, refusal
	}
	return found, refOf(s.Pod(ref.Key)), nil
}
