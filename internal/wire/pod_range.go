package wire

import (
	"cmp"
	"net/netip"
	"slices"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// The length of a node's prefix, unless a range says otherwise.
const (
	defaultNodeBits4 = 24
	defaultNodeBits6 = 64
)

const ipFamilies = 2

func readPodRanges(r *reader, p *pb.PodRanges) []model.PodRange {
	ranges := list(r, "ranges", p.GetRanges(), ipFamilies, readPodRange)
	distinct(r, "ranges", "IP version", ranges, func(p model.PodRange) bool { return p.Prefix.Addr().Is4() })
	slices.SortFunc(ranges, func(a, b model.PodRange) int { return a.Prefix.Addr().Compare(b.Prefix.Addr()) })
	return ranges
}

func readPodRange(r *reader, p *pb.PodRange) model.PodRange {
	prefix, err := netip.ParsePrefix(p.GetCidr())
	switch {
	case err != nil || prefix.Addr().Is4In6():
		r.fail("cidr", "%s is not a block of addresses; write one such as 10.244.0.0/16 or fd00::/48", quote(p.GetCidr()))
	case prefix != prefix.Masked():
		r.fail("cidr", "%v has bits set beyond its length; write %v", prefix, prefix.Masked())
	}
	bits := int32(defaultNodeBits6)
	if prefix.Addr().Is4() {
		bits = defaultNodeBits4
	}
	return model.PodRange{
		Prefix:   prefix,
		NodeBits: between(r, "node_prefix_length", cmp.Or(p.GetNodePrefixLength(), bits), int32(prefix.Bits()), int32(prefix.Addr().BitLen())),
	}
}

func podRangeToProto(p model.PodRange) *pb.PodRange {
	return &pb.PodRange{Cidr: p.Prefix.String(), NodePrefixLength: p.NodeBits}
}

// PodCIDRsToProto returns a node's parts of the cluster's pod ranges.
func PodCIDRsToProto(node *model.Node) []string { return each(node.PodCIDRs, netip.Prefix.String) }
