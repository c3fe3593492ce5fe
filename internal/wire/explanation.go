package wire

import (
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// ExplanationToProto returns an explanation with at most limit of its verdicts, from offset on. The
// revision and the next page's token are the caller's to set.
func ExplanationToProto(e *model.Explanation, offset, limit int) *pb.ExplainPodResponse {
	rest := e.Verdicts[min(max(offset, 0), len(e.Verdicts)):]
	return &pb.ExplainPodResponse{
		Summary:       e.Summary,
		ChosenNode:    e.Chosen,
		TotalNodes:    int32(len(e.Verdicts)),
		FeasibleNodes: int32(e.Feasible),
		Obstacles:     each(e.Obstacles, obstacleToProto),
		NeverFits:     e.NeverFits,
		Nodes:         each(rest[:min(max(limit, 0), len(rest))], verdictToProto),
		Preemption:    preemptionToProto(e.Preemption),
		Group:         groupFitToProto(e.Group),
	}
}

func obstacleToProto(o model.Obstacle) *pb.Obstacle {
	return &pb.Obstacle{Rule: o.Rule, Nodes: int32(o.Nodes), Message: o.Message}
}

func verdictToProto(v model.Verdict) *pb.NodeVerdict {
	verdict := &pb.NodeVerdict{Node: v.Node, RejectedBy: v.RejectedBy, Reason: v.Reason, Score: int32(v.Score)}
	if len(v.Scores) > 0 {
		verdict.Scores = make(map[string]int32, len(v.Scores))
	}
	for _, score := range v.Scores {
		verdict.Scores[score.Rule] = int32(score.Score)
	}
	return verdict
}
