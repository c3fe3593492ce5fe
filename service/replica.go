package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"time"

	"go.etcd.io/etcd/client/pkg/v3/transport"
	"google.golang.org/grpc"

	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/service/internal/engine"
	"github.com/berth-scheduler/berth/service/internal/replica"
	"github.com/berth-scheduler/berth/service/internal/rpc"
	"github.com/berth-scheduler/berth/service/internal/store"
	"github.com/berth-scheduler/berth/service/internal/store/etcd"
)

const (
	defaultPeerListen   = "127.0.0.1:0"
	defaultLease        = 5 * time.Second
	defaultCompactEvery = 10 * time.Second
	// minLease is the least that etcd grants, with its default election timeout.
	minLease = 2 * time.Second
)

// ReplicaConfig makes a server one of several replicas, which keep their state in etcd.
type ReplicaConfig struct {
	// Etcd is the endpoints of its members. Without any, the state is in Config.DataDir.
	Etcd []string
	// EtcdPrefix begins every key. Replicas with the same one share their clusters. Empty means /berth.
	EtcdPrefix string
	// EtcdTimeout bounds a request to etcd, with its retries. Zero means 10 s.
	EtcdTimeout time.Duration
	// These PEM files hold who signs etcd's certificates, and the replica's own. Any of them, or an
	// endpoint that begins with https://, turns TLS on.
	EtcdCAFile, EtcdCertFile, EtcdKeyFile string
	// EtcdUser, if not empty, signs in with the password in EtcdPasswordFile.
	EtcdUser, EtcdPasswordFile string
	// EtcdCompactEvery is how often the history of the whole etcd is compacted. Zero means 10 s, and less than that never.
	EtcdCompactEvery time.Duration

	// Name is what lists and logs call the replica. Empty means its peer address.
	Name string
	// PeerListen is the address to serve other replicas on. Empty means any free port of 127.0.0.1.
	PeerListen string
	// PeerAddress is where they reach it. Empty means the address that it listens on.
	PeerAddress string
	// Lease is how long a replica that has crashed keeps its clusters. Zero means 5 s.
	Lease time.Duration
}

// replicated is the host of a server that leads its share of the clusters in etcd.
type replicated struct {
	*replica.Replica
	store *etcd.Store
	peers *grpc.Server

	served   chan struct{}
	serveErr error // set once served is closed
}

func openReplica(config Config, _ tuning, parts hostParts) (_ host, err error) {
	ctx, c := context.Background(), config.Replica
	if c.Lease = cmp.Or(c.Lease, defaultLease); c.Lease < minLease {
		return nil, fmt.Errorf("a lease of %v is shorter than etcd grants; give at least %v", c.Lease, minLease)
	}
	connection, err := c.etcdConfig()
	if err != nil {
		return nil, err
	}
	listener, address, err := c.listenForPeers(ctx)
	if err != nil {
		return nil, err
	}
	h := &replicated{served: make(chan struct{})}
	if h.store, err = etcd.Open(ctx, connection); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	name := cmp.Or(c.Name, address)
	if err = engine.Create(ctx, h.store, rpc.DefaultCluster, core.Empty(), false); err == nil || errors.Is(err, store.ErrExists) {
		h.Replica, err = replica.New(replica.Config{
			Store: h.store, Logger: config.Logger, Name: name, Address: address,
			Lease: c.Lease, CompactEvery: cmp.Or(c.EtcdCompactEvery, defaultCompactEvery),
			EngineConfig: parts.engineConfig, DialOptions: parts.peerDialOptions,
		})
	}
	if err != nil {
		return nil, errors.Join(err, listener.Close(), h.store.Close())
	}
	h.peers = parts.peerServer(h, h.ServerOptions()...)
	go func() {
		defer close(h.served)
		h.serveErr = h.Serve(h.peers, listener)
	}()
	if err := errors.Join(parts.metrics.Register(h.Collector()), h.Join()); err != nil {
		return nil, errors.Join(err, h.Close())
	}
	config.Logger.Info("joined the replicas", "name", name, "peer_address", address)
	return h, nil
}

func (c ReplicaConfig) listenForPeers(ctx context.Context) (_ net.Listener, advertised string, err error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", cmp.Or(c.PeerListen, defaultPeerListen))
	if err != nil {
		return nil, "", fmt.Errorf("serve other replicas: %w; give --peer-listen a free address of this machine, as HOST:PORT", err)
	}
	advertised = cmp.Or(c.PeerAddress, listener.Addr().String())
	if host, port, err := net.SplitHostPort(advertised); err != nil || host == "" || port == "" || port == "0" || net.ParseIP(host).IsUnspecified() {
		return nil, "", errors.Join(
			fmt.Errorf("other replicas cannot reach this one at %q; give --peer-address the HOST:PORT that they can", advertised), listener.Close())
	}
	return listener, advertised, nil
}

func (c ReplicaConfig) etcdConfig() (config etcd.Config, err error) {
	config = etcd.Config{Endpoints: c.Etcd, Prefix: c.EtcdPrefix, Timeout: c.EtcdTimeout, User: c.EtcdUser}
	switch {
	case c.EtcdTimeout < 0:
		return config, fmt.Errorf("--etcd-timeout is %v; give a length of time, such as 10s", c.EtcdTimeout)
	case (c.EtcdCertFile == "") != (c.EtcdKeyFile == ""):
		return config, errors.New("a certificate for etcd needs its key; give both --etcd-cert and --etcd-key, or neither")
	case (c.EtcdUser == "") != (c.EtcdPasswordFile == ""):
		return config, errors.New("a user of etcd needs a password; give both --etcd-user and --etcd-password-file, or neither")
	case c.EtcdUser != "":
		password, err := os.ReadFile(c.EtcdPasswordFile)
		if err != nil {
			return config, fmt.Errorf("read the password for etcd: %w", err)
		}
		if config.Password = strings.TrimRight(string(password), "\r\n"); config.Password == "" {
			return config, fmt.Errorf("%s is empty; put the password of etcd's user %q in it", c.EtcdPasswordFile, c.EtcdUser)
		}
	}
	encrypted, plain := c.EtcdCAFile != "" || c.EtcdCertFile != "", ""
	for _, endpoint := range c.Etcd {
		address, secure := strings.CutPrefix(endpoint, "https://")
		if encrypted = encrypted || secure; strings.HasPrefix(endpoint, "http://") {
			address, plain = strings.TrimPrefix(endpoint, "http://"), endpoint
		}
		if host, port, err := net.SplitHostPort(address); err != nil || host == "" || port == "" {
			return config, fmt.Errorf("%q is no endpoint of etcd; write HOST:PORT or https://HOST:PORT, such as 127.0.0.1:2379", endpoint)
		}
	}
	if !encrypted {
		return config, nil
	} else if plain != "" {
		return config, fmt.Errorf("etcd is to be reached over TLS, but its endpoint %q is not; write https://", plain)
	}
	files := transport.TLSInfo{TrustedCAFile: c.EtcdCAFile, CertFile: c.EtcdCertFile, KeyFile: c.EtcdKeyFile}
	if config.TLS, err = files.ClientConfig(); err != nil {
		return config, fmt.Errorf("read the certificates for etcd: %w; give files in PEM", err)
	}
	return config, nil
}

// Failed is only ever the peers' port: a replica outlasts any failure of etcd.
func (h *replicated) Failed() <-chan struct{} { return h.served }

func (h *replicated) Err() error {
	select {
	case <-h.served:
		return h.serveErr
	default:
		return nil
	}
}

func (h *replicated) Close() error {
	// Forwarded calls finish while the lease stands, since the others hang up on a former member.
	if !within(drainTime, h.peers.GracefulStop) {
		go h.peers.Stop()
	}
	h.Replica.Close()
	return h.store.Close()
}
