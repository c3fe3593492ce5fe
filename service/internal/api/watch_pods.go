package api

import (
	"time"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/wire"
	"github.com/berth-scheduler/berth/service/internal/engine"
	"github.com/berth-scheduler/berth/service/internal/watch"
)

type placementService struct {
	pb.UnimplementedPlacementServiceServer
	clusters Clusters
	quiet    time.Duration
	twins    wire.Twins
}

func (h *placementService) WatchPlacements(r *pb.WatchPlacementsRequest, stream pb.PlacementService_WatchPlacementsServer) error {
	filter, err := readFilter(r.GetFilter())
	if err != nil {
		return err
	}
	return runWatch(stream.Context(), h.clusters, r, watchedPods{filter, stream, &h.twins}, h.quiet)
}

type watchedPods struct {
	*watch.Filter
	stream pb.PlacementService_WatchPlacementsServer
	twins  *wire.Twins
}

func (w watchedPods) podsOn() string { return w.Node }

func (w watchedPods) addAll(view *engine.View, out *unitWriter[*pb.PlacementEvent]) error {
	for pod := range view.Pods(w.Namespace, model.Key{}) {
		if !w.Matches(pod) {
			continue
		}
		if err := out.add(&pb.PlacementEvent{Placement: w.twins.PlacementToProto(pod)}); err != nil {
			return err
		}
	}
	return nil
}

func (w watchedPods) addChanges(entry *watch.Entry, out *unitWriter[*pb.PlacementEvent]) error {
	for change := range entry.PodsOn(w.Node) {
		effect := w.Effect(change)
		if effect == watch.Unseen {
			continue
		}
		event := &pb.PlacementEvent{Placement: w.twins.PlacementToProto(change.After), Removal: removalReason(effect, change.Removal), Message: change.Message}
		if err := out.add(event); err != nil {
			return err
		}
	}
	return nil
}

func (w watchedPods) send(m message[*pb.PlacementEvent]) error {
	return w.stream.Send(&pb.WatchPlacementsResponse{
		Events: m.events, Cursor: m.cursor, Revision: m.revision, Snapshot: m.snapshot, ResetReason: m.reset,
	})
}

func removalReason(effect watch.Effect, removal core.Removal) pb.RemovalReason {
	switch effect {
	case watch.MovedAway:
		return pb.RemovalReason_REMOVAL_REASON_MOVED_AWAY
	case watch.NoLongerMatches:
		return pb.RemovalReason_REMOVAL_REASON_NO_LONGER_MATCHES
	}
	return wire.RemovalToProto(removal)
}
