package api

import (
	"context"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/wire"
	"github.com/berth-scheduler/berth/service/internal/engine"
)

var (
	setProfiles    = write[*pb.Profile, *model.Profile, model.Profile]{"profiles", wire.ProfileFromProto, (*core.Scheduler).SetProfile}
	removeProfiles = write[string, string, model.Profile]{"names", readName, (*core.Scheduler).RemoveProfile}
)

func (h *clusterService) SetProfiles(ctx context.Context, r *pb.SetProfilesRequest) (*pb.SetProfilesResponse, error) {
	results, revision, err := setProfiles.run(ctx, h.clusters, r, r.GetProfiles())
	if err != nil {
		return nil, err
	}
	return &pb.SetProfilesResponse{Revision: revision, Results: profileResults(results)}, nil
}

func (h *clusterService) RemoveProfiles(ctx context.Context, r *pb.RemoveProfilesRequest) (*pb.RemoveProfilesResponse, error) {
	results, revision, err := removeProfiles.run(ctx, h.clusters, r, r.GetNames())
	if err != nil {
		return nil, err
	}
	return &pb.RemoveProfilesResponse{Revision: revision, Results: profileResults(results)}, nil
}

func (h *clusterService) ListProfiles(ctx context.Context, r *pb.ListProfilesRequest) (*pb.ListProfilesResponse, error) {
	e, err := h.clusters.engineFor(r)
	if err != nil {
		return nil, err
	}
	var profiles []model.Profile
	revision, err := e.Do(ctx, engine.Work{Cost: detailCost, Read: func(s *core.Scheduler) { profiles = s.Profiles() }})
	if err != nil {
		return nil, unanswered(err)
	}
	reply := &pb.ListProfilesResponse{Revision: revision}
	for i := range profiles {
		reply.Profiles = append(reply.Profiles, wire.ProfileToProto(&profiles[i]))
	}
	return reply, nil
}

func profileResults(results []core.Result[model.Profile]) []*pb.ProfileResult {
	replies := toReplies(results, func(r core.Result[model.Profile], reply *pb.ProfileResult) {
		reply.Error, reply.Changed = wire.ErrorToProto(r.Err), r.Changed
	})
	fit(replies, shortenError)
	return replies
}
