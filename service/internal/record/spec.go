package record

import (
	"time"

	"github.com/berth-scheduler/berth/internal/core/model"
	pb "github.com/berth-scheduler/berth/service/internal/record/recordpb"
)

func encodeSpec(s *model.PodSpec) *pb.PodSpec {
	return &pb.PodSpec{
		Labels:                each(s.Labels, encodeLabel),
		Requests:              each(s.Requests, encodeResource),
		ScoringRequests:       each(s.ScoringRequests, encodeResource),
		Devices:               each(s.Devices, encodeDeviceRequest),
		Ports:                 each(s.Ports, encodePort),
		Images:                s.Images,
		Priority:              s.Priority,
		Profile:               s.Profile,
		NodeName:              s.NodeName,
		NodeSelector:          each(s.NodeSelector, encodeLabel),
		Os:                    s.OS,
		Arch:                  s.Arch,
		RequiredNodes:         each(s.NodeAffinity.Required, encodeNodeTerm),
		PreferredNodes:        each(s.NodeAffinity.Preferred, encodePreferredNodeTerm),
		Tolerations:           each(s.Tolerations, encodeToleration),
		RequiredAffinity:      each(s.PodAffinity.Required, encodePodTerm),
		PreferredAffinity:     each(s.PodAffinity.Preferred, encodePreferredPodTerm),
		RequiredAntiAffinity:  each(s.PodAntiAffinity.Required, encodePodTerm),
		PreferredAntiAffinity: each(s.PodAntiAffinity.Preferred, encodePreferredPodTerm),
		Spread:                each(s.Spread, encodeSpread),
		DefaultSpread:         encodeSelector(s.DefaultSpread),
		Limits:                each(s.Limits, encodePodLimit),
		Volumes:               each(s.Volumes, encodeVolume),
		NeverPreempts:         s.NeverPreempts,
		Exclusive:             s.Exclusive,
		Queue:                 s.Queue,
		Group:                 encodeGroupSpec(s.Group),
		ClusterRequests:       each(s.ClusterRequests, encodeResource),
		ExpectedDuration:      int64(s.ExpectedDuration),
	}
}

func decodeSpec(s *pb.PodSpec) (*model.PodSpec, error) {
	ports, err := tryEach(s.Ports, decodePort)
	if err != nil {
		return nil, err
	}
	return &model.PodSpec{
		Labels:          each(s.Labels, decodeLabel),
		Requests:        each(s.Requests, decodeResource),
		ScoringRequests: each(s.ScoringRequests, decodeResource),
		Devices:         each(s.Devices, decodeDeviceRequest),
		Ports:           ports,
		Images:          s.Images,
		Priority:        s.Priority,
		Profile:         s.Profile,
		NodeName:        s.NodeName,
		NodeSelector:    each(s.NodeSelector, decodeLabel),
		OS:              s.Os,
		Arch:            s.Arch,
		NodeAffinity: model.NodeAffinity{
			Required:  each(s.RequiredNodes, decodeNodeTerm),
			Preferred: each(s.PreferredNodes, decodePreferredNodeTerm),
		},
		Tolerations: each(s.Tolerations, decodeToleration),
		PodAffinity: model.PodAffinity{
			Required:  each(s.RequiredAffinity, decodePodTerm),
			Preferred: each(s.PreferredAffinity, decodePreferredPodTerm),
		},
		PodAntiAffinity: model.PodAffinity{
			Required:  each(s.RequiredAntiAffinity, decodePodTerm),
			Preferred: each(s.PreferredAntiAffinity, decodePreferredPodTerm),
		},
		Spread:           each(s.Spread, decodeSpread),
		DefaultSpread:    decodeSelector(s.DefaultSpread),
		Limits:           each(s.Limits, decodePodLimit),
		Volumes:          each(s.Volumes, decodeVolume),
		NeverPreempts:    s.NeverPreempts,
		Exclusive:        s.Exclusive,
		Queue:            s.Queue,
		Group:            decodeGroupSpec(s.Group),
		ClusterRequests:  each(s.ClusterRequests, decodeResource),
		ExpectedDuration: time.Duration(s.ExpectedDuration),
	}, nil
}

func encodeDeviceRequest(r model.DeviceRequest) *pb.DeviceRequest {
	return &pb.DeviceRequest{
		Kind: r.Kind, Count: r.Count, Share: r.Share, Memory: r.Memory, Selector: each(r.Selector, encodeRequirement),
		Same: r.Same, Alternatives: each(r.Alternatives, encodeDeviceRequest),
	}
}

func decodeDeviceRequest(r *pb.DeviceRequest) model.DeviceRequest {
	return model.DeviceRequest{
		Kind: r.Kind, Count: r.Count, Share: r.Share, Memory: r.Memory, Selector: each(r.Selector, decodeRequirement),
		Same: r.Same, Alternatives: each(r.Alternatives, decodeDeviceRequest),
	}
}

func encodePort(p model.HostPort) *pb.HostPort {
	ip, _ := p.IP.MarshalBinary() // it never fails
	return &pb.HostPort{Ip: ip, Port: uint32(p.Port), Protocol: uint32(p.Protocol), Name: p.Name}
}

func decodePort(p *pb.HostPort) (model.HostPort, error) {
	port := model.HostPort{Port: uint16(p.Port), Protocol: model.Protocol(p.Protocol), Name: p.Name}
	err := port.IP.UnmarshalBinary(p.Ip)
	return port, err
}

func encodeVolume(v model.Volume) *pb.Volume {
	return &pb.Volume{Driver: v.Driver, Id: v.ID, Access: uint32(v.Access), Zone: v.Zone, Node: v.Node, NodeAffinity: each(v.NodeAffinity, encodeNodeTerm)}
}

func decodeVolume(v *pb.Volume) model.Volume {
	return model.Volume{
		VolumeKey: model.VolumeKey{Driver: v.Driver, ID: v.Id}, Access: model.Access(v.Access),
		Zone: v.Zone, Node: v.Node, NodeAffinity: each(v.NodeAffinity, decodeNodeTerm),
	}
}

func encodeToleration(t model.Toleration) *pb.Toleration {
	return &pb.Toleration{Key: t.Key, Value: t.Value, AnyValue: t.AnyValue, Effect: uint32(t.Effect), Expires: t.Expires, Period: int64(t.Period)}
}

func decodeToleration(t *pb.Toleration) model.Toleration {
	return model.Toleration{
		Key: t.Key, Value: t.Value, AnyValue: t.AnyValue, Effect: model.Effect(t.Effect), Expires: t.Expires, Period: time.Duration(t.Period),
	}
}
