package api

import (
	"context"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/wire"
	"github.com/berth-scheduler/berth/service/internal/engine"
	"github.com/berth-scheduler/berth/service/internal/token"
)

func (h *clusterService) SetQueues(ctx context.Context, r *pb.SetQueuesRequest) (*pb.SetQueuesResponse, error) {
	queues, refusal := wire.QueuesFromProto(r.GetQueues())
	if refusal != nil {
		return nil, refused("", refusal)
	}
	changed, revision, err := h.changeQueues(ctx, r, func(s *core.Scheduler) ([]string, *core.Error) { return s.SetQueues(queues) })
	if err != nil {
		return nil, err
	}
	return &pb.SetQueuesResponse{Revision: revision, Changed: changed}, nil
}

func (h *clusterService) RemoveQueues(ctx context.Context, r *pb.RemoveQueuesRequest) (*pb.RemoveQueuesResponse, error) {
	names, refusal := wire.QueueNamesFromProto(r.GetNames())
	if refusal != nil {
		return nil, refused("", refusal)
	}
	changed, revision, err := h.changeQueues(ctx, r, func(s *core.Scheduler) ([]string, *core.Error) { return s.RemoveQueues(names) })
	if err != nil {
		return nil, err
	}
	return &pb.RemoveQueuesResponse{Revision: revision, Changed: changed}, nil
}

// changeQueues makes a change that succeeds or fails as a whole. It has the whole tree judged, so a batch
// has room for one.
func (h *clusterService) changeQueues(ctx context.Context, r request, change func(*core.Scheduler) ([]string, *core.Error)) ([]string, int64, error) {
	e, err := h.clusters.engineFor(r)
	if err != nil {
		return nil, 0, err
	}
	var changed []string
	var refusal *core.Error
	revision, err := e.Do(ctx, engine.Work{Cost: engine.MaxBatchCost, Apply: func(s *core.Scheduler) { changed, refusal = change(s) }})
	if err != nil {
		return nil, 0, unanswered(err)
	}
	if refusal != nil {
		return nil, 0, refused("", refusal)
	}
	return changed, revision, nil
}

func (h *clusterService) ListQueues(ctx context.Context, r *pb.ListQueuesRequest) (*pb.ListQueuesResponse, error) {
	size, from, err := readPage(r, token.QueuePage)
	if err != nil {
		return nil, err
	}
	e, err := h.clusters.engineFor(r)
	if err != nil {
		return nil, err
	}
	var all []model.QueueStatus
	// Any queue's fair share depends on all the others, so a batch has room for one list.
	revision, err := e.Do(ctx, engine.Work{Cost: engine.MaxBatchCost, Read: func(s *core.Scheduler) { all = s.Queues() }})
	if err != nil {
		return nil, unanswered(err)
	}
	p := pickPage(pointersTo(all), size, func(q *model.QueueStatus) bool { return q.Name >= from })
	queues := render(&p, maxReplyBytes, func(q *model.QueueStatus) *pb.Queue { return wire.QueueToProto(*q) })
	return &pb.ListQueuesResponse{
		Revision:      revision,
		Queues:        queues,
		NextPageToken: p.nextToken(token.QueuePage, func(q *model.QueueStatus) string { return q.Name }),
	}, nil
}
