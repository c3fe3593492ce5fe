package wire

import (
	"cmp"
	"math"
	"net/netip"
	"slices"

	"github.com/berth-scheduler/berth/core/model"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

func (r *reader) ports(entries []*pb.HostPort) []model.HostPort {
	ports := list(r, "ports", entries, MaxPorts, readPort)
	for i, port := range ports {
		if first := slices.IndexFunc(ports[:i], port.Conflicts); first >= 0 {
			r.fail(index("ports", i), "%v cannot be bound beside the pod's own %v; change or remove one of them", port, ports[first])
			break
		}
	}
	return ports
}

func readPort(r *reader, p *pb.HostPort) model.HostPort {
	const first, last = pb.Protocol_PROTOCOL_TCP, pb.Protocol_PROTOCOL_SCTP
	return model.HostPort{
		Port:     uint16(between(r, "port", p.GetPort(), 1, math.MaxUint16)),
		Protocol: model.Protocol(enum(r, "protocol", cmp.Or(p.GetProtocol(), first), first, last, "TCP, UDP or SCTP") - first),
		IP:       r.address("ip", p.GetIp()),
	}
}

// address gives each address one form, so that two spellings of it conflict.
func (r *reader) address(field, text string) netip.Addr {
	if text == "" {
		return netip.Addr{}
	}
	r.bytes += len(text)
	address, err := netip.ParseAddr(text)
	if err != nil || address.Zone() != "" {
		r.fail(field, "%s is not a plain IP address; write one such as 127.0.0.1, or leave it out for every address", quote(text))
	}
	if address = address.Unmap(); address == netip.IPv4Unspecified() {
		return netip.Addr{}
	}
	return address
}

func portToProto(p model.HostPort) *pb.HostPort {
	port := &pb.HostPort{Port: int32(p.Port), Protocol: pb.Protocol_PROTOCOL_TCP + pb.Protocol(p.Protocol)}
	if p.IP.IsValid() {
		port.Ip = p.IP.String()
	}
	return port
}
