//go:build etcd && unix

package failover

import (
	"net"
	"sync"
	"testing"
)

// A proxy is a stretch of network that can fail.
type proxy struct {
	listener net.Listener
	// flowing is held for writing while the proxy is a black hole.
	flowing sync.RWMutex

	mu     sync.Mutex
	target string // empty while nothing listens behind it
	isCut  bool
	conns  map[net.Conn]bool
}

func newProxy(t testing.TB, target string) *proxy {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	p := &proxy{listener: listener, target: target, conns: map[net.Conn]bool{}}
	t.Cleanup(func() {
		_ = listener.Close()
		p.cut()
	})
	go func() {
		for {
			caller, err := listener.Accept()
			if err != nil {
				return
			}
			go p.serve(caller)
		}
	}()
	return p
}

func (p *proxy) address() string { return p.listener.Addr().String() }

func (p *proxy) pointAt(target string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.target = target
}

// cut closes every connection, and each new one until it is mended.
func (p *proxy) cut() (mend func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.isCut = true
	for conn := range p.conns {
		_ = conn.Close()
	}
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.isCut = false
	}
}

// blackHole passes nothing on, and tells no one. Once it is mended the bytes arrive after all, as
// TCP's would, so that requests land long after their senders have given up.
func (p *proxy) blackHole() (mend func()) {
	p.flowing.Lock()
	return p.flowing.Unlock
}

func (p *proxy) serve(caller net.Conn) {
	defer caller.Close()
	server := p.connect(caller)
	if server == nil {
		return
	}
	go p.relay(server, caller)
	p.relay(caller, server)
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.conns, caller)
	delete(p.conns, server)
}

// connect returns nil if there is no way through.
func (p *proxy) connect(caller net.Conn) net.Conn {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.isCut || p.target == "" {
		return nil
	}
	server, err := net.Dial("tcp", p.target)
	if err != nil {
		return nil
	}
	p.conns[caller], p.conns[server] = true, true
	return server
}

func (p *proxy) relay(to, from net.Conn) {
	defer to.Close()
	buffer := make([]byte, 32<<10)
	for {
		n, err := from.Read(buffer)
		p.awaitFlow()
		if _, failed := to.Write(buffer[:n]); err != nil || failed != nil {
			return
		}
	}
}

func (p *proxy) awaitFlow() {
	p.flowing.RLock()
	defer p.flowing.RUnlock()
}
