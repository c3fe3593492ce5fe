package record

import (
	"time"

	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/core/model"
	pb "github.com/berth-scheduler/berth/service/internal/record/recordpb"
)

func encodeQueueChange(c core.Change[model.Queue]) *pb.QueueChange {
	q := c.After
	if q == nil {
		return &pb.QueueChange{Name: c.Before.Name, Removed: true}
	}
	return &pb.QueueChange{
		Name: q.Name, Parent: q.Parent, Guarantee: each(q.Guarantee, encodeResource), Limit: each(q.Limit, encodeResource),
		Weight: q.Weight, MinRunTime: int64(q.MinRunTime), Reclaim: uint32(q.Reclaim),
	}
}

func decodeQueue(q *pb.QueueChange) (string, *model.Queue, error) {
	if q.Removed {
		return q.Name, nil, nil
	}
	return q.Name, &model.Queue{
		Name: q.Name, Parent: q.Parent, Guarantee: each(q.Guarantee, decodeResource), Limit: each(q.Limit, decodeResource),
		Weight: q.Weight, MinRunTime: time.Duration(q.MinRunTime), Reclaim: model.Reclaim(q.Reclaim),
	}, nil
}
