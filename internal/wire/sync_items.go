package wire

import (
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core"
)

// Command is a write that is ready to apply, and whose only result is whether it was refused.
type Command func(*core.Scheduler) *core.Error

// StateItemFromProto converts an item of a source's stream. A fault has the path that it would have
// in the unary call. groups is shared by the items of one message.
func StateItemFromProto(item *pb.StateItem, source string, groups *GroupCheck) (Command, *core.Error) {
	switch item := item.GetItem().(type) {
	case *pb.StateItem_RegisterNode:
		spec, err := NodeSpecFromProto(item.RegisterNode)
		if err != nil {
			return nil, err
		}
		spec.Source = source
		return func(s *core.Scheduler) *core.Error { return s.RegisterNode(spec).Err }, nil
	case *pb.StateItem_SubmitPod:
		pod, err := PodFromProto(item.SubmitPod, true)
		if err != nil {
			return nil, err
		}
		pod.Source = source
		groups.Add(pod)
		return func(s *core.Scheduler) *core.Error { return groups.Submit(s, pod).Err }, nil
	case *pb.StateItem_UpdateNode:
		return commandOf(item.UpdateNode, NodeUpdateFromProto, (*core.Scheduler).UpdateNode)
	case *pb.StateItem_RemoveNode:
		return commandOf(item.RemoveNode, NodeRemovalFromProto, (*core.Scheduler).RetireNode)
	case *pb.StateItem_UpdatePod:
		return commandOf(item.UpdatePod, PodUpdateFromProto, (*core.Scheduler).UpdatePod)
	case *pb.StateItem_ReportPod:
		return commandOf(item.ReportPod, ReportFromProto, (*core.Scheduler).Report)
	case *pb.StateItem_ReleasePod:
		return commandOf(item.ReleasePod, PodReleaseFromProto, (*core.Scheduler).Release)
	case *pb.StateItem_Heartbeat:
		beat, err := HeartbeatFromProto(item.Heartbeat)
		if err != nil {
			return nil, err
		}
		return func(s *core.Scheduler) *core.Error { return s.Heartbeat(beat).Err }, nil
	case *pb.StateItem_ReleaseOwner:
		owner, err := OwnerFromProto(item.ReleaseOwner)
		if err != nil {
			return nil, err
		}
		return func(s *core.Scheduler) *core.Error { s.ReleaseOwner(owner); return nil }, nil
	}
	return nil, &core.Error{Reason: core.InvalidField, Field: "item", Message: "is missing; give one write, such as submit_pod"}
}

func commandOf[P, M, Object any](item P, convert func(P) (M, *core.Error), apply func(*core.Scheduler, M) core.Result[Object]) (Command, *core.Error) {
	converted, err := convert(item)
	if err != nil {
		return nil, err
	}
	return func(s *core.Scheduler) *core.Error { return apply(s, converted).Err }, nil
}
