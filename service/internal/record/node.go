package record

import (
	"github.com/berth-scheduler/berth/core"
	"github.com/berth-scheduler/berth/core/model"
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
		Cordoned:       n.Overrides.Cordoned,
		OverrideLabels: each(n.Overrides.Labels, encodeLabel),
		OverrideTaints: each(n.Overrides.Taints, encodeTaint),
		FormerUids:     n.FormerUIDs,
		Slot:           n.Slot,
		RegisteredAt:   int64(n.RegisteredAt),
		Version:        n.Version,
	}}
}

func decodeNode(name string, n *pb.Node) *model.Node {
	if n == nil {
		return nil
	}
	return &model.Node{
		NodeSpec: model.NodeSpec{
			Name:          name,
			UID:           n.Uid,
			Labels:        each(n.Labels, decodeLabel),
			Allocatable:   each(n.Allocatable, decodeResource),
			Taints:        each(n.Taints, decodeTaint),
			Unschedulable: n.Unschedulable,
			Images:        each(n.Images, decodeImage),
			Devices:       each(n.Devices, decodeDevice),
			OS:            n.Os,
			Arch:          n.Arch,
		},
		Overrides: model.NodeOverrides{
			Cordoned: n.Cordoned,
			Labels:   each(n.OverrideLabels, decodeLabel),
			Taints:   each(n.OverrideTaints, decodeTaint),
		},
		FormerUIDs:   n.FormerUids,
		Slot:         n.Slot,
		RegisteredAt: model.Time(n.RegisteredAt),
		Version:      n.Version,
	}
}

func encodeTaint(t model.Taint) *pb.Taint {
	return &pb.Taint{Key: t.Key, Value: t.Value, Effect: uint32(t.Effect)}
}

func decodeTaint(t *pb.Taint) model.Taint {
	return model.Taint{Key: t.Key, Value: t.Value, Effect: model.Effect(t.Effect)}
}

func encodeImage(i model.Image) *pb.Image { return &pb.Image{Names: i.Names, Size: i.Size} }

func decodeImage(i *pb.Image) model.Image { return model.Image{Names: i.Names, Size: i.Size} }

func encodeDevice(d model.Device) *pb.Device {
	return &pb.Device{Id: d.ID, Kind: d.Kind, Attributes: each(d.Attributes, func(a model.Attribute) *pb.Attribute {
		return &pb.Attribute{Name: a.Name, Type: uint32(a.Type), Value: a.Value}
	})}
}

func decodeDevice(d *pb.Device) model.Device {
	return model.Device{ID: d.Id, Kind: d.Kind, Attributes: each(d.Attributes, func(a *pb.Attribute) model.Attribute {
		return model.Attribute{Name: a.Name, Type: model.AttributeType(a.Type), Value: a.Value}
	})}
}
