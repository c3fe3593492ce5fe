package api

import (
	"context"

	"google.golang.org/protobuf/proto"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/wire"
	"github.com/berth-scheduler/berth/service/internal/engine"
)

func (h *nodeService) DrainNodes(ctx context.Context, r *pb.DrainNodesRequest) (*pb.DrainNodesResponse, error) {
	e, err := h.clusters.engineFor(r)
	if err != nil {
		return nil, err
	}
	if count := len(r.GetNodes()); count > wire.MaxDrainNodes {
		return nil, tooManyItems("nodes", count, wire.MaxDrainNodes)
	}
	refs, results, err := write[*pb.NodeRef, core.NodeRef, []model.Move]{field: "nodes", convert: wire.NodeRefFromProto}.prepare(r.GetNodes())
	if err != nil {
		return nil, err
	}

	changed := make([]bool, len(refs))
	var plans []core.DrainPlan
	// A plan places every pod anew, so a batch has room for one.
	work := engine.Work{Cost: engine.MaxBatchCost, Read: func(s *core.Scheduler) { plans = s.PlanDrains(refs, r.GetForce()) }}
	if !r.GetDryRun() {
		work.Apply = func(s *core.Scheduler) {
			for i, ref := range refs {
				changed[i] = s.Drain(ref, r.GetForce()).Changed // its plan has the same refusal, if any
			}
		}
	}
	revision, err := e.Do(ctx, work)
	if err != nil {
		return nil, unanswered(err)
	}
	fillGaps(results, func(i int) core.Result[[]model.Move] {
		return core.Result[[]model.Move]{Object: &plans[i].Moves, Changed: changed[i], Err: plans[i].Err}
	})
	return &pb.DrainNodesResponse{Revision: revision, Results: drainResults(results)}, nil
}

// drainResults counts every move, and lists as many as fit a reply: the blocked ones of all the nodes first.
func drainResults(results []core.Result[[]model.Move]) []*pb.DrainResult {
	room := maxReplyBytes
	replies := toReplies(results, func(r core.Result[[]model.Move], reply *pb.DrainResult) {
		if reply.Error, reply.Changed = wire.ErrorToProto(r.Err), r.Changed; r.Err == nil {
			countMoves(*r.Object, reply)
		}
		room -= proto.Size(reply) + framingBytes
	})
	for _, blocked := range [...]bool{true, false} {
		for i, result := range results {
			if result.Err != nil {
				continue
			}
			for _, move := range *result.Object {
				if (move.State == model.MoveBlocked) != blocked {
					continue
				}
				message := wire.MoveToProto(move)
				if room -= proto.Size(message) + framingBytes; room < 0 {
					return replies
				}
				replies[i].Moves = append(replies[i].Moves, message)
			}
		}
	}
	return replies
}

func countMoves(moves []model.Move, into *pb.DrainResult) {
	for _, move := range moves {
		switch move.State {
		case model.MoveStays:
			continue
		case model.MoveEvicting:
			into.Evicting++
		case model.MoveBlocked:
			into.Blocked++
		case model.MovePlanned:
		}
		into.Remaining++
	}
}
