package wire

import (
	"cmp"
	"math"
	"net/netip"
	"slices"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core/model"
)

func (r *reader) ports(entries []*pb.HostPort) []model.HostPort {
	ports := list(r, "ports", entries, MaxPorts, readPort)
	r.checkPorts(ports)
	return ports
}

func (r *reader) checkPorts(ports []model.HostPort) {
	for i, port := range ports {
		if first := slices.IndexFunc(ports[:i], port.Conflicts); first >= 0 {
			r.fail(index("ports", i), "%v cannot be bound beside the pod's own %v; change or remove one of them", port, ports[first])
			break
		}
	}
}

// checkDynamicPorts holds the numbers that a running pod reports against the ports that it asks for.
func (r *reader) checkDynamicPorts(pod *model.Pod) {
	dynamic := 0
	for _, port := range pod.Spec.Ports {
		if port.Port == 0 {
			dynamic++
		}
	}
	if len(pod.DynamicPorts) != dynamic {
		r.fail("running.dynamic_ports", "has %d numbers, and the pod has %d dynamic ports; give one for each, in order", len(pod.DynamicPorts), dynamic)
	} else if dynamic > 0 {
		r.checkPorts(pod.Ports())
	}
}

func readPortNumber(r *reader, port int32) uint16 {
	return uint16(between(r, "", port, 1, math.MaxUint16))
}

func readPortRange(r *reader, p *pb.PortRange) model.PortRange {
	if p == nil {
		return model.PortRange{}
	}
	first := between(r, "first", p.GetFirst(), 1, math.MaxUint16)
	return model.PortRange{First: uint16(first), Last: uint16(between(r, "last", p.GetLast(), first, math.MaxUint16))}
}

func readPort(r *reader, p *pb.HostPort) model.HostPort {
	const first, last = pb.Protocol_PROTOCOL_TCP, pb.Protocol_PROTOCOL_SCTP
	return model.HostPort{
		Port:     uint16(between(r, "port", p.GetPort(), 0, math.MaxUint16)),
		Protocol: model.Protocol(enum(r, "protocol", cmp.Or(p.GetProtocol(), first), first, last, "TCP, UDP or SCTP") - first),
		IP:       r.address("ip", p.GetIp()),
		Name:     r.optionalName("name", p.GetName()),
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
	port := &pb.HostPort{Name: p.Name, Port: int32(p.Port), Protocol: pb.Protocol_PROTOCOL_TCP + pb.Protocol(p.Protocol)}
	if p.IP.IsValid() {
		port.Ip = p.IP.String()
	}
	return port
}

func portRangeToProto(p model.PortRange) *pb.PortRange {
	if p.Size() == 0 {
		return nil
	}
	return &pb.PortRange{First: int32(p.First), Last: int32(p.Last)}
}
