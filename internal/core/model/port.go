package model

import (
	"net/netip"
	"slices"
	"strconv"
)

// Protocol is a transport protocol.
type Protocol uint8

// The protocols.
const (
	TCP Protocol = iota
	UDP
	SCTP
)

// String returns the protocol's name.
func (p Protocol) String() string { return [...]string{"TCP", "UDP", "SCTP"}[p] }

// HostPort is a port on a node.
type HostPort struct {
	IP       netip.Addr // the zero value for every address, never 0.0.0.0
	Port     uint16     // in a spec, zero for a dynamic port
	Protocol Protocol
	Name     string
}

// PortRange is a run of port numbers. The zero value has none.
type PortRange struct{ First, Last uint16 }

// Size returns how many numbers it has.
func (r PortRange) Size() int {
	if r.First == 0 {
		return 0
	}
	return int(r.Last) - int(r.First) + 1
}

// Has reports whether the number is in the range.
func (r PortRange) Has(port uint16) bool { return r.First != 0 && r.First <= port && port <= r.Last }

// NumberPorts returns the ports with these numbers given to the dynamic ones, in order.
func NumberPorts(ports []HostPort, numbers []uint16) []HostPort {
	if len(numbers) == 0 {
		return ports
	}
	ports = slices.Clone(ports)
	for i := range ports {
		if ports[i].Port == 0 && len(numbers) > 0 {
			ports[i].Port, numbers = numbers[0], numbers[1:]
		}
	}
	return ports
}

// Conflicts reports whether the two cannot both be bound on one node.
func (p HostPort) Conflicts(other HostPort) bool {
	return p.Port != 0 && p.Port == other.Port && p.Protocol == other.Protocol &&
		(!p.IP.IsValid() || !other.IP.IsValid() || p.IP == other.IP)
}

// String writes the port as 80/TCP or 127.0.0.1:80/TCP.
func (p HostPort) String() string {
	if p.IP.IsValid() {
		return netip.AddrPortFrom(p.IP, p.Port).String() + "/" + p.Protocol.String()
	}
	return strconv.Itoa(int(p.Port)) + "/" + p.Protocol.String()
}
