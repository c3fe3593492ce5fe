package model

import (
	"net/netip"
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
	Port     uint16
	Protocol Protocol
}

// Conflicts reports whether the two cannot both be bound on one node.
func (p HostPort) Conflicts(other HostPort) bool {
	return p.Port == other.Port && p.Protocol == other.Protocol &&
		(!p.IP.IsValid() || !other.IP.IsValid() || p.IP == other.IP)
}

// String writes the port as 80/TCP or 127.0.0.1:80/TCP.
func (p HostPort) String() string {
	if p.IP.IsValid() {
		return netip.AddrPortFrom(p.IP, p.Port).String() + "/" + p.Protocol.String()
	}
	return strconv.Itoa(int(p.Port)) + "/" + p.Protocol.String()
}
