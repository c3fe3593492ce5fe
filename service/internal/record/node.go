package record

import (
	"fmt"

	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/core/model"
	pb "github.com/berth-scheduler/berth/service/internal/record/recordpb"
)

func encodeNodeChange(c core.Change[model.Node]) *pb.NodeChange {
	n := c.After
	if n == nil {
		return &pb.NodeChange{Name: c.Before.Name}
	}
	return &pb.NodeChange{Name: n.Name, Node: &pb.Node{
		Uid:            n.UID,
		Labels:         each(n.Labels, encodeLabel),
		Allocatable:    each(n.Allocatable, encodeResource),
		Taints:         each(n.Taints, encodeTaint),
		Unschedulable:  n.Unschedulable,
		Images:         each(n.Images, encodeImage),
		Devices:        each(n.Devices, encodeDevice),
		Os:             n.OS,
		Arch:           n.Arch,
		Heartbeats:     n.Heartbeats,
		Numbers:        each(n.Numbers, encodeNumber),
		Addresses:      n.Addresses,
		FirstPort:      uint32(n.PortRange.First),
		LastPort:       uint32(n.PortRange.Last),
		VolumeLimits:   each(n.VolumeLimits, encodeResource),
		AvailableUntil: int64(n.AvailableUntil),
		Source:         n.Source,
		Cordoned:       n.Overrides.Cordoned,
		OverrideLabels: each(n.Overrides.Labels, encodeLabel),
		OverrideTaints: each(n.Overrides.Taints, encodeTaint),
		Drain:          encodeDrain(n.Overrides.Drain),
		Health:         encodeHealth(&n.Health),
		Evictors:       each(n.Evictors, encodeDatedTaint),
		PodCidrs:       each(n.PodCIDRs, encodePrefix),
		FormerUids:     n.FormerUIDs,
		Slot:           n.Slot,
		RegisteredAt:   int64(n.RegisteredAt),
		VacatedAt:      int64(n.VacatedAt),
		Version:        n.Version,
	}}
}

func decodeNode(c *pb.NodeChange) (string, *model.Node, error) {
	name, n := c.Name, c.Node
	if n == nil {
		return name, nil, nil
	}
	cidrs, err := tryEach(n.PodCidrs, decodePrefix)
	if err != nil {
		return name, nil, fmt.Errorf("node %q: %w", name, err)
	}
	return name, &model.Node{
		NodeSpec: model.NodeSpec{
			Name:           name,
			UID:            n.Uid,
			Labels:         each(n.Labels, decodeLabel),
			Allocatable:    each(n.Allocatable, decodeResource),
			Taints:         each(n.Taints, decodeTaint),
			Unschedulable:  n.Unschedulable,
			Images:         each(n.Images, decodeImage),
			Devices:        each(n.Devices, decodeDevice),
			OS:             n.Os,
			Arch:           n.Arch,
			Heartbeats:     n.Heartbeats,
			Numbers:        each(n.Numbers, decodeNumber),
			Addresses:      n.Addresses,
			PortRange:      model.PortRange{First: uint16(n.FirstPort), Last: uint16(n.LastPort)},
			VolumeLimits:   each(n.VolumeLimits, decodeResource),
			AvailableUntil: model.Time(n.AvailableUntil),
			Source:         n.Source,
		},
		Overrides: model.NodeOverrides{
			Cordoned: n.Cordoned,
			Labels:   each(n.OverrideLabels, decodeLabel),
			Taints:   each(n.OverrideTaints, decodeTaint),
			Drain:    decodeDrain(n.Drain),
		},
		Health:       decodeHealth(n.Health),
		Evictors:     each(n.Evictors, decodeDatedTaint),
		PodCIDRs:     cidrs,
		FormerUIDs:   n.FormerUids,
		Slot:         n.Slot,
		RegisteredAt: model.Time(n.RegisteredAt),
		VacatedAt:    model.Time(n.VacatedAt),
		Version:      n.Version,
	}, nil
}

func encodeDrain(d *model.Drain) *pb.Drain {
	if d == nil {
		return nil
	}
	return &pb.Drain{Since: int64(d.Since), Force: d.Force}
}

func decodeDrain(d *pb.Drain) *model.Drain {
	if d == nil {
		return nil
	}
	return &model.Drain{Since: model.Time(d.Since), Force: d.Force}
}

func encodeHealth(h *model.Health) *pb.Health {
	return &pb.Health{
		SilentSince: int64(h.SilentSince), UnreachableSince: int64(h.UnreachableSince),
		Pressures: each(h.Pressures, renumber[model.PressureKind, uint32]), SetAsideUntil: int64(h.SetAsideUntil),
		Faults: h.Faults, LastFault: h.LastFault, LastFaultAt: int64(h.LastFaultAt),
	}
}

func decodeHealth(h *pb.Health) model.Health {
	return model.Health{
		SilentSince: model.Time(h.GetSilentSince()), UnreachableSince: model.Time(h.GetUnreachableSince()),
		Pressures: each(h.GetPressures(), renumber[uint32, model.PressureKind]), SetAsideUntil: model.Time(h.GetSetAsideUntil()),
		Faults: h.GetFaults(), LastFault: h.GetLastFault(), LastFaultAt: model.Time(h.GetLastFaultAt()),
	}
}

func encodeNumber(n model.Number) *pb.Number { return &pb.Number{Name: n.Name, Value: n.Value} }

func decodeNumber(n *pb.Number) model.Number { return model.Number{Name: n.Name, Value: n.Value} }

func encodeDatedTaint(t model.DatedTaint) *pb.DatedTaint {
	return &pb.DatedTaint{Taint: encodeTaint(t.Taint), Since: int64(t.Since)}
}

func decodeDatedTaint(t *pb.DatedTaint) model.DatedTaint {
	return model.DatedTaint{Taint: decodeTaint(t.Taint), Since: model.Time(t.Since)}
}

func encodeTaint(t model.Taint) *pb.Taint {
	return &pb.Taint{Key: t.Key, Value: t.Value, Effect: uint32(t.Effect)}
}

func decodeTaint(t *pb.Taint) model.Taint {
	return model.Taint{Key: t.GetKey(), Value: t.GetValue(), Effect: model.Effect(t.GetEffect())}
}

func encodeImage(i model.Image) *pb.Image { return &pb.Image{Names: i.Names, Size: i.Size} }

func decodeImage(i *pb.Image) model.Image { return model.Image{Names: i.Names, Size: i.Size} }

func encodeDevice(d model.Device) *pb.Device {
	return &pb.Device{Id: d.ID, Kind: d.Kind, Unhealthy: d.Unhealthy, Attributes: each(d.Attributes, func(a model.Attribute) *pb.Attribute {
		return &pb.Attribute{Name: a.Name, Type: uint32(a.Type), Value: a.Value}
	})}
}

func decodeDevice(d *pb.Device) model.Device {
	return model.Device{ID: d.Id, Kind: d.Kind, Unhealthy: d.Unhealthy, Attributes: each(d.Attributes, func(a *pb.Attribute) model.Attribute {
		return model.Attribute{Name: a.Name, Type: model.AttributeType(a.Type), Value: a.Value}
	})}
}
