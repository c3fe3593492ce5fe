package api

import (
	"time"

	"google.golang.org/protobuf/proto"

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
}

func (h *placementService) WatchPlacements(r *pb.WatchPlacementsRequest, stream pb.PlacementService_WatchPlacementsServer) error {
	filter, err := readFilter(r.GetFilter())
	if err != nil {
		return err
	}
	return runWatch(stream.Context(), h.clusters, r, watchedPods{filter, stream}, h.quiet)
}

type watchedPods struct {
	*watch.Filter
	stream pb.PlacementService_WatchPlacementsServer
}

func (w watchedPods) addAll(view *engine.View, out *unitWriter[*pb.PlacementEvent]) error {
	for pod := range view.Pods(w.Namespace, model.Key{}) {
		if !w.Matches(pod) {
			continue
		}
		event := &pb.PlacementEvent{Placement: wire.PlacementToProto(pod)}
		if err := out.add(event, eventSizeBound(event, pod)); err != nil {
			return err
		}
	}
	return nil
}

func (w watchedPods) addChanges(entry *watch.Entry, out *unitWriter[*pb.PlacementEvent]) error {
	for i := range entry.Pods {
		change := &entry.Pods[i]
		effect := w.Effect(change)
		if effect == watch.Unseen {
			continue
		}
		event := &pb.PlacementEvent{Placement: wire.PlacementToProto(change.After), Removal: removalReason(effect, change.Removal), Message: change.Message}
		if err := out.add(event, eventSizeBound(event, change.After)); err != nil {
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

// eventSizeBound is at least the encoded size of a pod's event. Measuring that would walk three
// maps by reflection, which costs as much as encoding them.
func eventSizeBound(event *pb.PlacementEvent, pod *model.Pod) int {
	if len(pod.Spec.Volumes) > 0 || pod.Eviction != nil || pod.Nomination != nil || pod.Resize != nil {
		return proto.Size(event) + framingBytes
	}
	const fixed, perEntry, perQuantity, perPort = 104, 16, 24, 96
	size := fixed + len(pod.Namespace) + len(pod.Name) + len(pod.UID) + len(pod.Node) + len(pod.CopyOf) + len(event.GetMessage()) +
		len(pod.Spec.Queue) + len(event.GetPlacement().GetGroup()) + perPort*len(pod.Spec.Ports)
	for _, labels := range [...]model.Labels{pod.Spec.Labels, pod.Annotations} {
		for _, label := range labels {
			size += perEntry + len(label.Key) + len(label.Value)
		}
	}
	for _, request := range pod.Spec.Requests {
		size += perEntry + len(request.Name) + perQuantity
	}
	for _, owner := range pod.Owners {
		size += perEntry + len(owner)
	}
	for _, grant := range pod.Grants {
		size += perEntry + len(grant.ID)
	}
	return size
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
