package wire

import (
	"cmp"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core/model"
)

func (r *reader) volumes(entries []*pb.Volume) []model.Volume {
	volumes := list(r, "volumes", entries, MaxVolumes, readVolume)
	distinct(r, "volumes", "driver and id", volumes, func(v model.Volume) model.VolumeKey { return v.VolumeKey })
	return volumes
}

func readVolume(r *reader, v *pb.Volume) model.Volume {
	const first, last = pb.VolumeAccess_VOLUME_ACCESS_SINGLE_NODE, pb.VolumeAccess_VOLUME_ACCESS_SHARED
	return model.Volume{
		VolumeKey:    model.VolumeKey{ID: r.name("id", v.GetId()), Driver: r.optionalName("driver", v.GetDriver())},
		Access:       model.Access(enum(r, "access", cmp.Or(v.GetAccess(), first), first, last, "SINGLE_NODE, SINGLE_POD or SHARED") - first),
		Zone:         r.value("zone", v.GetZone()),
		Node:         r.optionalName("node", v.GetNode()),
		NodeAffinity: list(r, "node_affinity", v.GetNodeAffinity(), MaxTerms, readNodeTerm),
	}
}

func (r *reader) volumeLimits(m map[string]int32) model.Resources {
	return sorted(r, "volume_limits", m, MaxVolumeDrivers, func(r *reader, driver string, limit int32) model.Resource {
		return model.Resource{Name: driver, Amount: int64(notNegative(r, "", limit))}
	})
}

func volumeToProto(v model.Volume) *pb.Volume {
	return &pb.Volume{
		Id:           v.ID,
		Driver:       v.Driver,
		Access:       pb.VolumeAccess_VOLUME_ACCESS_SINGLE_NODE + pb.VolumeAccess(v.Access),
		Zone:         v.Zone,
		Node:         v.Node,
		NodeAffinity: each(v.NodeAffinity, nodeTermToProto),
	}
}

func volumeLimitsToProto(limits model.Resources) map[string]int32 {
	return toMap(limits, func(limit model.Resource) (string, int32) { return limit.Name, int32(limit.Amount) })
}
