package wire

import (
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/core/model"
)

func evictionToProto(e *model.Eviction) *pb.Eviction {
	if e == nil {
		return nil
	}
	eviction := &pb.Eviction{Id: e.ID, Reason: pb.EvictionReason(e.Reason), Message: e.Message, Deadline: timeToProto(e.Deadline)}
	if e.Destination != nil {
		eviction.Destination = e.Destination.Node
	}
	return eviction
}

func preemptionToProto(p *model.Preemption) *pb.Preemption {
	if p == nil {
		return nil
	}
	return &pb.Preemption{Node: p.Node, Victims: each(p.Victims, func(victim *model.Pod) *pb.PodRef {
		return PodRefToProto(core.PodRef{Key: victim.Key, UID: victim.UID})
	})}
}

func drainToProto(d *model.Drain) *pb.Drain {
	if d == nil {
		return nil
	}
	return &pb.Drain{StartTime: timeToProto(d.Since), Force: d.Force}
}

// MoveToProto returns what a drain does with one pod.
func MoveToProto(m model.Move) *pb.DrainMove {
	return &pb.DrainMove{
		Pod:         PodRefToProto(core.PodRef{Key: m.Key, UID: m.UID}),
		State:       pb.DrainMoveState(m.State),
		Destination: m.Destination,
		Wave:        int32(m.Wave),
		Reason:      m.Reason,
	}
}
