package wire

import (
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core"
)

// PodMoveFromProto converts an item of MovePods.
func PodMoveFromProto(move *pb.PodMove) (*core.PodMove, *core.Error) {
	return read(move, func(r *reader, m *pb.PodMove) *core.PodMove {
		move := &core.PodMove{PodRef: nested(r, "pod", m.GetPod(), readPodRef), Assignment: m.GetAssignmentId()}
		if move.Assignment <= 0 {
			r.fail("assignment_id", "%d names no assignment; give the assignment_id of the pod's placement", move.Assignment)
		}
		move.Destination = r.name("destination", m.GetDestination())
		return move
	})
}
