package api

import (
	"context"
	"time"

	"github.com/berth-scheduler/berth/core"
	"github.com/berth-scheduler/berth/core/model"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/wire"
	"github.com/berth-scheduler/berth/service/internal/watch"
)

// maxEventBytes is what events may take of a watch message's 1 MiB.
const maxEventBytes = 1<<20 - 1<<10

// unitWriter sends units, each a snapshot or some whole revisions, in messages of a bounded size.
type unitWriter struct {
	stream   pb.PlacementService_WatchPlacementsServer
	lastSent time.Time

	// These make up the next message.
	snapshot bool
	reset    pb.ResetReason
	events   []*pb.PlacementEvent
	bytes    int
}

func (u *unitWriter) beginSnapshot(reason pb.ResetReason) { u.snapshot, u.reset = true, reason }

func (u *unitWriter) add(pod *model.Pod, removal pb.RemovalReason, message string) error {
	size := eventSizeBound(pod) + len(message)
	if u.bytes+size > maxEventBytes && len(u.events) > 0 {
		if err := u.flush("", 0); err != nil {
			return err
		}
	}
	u.events = append(u.events, &pb.PlacementEvent{Placement: wire.PlacementToProto(pod), Removal: removal, Message: message})
	u.bytes += size
	return nil
}

// end sends the unit's last message. Of an empty unit, that is a checkpoint.
func (u *unitWriter) end(at watch.Cursor) error {
	err := u.flush(at.String(), at.Revision)
	u.snapshot = false
	return err
}

func (u *unitWriter) flush(cursor string, revision int64) error {
	if ctx := u.stream.Context(); ctx.Err() != nil {
		return unanswered(context.Cause(ctx))
	}
	err := u.stream.Send(&pb.WatchPlacementsResponse{
		Events: u.events, Cursor: cursor, Revision: revision, Snapshot: u.snapshot, ResetReason: u.reset,
	})
	u.events, u.bytes, u.reset, u.lastSent = nil, 0, pb.ResetReason_RESET_REASON_UNSPECIFIED, time.Now()
	return err
}

// eventSizeBound is at least the encoded size of a pod's event. Measuring that would walk three
// maps by reflection, which costs as much as encoding them.
func eventSizeBound(pod *model.Pod) int {
	const fixed, perEntry, perQuantity, perPort = 96, 16, 24, 96
	size := fixed + len(pod.Namespace) + len(pod.Name) + len(pod.UID) + len(pod.Node) + perPort*len(pod.Spec.Ports)
	for _, labels := range [...]model.Labels{pod.Spec.Labels, pod.Annotations} {
		for _, label := range labels {
			size += perEntry + len(label.Key) + len(label.Value)
		}
	}
	for _, request := range pod.Spec.Requests {
		size += perEntry + len(request.Name) + perQuantity
	}
	for _, grant := range pod.Grants {
		size += perEntry + len(grant.ID)
	}
	return size
}

func removalReason(effect watch.Effect, removal core.Removal) pb.RemovalReason {
	switch {
	case effect == watch.MovedAway:
		return pb.RemovalReason_REMOVAL_REASON_MOVED_AWAY
	case effect == watch.NoLongerMatches:
		return pb.RemovalReason_REMOVAL_REASON_NO_LONGER_MATCHES
	case removal == core.RemovalReleased:
		return pb.RemovalReason_REMOVAL_REASON_RELEASED
	case removal == core.RemovalRejected:
		return pb.RemovalReason_REMOVAL_REASON_REJECTED
	case removal == core.RemovalNotPlaced:
		return pb.RemovalReason_REMOVAL_REASON_NOT_PLACED
	case removal == core.RemovalWaitDeadline:
		return pb.RemovalReason_REMOVAL_REASON_WAIT_DEADLINE
	case removal == core.RemovalNotListed:
		return pb.RemovalReason_REMOVAL_REASON_NOT_LISTED
	}
	return pb.RemovalReason_REMOVAL_REASON_UNSPECIFIED
}
