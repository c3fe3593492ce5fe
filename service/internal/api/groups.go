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

func (h *podService) ListGroups(ctx context.Context, r *pb.ListGroupsRequest) (*pb.ListGroupsResponse, error) {
	if err := checkOptionalName("namespace", r.GetNamespace()); err != nil {
		return nil, err
	}
	size, after, err := readPage(r, token.GroupPage)
	if err != nil {
		return nil, err
	}
	e, err := h.clusters.engineFor(r)
	if err != nil {
		return nil, err
	}
	var found []model.GroupStatus
	// It looks at every group, so a batch has room for one list.
	revision, err := e.Do(ctx, engine.Work{Cost: engine.MaxBatchCost, Read: func(s *core.Scheduler) {
		found = s.Groups(r.GetNamespace(), keyAt(after), size+1)
	}})
	if err != nil {
		return nil, unanswered(err)
	}
	p := pickPage(pointersTo(found), size, func(*model.GroupStatus) bool { return true })
	groups := render(&p, maxReplyBytes, func(g *model.GroupStatus) *pb.Group { return wire.GroupToProto(*g) })
	return &pb.ListGroupsResponse{
		Revision: revision,
		Groups:   groups,
		// The scheduler lists what comes after a key, so the token has this page's last.
		NextPageToken: p.nextToken(token.GroupPage, func(*model.GroupStatus) string { return positionOf(found[len(groups)-1].Key) }),
	}, nil
}
