package wire

import (
	"net/netip"
	"slices"
	"strings"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// NodeSpecFromProto converts what a node reports.
func NodeSpecFromProto(node *pb.NodeSpec) (*model.NodeSpec, *core.Error) {
	return read(node, readNodeSpec)
}

func readNodeSpec(r *reader, n *pb.NodeSpec) *model.NodeSpec {
	spec := &model.NodeSpec{
		Name:           r.name("name", n.GetName()),
		UID:            r.optionalName("uid", n.GetUid()),
		Labels:         r.labels("labels", n.GetLabels()),
		Allocatable:    r.resources("allocatable", n.GetAllocatable()),
		Taints:         r.taints("taints", n.GetTaints()),
		Unschedulable:  n.GetUnschedulable(),
		Images:         list(r, "images", n.GetImages(), MaxNodeImages, readImage),
		Devices:        r.devices(n.GetDevices()),
		OS:             r.optionalName("os", n.GetOs()),
		Arch:           r.optionalName("arch", n.GetArch()),
		Heartbeats:     n.GetHeartbeats(),
		Numbers:        r.numbers(n.GetNumbers()),
		Addresses:      list(r, "addresses", n.GetAddresses(), MaxAddresses, readNodeAddress),
		PortRange:      nested(r, "port_range", n.GetPortRange(), readPortRange),
		VolumeLimits:   r.volumeLimits(n.GetVolumeLimits()),
		AvailableUntil: r.time("available_until", n.GetAvailableUntil()),
	}
	r.checkImplied("os", spec.OS, spec.Labels, model.LabelOS)
	r.checkImplied("arch", spec.Arch, spec.Labels, model.LabelArch)
	r.checkSize("node", n, MaxNodeBytes)
	return spec
}

func readImage(r *reader, image *pb.Image) model.Image {
	return model.Image{
		Names: list(r, "names", image.GetNames(), MaxImageNames, readName),
		Size:  between(r, "size_bytes", image.GetSizeBytes(), 0, MaxImageBytes),
	}
}

// readNodeAddress catches the likely slip: an address with a port, a scheme or a prefix length.
func readNodeAddress(r *reader, address string) string {
	r.name("", address)
	if _, err := netip.ParseAddr(address); err != nil && strings.ContainsAny(address, ":/") {
		r.fail("", "%s is neither an IP address nor a host name; write one alone, such as 10.0.0.7", quote(address))
	}
	return address
}

// NodeRefFromProto converts a node's name.
func NodeRefFromProto(ref *pb.NodeRef) (core.NodeRef, *core.Error) { return read(ref, readNodeRef) }

func readNodeRef(r *reader, ref *pb.NodeRef) core.NodeRef {
	return core.NodeRef{Name: r.name("name", ref.GetName()), UID: r.optionalName("uid", ref.GetUid())}
}

// NodeUpdateFromProto converts an item of UpdateNodes.
func NodeUpdateFromProto(update *pb.NodeUpdate) (core.NodeUpdate, *core.Error) {
	return read(update, readNodeUpdate)
}

func readNodeUpdate(r *reader, u *pb.NodeUpdate) core.NodeUpdate {
	update := core.NodeUpdate{
		NodeRef:      r.nodeAtVersion(u.GetNode(), u.GetExpectedVersion()),
		SetLabels:    r.labels("set_labels", u.GetSetLabels()),
		RemoveLabels: list(r, "remove_labels", u.GetRemoveLabels(), MaxLabels, readName),
		SetTaints:    r.taints("set_taints", u.GetSetTaints()),
		RemoveTaints: list(r, "remove_taints", u.GetRemoveTaints(), MaxTaints, readTaintRemoval),
	}
	if u != nil && u.Cordoned != nil {
		update.Cordoned = new(u.GetCordoned())
	}
	return update
}

// NodeRemovalFromProto converts an item of RemoveNodes.
func NodeRemovalFromProto(removal *pb.NodeRemoval) (core.NodeRemoval, *core.Error) {
	return read(removal, func(r *reader, removal *pb.NodeRemoval) core.NodeRemoval {
		return core.NodeRemoval{NodeRef: r.nodeAtVersion(removal.GetNode(), removal.GetExpectedVersion()), IfEmpty: removal.GetIfEmpty()}
	})
}

func (r *reader) nodeAtVersion(node *pb.NodeRef, version int64) core.NodeRef {
	ref := nested(r, "node", node, readNodeRef)
	ref.ExpectedVersion = notNegative(r, "expected_version", version)
	return ref
}

// NodeSpecToProto returns what a node reported, in normal form.
func NodeSpecToProto(spec *model.NodeSpec) *pb.NodeSpec {
	return &pb.NodeSpec{
		Name:           spec.Name,
		Uid:            spec.UID,
		Labels:         spec.Labels.Map(),
		Allocatable:    resourcesToProto(spec.Allocatable),
		Taints:         each(spec.Taints, taintToProto),
		Unschedulable:  spec.Unschedulable,
		Images:         each(spec.Images, imageToProto),
		Devices:        each(spec.Devices, deviceToProto),
		Os:             spec.OS,
		Arch:           spec.Arch,
		Heartbeats:     spec.Heartbeats,
		Numbers:        numbersToProto(spec.Numbers),
		Addresses:      slices.Clone(spec.Addresses),
		PortRange:      portRangeToProto(spec.PortRange),
		VolumeLimits:   volumeLimitsToProto(spec.VolumeLimits),
		AvailableUntil: timeToProto(spec.AvailableUntil),
	}
}

func imageToProto(image model.Image) *pb.Image {
	return &pb.Image{Names: slices.Clone(image.Names), SizeBytes: image.Size}
}

// NodeToProto returns all that is known of a node. usage may be nil.
func NodeToProto(node *model.Node, usage *model.NodeUsage) *pb.Node {
	n := &pb.Node{
		Spec: NodeSpecToProto(&node.NodeSpec),
		Overrides: &pb.NodeOverrides{
			Cordoned: node.Overrides.Cordoned,
			Labels:   node.Overrides.Labels.Map(),
			Taints:   each(node.Overrides.Taints, taintToProto),
			Drain:    drainToProto(node.Overrides.Drain),
		},
		Version:      node.Version,
		RegisterTime: timeToProto(node.RegisteredAt),
		Health:       healthToProto(&node.Health),
		PodCidrs:     PodCIDRsToProto(node),
		Source:       node.Source,
	}
	if usage != nil {
		n.Usage, n.LiveNumbers = usageToProto(usage), numbersToProto(usage.LiveNumbers)
	}
	return n
}

func usageToProto(usage *model.NodeUsage) *pb.NodeUsage {
	return &pb.NodeUsage{
		Pods:             int32(usage.Pods),
		Requested:        resourcesToProto(usage.Requested),
		DeviceShareMilli: toMap(usage.Devices, func(d model.Resource) (string, int64) { return d.Name, d.Amount }),
		Conflicts:        slices.Clone(usage.Conflicts),
		Overcommitted:    resourcesToProto(usage.Overcommitted),
	}
}
