package service

import (
	"context"
	"fmt"
	"net"
)

// ports are a server's listeners. The one for HTTP may be nil.
type ports struct{ grpc, http net.Listener }

func listen(grpcAddress, httpAddress string) (p ports, err error) {
	if p.grpc, err = new(net.ListenConfig).Listen(context.Background(), "tcp", grpcAddress); err != nil {
		return p, fmt.Errorf("%w; give a free address of this machine, as HOST:PORT", err)
	}
	if httpAddress != "" {
		if p.http, err = new(net.ListenConfig).Listen(context.Background(), "tcp", httpAddress); err != nil {
			p.close()
			return p, fmt.Errorf("%w; give a free address of this machine for HTTP, as HOST:PORT, or turn HTTP off", err)
		}
	}
	return p, nil
}

func (p ports) addresses() []net.Addr {
	if p.http == nil {
		return []net.Addr{p.grpc.Addr()}
	}
	return []net.Addr{p.grpc.Addr(), p.http.Addr()}
}

func (p ports) close() {
	_ = p.grpc.Close()
	if p.http != nil {
		_ = p.http.Close()
	}
}
