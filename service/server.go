// Package service is berth's server: the gRPC API, over clusters that are kept in a data folder.
package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/health"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/reflection"

	"github.com/berth-scheduler/berth/service/internal/api"
	"github.com/berth-scheduler/berth/service/internal/engine"
	"github.com/berth-scheduler/berth/service/internal/rpc"
	"github.com/berth-scheduler/berth/service/internal/watch"
)

const (
	defaultListen = "127.0.0.1:7420"
	// quietWatch is how often a watch with nothing to say sends a checkpoint.
	quietWatch = 5 * time.Second
	// A shutdown gives calls drainTime to finish, and then the disk closeTime.
	drainTime = 3 * time.Second
	closeTime = 10 * time.Second
)

// Config says how to run a server.
type Config struct {
	// Listen is the address to serve on. Empty means 127.0.0.1:7420, and port 0 any free port.
	Listen string
	// DataDir is the folder that holds the state. It is made if it does not exist. Required
	// unless Replica names etcd.
	DataDir string
	// Logger gets the server's messages. Nil means slog.Default.
	Logger *slog.Logger

	Security SecurityConfig
	Replica  ReplicaConfig
}

// tuning lets tests reach in seconds what takes a server hours. Zero values are the defaults.
type tuning struct {
	files        vfs.FS
	window       watch.Window
	minLogBytes  int
	quietWatch   time.Duration
	listingBytes int64
}

// Server is a running server.
type Server struct {
	logger   *slog.Logger
	host     host
	security *security
	listener net.Listener
	grpc     *grpc.Server
	health   *health.Server

	endWaits context.CancelFunc // ends the calls that would never end by themselves
	served   chan struct{}
	serveErr error // set once served is closed

	closing   chan struct{}
	closeOnce sync.Once
	closeErr  error
}

// Start loads the data folder and begins to serve. A folder that it refuses is left untouched.
func Start(config Config) (*Server, error) { return start(config, tuning{}) }

func start(config Config, tune tuning) (_ *Server, err error) {
	config.Logger = cmp.Or(config.Logger, slog.Default())
	s := &Server{logger: config.Logger, served: make(chan struct{}), closing: make(chan struct{})}
	// The address comes first, so that a bad one leaves no new folder behind.
	if s.listener, err = new(net.ListenConfig).Listen(context.Background(), "tcp", cmp.Or(config.Listen, defaultListen)); err != nil {
		return nil, fmt.Errorf("%w; give a free address of this machine, as HOST:PORT", err)
	}
	if s.security, err = openSecurity(config, s.listener.Addr()); err != nil {
		return nil, errors.Join(err, s.listener.Close())
	}
	var stopping context.Context
	stopping, s.endWaits = context.WithCancel(context.Background())
	newServer := func(host api.Host, layers []rpc.Middleware, options ...grpc.ServerOption) *grpc.Server {
		server := grpc.NewServer(slices.Concat(serverOptions(stopping, s.logger), rpc.Chain(append(layers, api.Admission(host))...), options)...)
		api.Register(server, host, cmp.Or(tune.quietWatch, quietWatch), cmp.Or(tune.listingBytes, api.DefaultListingBytes))
		return server
	}
	open := openEmbedded
	if len(config.Replica.Etcd) > 0 {
		open = openReplica
	}
	s.host, err = open(config, tune, hostParts{
		engineConfig: func(cluster string) engine.Config {
			return engine.Config{Cluster: cluster, Logger: s.logger, Window: tune.window, MinLogBytes: tune.minLogBytes}
		},
		peerServer: func(host api.Host, options ...grpc.ServerOption) *grpc.Server {
			return newServer(host, nil, options...)
		},
	})
	if err != nil {
		return nil, errors.Join(err, s.listener.Close(), s.security.close())
	}
	var options []grpc.ServerOption
	if encryption := s.security.tlsConfig(); encryption != nil {
		options = append(options, grpc.Creds(credentials.NewTLS(encryption)))
	}
	s.grpc = newServer(s.host, append(s.security.middleware(), s.host.Forwarding()), options...)
	s.serve()
	return s, nil
}

func (s *Server) serve() {
	s.health = health.NewServer()
	for name := range s.grpc.GetServiceInfo() {
		s.health.SetServingStatus(name, healthpb.HealthCheckResponse_SERVING)
	}
	healthpb.RegisterHealthServer(s.grpc, s.health)
	reflection.Register(s.grpc)

	go func() {
		defer close(s.served)
		s.serveErr = s.grpc.Serve(s.listener)
	}()
	s.logger.Info("serving", "address", s.Addr())
}

// Addr returns the address that the server listens on, as HOST:PORT.
func (s *Server) Addr() string { return s.listener.Addr().String() }

// Run blocks until ctx ends, Close is called, or the network or the disk fails, and then shuts the
// server down. It returns the failure, if there was one.
func (s *Server) Run(ctx context.Context) error {
	var failure error
	select {
	case <-ctx.Done():
	case <-s.served:
		failure = s.serveErr
	case <-s.host.Failed():
		failure = s.host.Err()
	}
	select {
	case <-s.closing: // whatever stopped, Close stopped it
		return s.Close()
	default:
		return cmp.Or(failure, s.Close())
	}
}

// Close shuts the server down: it fails the health check, ends watches and waits with UNAVAILABLE,
// lets other calls finish, and closes the data folder. It is safe to call more than once.
func (s *Server) Close() error {
	s.closeOnce.Do(func() {
		close(s.closing)
		s.health.Shutdown()
		s.host.HandOver()
		s.endWaits()
		if !within(drainTime, s.grpc.GracefulStop) {
			go s.grpc.Stop() // it can wait for handlers, which can be waiting for the engine to close
		}
		var err error
		if within(closeTime, func() { err = errors.Join(s.host.Close(), s.security.close()); <-s.served }) {
			s.closeErr = err
		} else {
			s.closeErr = fmt.Errorf("the disk did not answer for %v while closing; all that was acknowledged is stored", closeTime)
		}
	})
	return s.closeErr
}

// within reports whether f finished in time. If not, f goes on.
func within(limit time.Duration, f func()) bool {
	done := make(chan struct{})
	go func() {
		defer close(done)
		f()
	}()
	select {
	case <-done:
		return true
	case <-time.After(limit):
		return false
	}
}
