package api

import (
	"context"
	"time"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/wire"
)

// PlacePods keeps a tenth of the time to its deadline, within these bounds, for the reply.
const (
	minReplyTime = 100 * time.Millisecond
	maxReplyTime = time.Second
)

type podService struct {
	pb.UnimplementedPodServiceServer
	clusters Clusters
}

var (
	updatePods  = write[*pb.PodUpdate, core.PodUpdate, model.Pod]{"updates", wire.PodUpdateFromProto, (*core.Scheduler).UpdatePod}
	reportPods  = write[*pb.PodReport, core.Report, model.Pod]{"reports", wire.ReportFromProto, (*core.Scheduler).Report}
	releasePods = write[*pb.PodRelease, core.PodRef, model.Pod]{"releases", wire.PodReleaseFromProto, (*core.Scheduler).Release}

	releaseOwners = write[*pb.OwnerRef, model.Key, int]{
		"owners", wire.OwnerFromProto, func(s *core.Scheduler, owner model.Key) core.Result[int] {
			return core.Result[int]{Object: new(s.ReleaseOwner(owner))}
		},
	}
)

func (h *podService) SubmitPods(ctx context.Context, r *pb.SubmitPodsRequest) (*pb.SubmitPodsResponse, error) {
	if err := checkOptionalName("source", r.GetSource()); err != nil {
		return nil, err
	}
	var groups wire.GroupCheck
	results, revision, err := write[*pb.PodSpec, *model.Pod, model.Pod]{
		"pods", func(spec *pb.PodSpec) (*model.Pod, *core.Error) { return submitted.of(spec).PodFromProto(spec) }, groups.Submit,
	}.with(func(pod *model.Pod) {
		pod.Source = r.GetSource()
		groups.Add(pod)
	}).run(ctx, h.clusters, r, r.GetPods())
	if err != nil {
		return nil, err
	}
	return &pb.SubmitPodsResponse{Revision: revision, Results: podResults(results)}, nil
}

func (h *podService) UpdatePods(ctx context.Context, r *pb.UpdatePodsRequest) (*pb.UpdatePodsResponse, error) {
	results, revision, err := updatePods.run(ctx, h.clusters, r, r.GetUpdates())
	if err != nil {
		return nil, err
	}
	return &pb.UpdatePodsResponse{Revision: revision, Results: podResults(results)}, nil
}

func (h *podService) ReportPods(ctx context.Context, r *pb.ReportPodsRequest) (*pb.ReportPodsResponse, error) {
	results, revision, err := reportPods.run(ctx, h.clusters, r, r.GetReports())
	if err != nil {
		return nil, err
	}
	return &pb.ReportPodsResponse{Revision: revision, Results: podResults(results)}, nil
}

func (h *podService) ReleasePods(ctx context.Context, r *pb.ReleasePodsRequest) (*pb.ReleasePodsResponse, error) {
	results, revision, err := releasePods.run(ctx, h.clusters, r, r.GetReleases())
	if err != nil {
		return nil, err
	}
	return &pb.ReleasePodsResponse{Revision: revision, Results: podResults(results)}, nil
}

func (h *podService) ReleaseOwners(ctx context.Context, r *pb.ReleaseOwnersRequest) (*pb.ReleaseOwnersResponse, error) {
	results, revision, err := releaseOwners.run(ctx, h.clusters, r, r.GetOwners())
	if err != nil {
		return nil, err
	}
	return &pb.ReleaseOwnersResponse{Revision: revision, Results: ownerResults(results)}, nil
}

func (h *podService) PlacePods(ctx context.Context, r *pb.PlacePodsRequest) (*pb.PlacePodsResponse, error) {
	e, err := h.clusters.engineFor(r)
	if err != nil {
		return nil, err
	}
	if err := checkOptionalName("source", r.GetSource()); err != nil {
		return nil, err
	}
	wait, refusal := wire.WaitFromProto(r.GetWait())
	if refusal != nil {
		return nil, refused("", refusal)
	}
	if deadline, ok := ctx.Deadline(); ok {
		wait = waitWithin(wait, time.Until(deadline))
	}
	requests, results, err := write[*pb.PodToPlace, core.PlaceRequest, model.Pod]{
		field: "items",
		convert: func(item *pb.PodToPlace) (core.PlaceRequest, *core.Error) {
			return wire.PlaceRequestFromProto(item, wait)
		},
	}.with(func(request core.PlaceRequest) { request.Pod.Source = r.GetSource() }).prepare(r.GetItems())
	if err != nil {
		return nil, err
	}
	if len(requests) < len(results) && isShortGroup(requests) {
		// Waiting would only put off the news of the members that were refused.
		for i := range requests {
			requests[i].Wait = 0
		}
	}
	placed, revision, err := e.Place(ctx, requests, costOf(r, len(requests)))
	if err != nil {
		return nil, unanswered(err)
	}
	fillGaps(results, func(i int) core.Result[model.Pod] { return placed[i] })
	return &pb.PlacePodsResponse{Revision: revision, Results: podResults(results)}, nil
}

// isShortGroup reports whether the pods are all of one group, and fewer than its minimum.
func isShortGroup(requests []core.PlaceRequest) bool {
	for _, request := range requests {
		group := request.Pod.Spec.Group
		if group == nil || group.Name != requests[0].Pod.Spec.Group.Name || len(requests) >= int(group.MinSize) {
			return false
		}
	}
	return true
}

// waitWithin shortens a wait to suit the time that is left. Giving up a little early gets the
// caller the reason, and not DEADLINE_EXCEEDED.
func waitWithin(wait, left time.Duration) time.Duration {
	return max(0, min(wait, left-min(max(left/10, minReplyTime), maxReplyTime)))
}
