package wire

import (
	"cmp"
	"slices"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// HeartbeatFromProto converts an item of Heartbeat.
func HeartbeatFromProto(beat *pb.NodeHeartbeat) (core.Heartbeat, *core.Error) {
	return read(beat, readHeartbeat)
}

func readHeartbeat(r *reader, h *pb.NodeHeartbeat) core.Heartbeat {
	beat := core.Heartbeat{
		NodeRef:   nested(r, "node", h.GetNode(), readNodeRef),
		Numbers:   r.numbers(h.GetNumbers()),
		Pressures: list(r, "pressures", h.GetPressures(), int(model.PIDPressure), readPressure),
	}
	distinct(r, "pressures", "kind", beat.Pressures, func(p core.Pressure) model.PressureKind { return p.Kind })
	slices.SortFunc(beat.Pressures, func(a, b core.Pressure) int { return cmp.Compare(a.Kind, b.Kind) })
	return beat
}

func readPressure(r *reader, p *pb.Pressure) core.Pressure {
	pressure := core.Pressure{Kind: model.PressureKind(enum(r, "kind", p.GetKind(),
		pb.PressureKind_PRESSURE_KIND_MEMORY, pb.PressureKind_PRESSURE_KIND_PID, "MEMORY, DISK or PID"))}
	resource := pressure.Kind.String()
	if pressure.Kind == model.DiskPressure {
		resource = model.EphemeralStorage
	}
	pressure.Usage = list(r, "usage", p.GetUsage(), MaxPodUsages, func(r *reader, u *pb.PodUsage) core.PodUsage {
		return core.PodUsage{PodRef: nested(r, "pod", u.GetPod(), readPodRef), Amount: r.amount("amount", resource, u.GetAmount())}
	})
	distinct(r, "usage", "pod", pressure.Usage, func(u core.PodUsage) model.Key { return u.Key })
	if p.GetExcess() != "" {
		pressure.Excess = r.amount("excess", resource, p.GetExcess())
	}
	return pressure
}

func healthToProto(h *model.Health) *pb.NodeHealth {
	return &pb.NodeHealth{
		SilentTime:      timeToProto(h.SilentSince),
		UnreachableTime: timeToProto(h.UnreachableSince),
		Pressures:       each(h.Pressures, func(kind model.PressureKind) pb.PressureKind { return pb.PressureKind(kind) }),
		SetAsideUntil:   timeToProto(h.SetAsideUntil),
		Faults:          h.Faults,
		LastFault:       h.LastFault,
	}
}
