package behaviours

import (
	"io"
	"net"
	"sync"
	"testing"
)

// A proxy stands between a library and a server, as a network that can fail.
type proxy struct {
	listener net.Listener

	mu     sync.Mutex
	target string
	links  []net.Conn
	// deaf loses the replies of the present connections, and allowance, unless it is zero, is the
	// number of bytes of replies after which they are cut.
	deaf      bool
	allowance int
}

// newProxy returns one that leads nowhere yet, and so hangs up on whoever connects.
func newProxy(t *testing.T) *proxy {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	p := &proxy{listener: listener}
	t.Cleanup(func() {
		listener.Close()
		p.leadTo("")
	})
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go p.serve(client)
		}
	}()
	return p
}

func (p *proxy) address() string { return p.listener.Addr().String() }

// leadTo cuts every connection, and leads new ones to the target. Empty means nowhere.
func (p *proxy) leadTo(target string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.target = target
	p.cut()
}

func (p *proxy) cut() {
	for _, conn := range p.links {
		conn.Close()
	}
	p.links, p.deaf, p.allowance = nil, false, 0
}

// loseReplies lets requests through and nothing back, until the next leadTo.
func (p *proxy) loseReplies() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.deaf = true
}

// cutAfter cuts every connection, once, when so many more bytes of replies have passed.
func (p *proxy) cutAfter(bytes int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.allowance = bytes
}

func (p *proxy) serve(client net.Conn) {
	defer client.Close()
	server := p.link(client)
	if server == nil {
		return
	}
	go func() {
		defer server.Close()
		_, _ = io.Copy(server, client) // however it ends, so does the link
	}()
	for buffer := make([]byte, 32<<10); ; {
		n, err := server.Read(buffer)
		if err != nil {
			return
		}
		if p.passes(n) {
			_, _ = client.Write(buffer[:n]) // a client that has gone ends the copy above
		}
	}
}

func (p *proxy) link(client net.Conn) net.Conn {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.target == "" {
		return nil
	}
	server, err := net.Dial("tcp", p.target)
	if err != nil {
		return nil
	}
	p.links = append(p.links, client, server)
	return server
}

func (p *proxy) passes(bytes int) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.allowance > 0 {
		if p.allowance -= bytes; p.allowance <= 0 {
			p.cut()
			return false
		}
	}
	return !p.deaf
}
