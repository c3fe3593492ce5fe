package api

import (
	"context"

	"google.golang.org/protobuf/proto"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/wire"
)

var takeHeartbeats = write[*pb.NodeHeartbeat, core.Heartbeat, []core.PodRef]{
	"heartbeats", wire.HeartbeatFromProto, func(s *core.Scheduler, beat core.Heartbeat) core.Result[[]core.PodRef] {
		result := s.Heartbeat(beat)
		return core.Result[[]core.PodRef]{Object: new(result.Evicting), Err: result.Err}
	},
}

func (h *nodeService) Heartbeat(ctx context.Context, r *pb.HeartbeatRequest) (*pb.HeartbeatResponse, error) {
	results, revision, err := takeHeartbeats.run(ctx, h.clusters, r, r.GetHeartbeats())
	if err != nil {
		return nil, err
	}
	replies := toReplies(results, func(r core.Result[[]core.PodRef], reply *pb.HeartbeatResult) {
		if reply.Error = wire.ErrorToProto(r.Err); r.Err == nil {
			for _, ref := range *r.Object {
				reply.Evicting = append(reply.Evicting, wire.PodRefToProto(ref))
			}
		}
	})
	fit(replies, shortenHeartbeatResult)
	return &pb.HeartbeatResponse{Revision: revision, Results: replies}, nil
}

// shortenHeartbeatResult drops the pods that are last to go. The watch tells of them all.
func shortenHeartbeatResult(r *pb.HeartbeatResult, excess int) {
	shortenError(r, excess)
	for last := len(r.Evicting) - 1; last >= 0 && excess > 0; last-- {
		excess -= proto.Size(r.Evicting[last])
		r.Evicting = r.Evicting[:last]
	}
}
