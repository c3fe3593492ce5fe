package replica

import (
	"context"
	"math"
	"net"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/keepalive"

	"github.com/berth-scheduler/berth/internal/codec"
)

const (
	// These match the server's.
	streamWindowBytes     = 4 << 20
	connectionWindowBytes = 16 << 20

	// maxForwardedBytes bounds what piles up behind a leader that has frozen.
	maxForwardedBytes = 256 << 20

	connectTime = 3 * time.Second
	// Pings find a replica that etcd can reach and this one cannot.
	pingInterval = 10 * time.Second
	pingTimeout  = 5 * time.Second
)

// A link is the connection to one member.
type link struct {
	*grpc.ClientConn
	room *semaphore.Weighted // for the unary calls that it has yet to answer
}

// peers holds a link to each member that a call has been forwarded to.
type peers struct {
	identity
	options []grpc.DialOption

	mu      sync.Mutex
	members map[memberID]member
	links   map[memberID]*link
}

func newPeers(counts *counts, options []grpc.DialOption) (*peers, error) {
	id, err := newIdentity()
	reconnect := grpc.ConnectParams{Backoff: backoff.DefaultConfig, MinConnectTimeout: connectTime}
	reconnect.Backoff.BaseDelay, reconnect.Backoff.MaxDelay = retryPause, time.Second
	return &peers{identity: id, links: map[memberID]*link{}, options: slices.Concat(options, []grpc.DialOption{
		grpc.WithConnectParams(reconnect),
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: pingInterval, Timeout: pingTimeout}),
		grpc.WithInitialWindowSize(streamWindowBytes),
		grpc.WithInitialConnWindowSize(connectionWindowBytes),
		// The leader bounds its responses, and the caller has a limit of its own.
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(math.MaxInt32)),
		grpc.WithDefaultCallOptions(grpc.ForceCodecV2(codec.New())),
		grpc.WithContextDialer(func(ctx context.Context, address string) (net.Conn, error) {
			conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
			if err != nil {
				return nil, err
			}
			return countingConn{conn, counts}, nil
		}),
	})}, err
}

// link returns nil if there is no such member, or its address is no address.
func (p *peers) link(id memberID) *link {
	p.mu.Lock()
	defer p.mu.Unlock()
	if m, ok := p.members[id]; ok && p.links[id] == nil {
		pinned := grpc.WithTransportCredentials(p.credentials(func(fingerprint string) bool { return fingerprint == m.Fingerprint }))
		if conn, err := grpc.NewClient("passthrough:///"+m.Address, append(slices.Clip(p.options), pinned)...); err == nil {
			p.links[id] = &link{conn, semaphore.NewWeighted(maxForwardedBytes)}
		}
	}
	return p.links[id]
}

// keepOnly closes the connections to former members. That ends the calls that a frozen leader would hold for ever.
func (p *peers) keepOnly(members map[memberID]member) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.members = members
	for id, l := range p.links {
		if _, ok := members[id]; !ok {
			delete(p.links, id)
			go l.Close() // it can wait for a peer that does not read
		}
	}
}

func (p *peers) close() { p.keepOnly(nil) }
