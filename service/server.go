// Package service is berth's server: the API, as gRPC and as JSON, over clusters that are kept in a
// data folder or in etcd.
package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/reflection"

	"github.com/berth-scheduler/berth/service/internal/api"
	"github.com/berth-scheduler/berth/service/internal/engine"
	"github.com/berth-scheduler/berth/service/internal/gateway"
	"github.com/berth-scheduler/berth/service/internal/rpc"
	"github.com/berth-scheduler/berth/service/internal/telemetry"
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
	HTTP     HTTPConfig
	Traces   TracesConfig
}

// tuning lets tests reach in seconds what takes a server hours. Zero values are the defaults.
type tuning struct {
	files        vfs.FS
	window       watch.Window
	minLogBytes  int
	quietWatch   time.Duration
	listingBytes int64
	now          func() time.Time
}

// Server is a running server.
type Server struct {
	logger    *slog.Logger
	tune      tuning
	ports     ports
	admission rpc.Middleware
	security  *security
	metrics   *telemetry.Metrics
	traces    telemetry.Traces
	host      host
	grpc      *grpc.Server
	health    *health.Server
	http      *http.Server // nil if there is no HTTP port

	stopping context.Context // ends the calls that would never end by themselves
	endWaits context.CancelFunc
	serving  sync.WaitGroup
	served   chan error // gets why each port stopped serving

	closing   atomic.Bool
	closeOnce sync.Once
	closeErr  error
}

// Start loads the data folder and begins to serve. A folder that it refuses is left untouched.
func Start(config Config) (*Server, error) { return start(config, tuning{}) }

func start(config Config, tune tuning) (_ *Server, err error) {
	config.Logger = cmp.Or(config.Logger, slog.Default())
	s := &Server{logger: config.Logger, tune: tune, metrics: telemetry.NewMetrics(), served: make(chan error, 2)}
	s.stopping, s.endWaits = context.WithCancel(context.Background())
	// The host comes last, so that a bad setting leaves no new folder behind.
	if s.ports, err = listen(cmp.Or(config.Listen, defaultListen), config.HTTP.Listen); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			s.ports.close()
			s.traces.Close()
		}
	}()
	if s.traces, err = telemetry.OpenTraces(config.Traces.Endpoint, config.Traces.Ratio, s.logger); err != nil {
		return nil, err
	}
	if s.security, err = openSecurity(config, s.ports.addresses()...); err != nil {
		return nil, err
	}
	if s.host, err = s.openHost(config); err != nil {
		return nil, errors.Join(err, s.security.close())
	}
	s.serve(config.HTTP)
	return s, nil
}

func (s *Server) openHost(config Config) (host, error) {
	open := openEmbedded
	if len(config.Replica.Etcd) > 0 {
		open = openReplica
	}
	return open(config, s.tune, hostParts{
		engineConfig: func(cluster string) engine.Config {
			return engine.Config{
				Cluster: cluster, Logger: s.logger, Window: s.tune.window, MinLogBytes: s.tune.minLogBytes, Now: s.tune.now,
				Observe: s.metrics.Observer(cluster),
			}
		},
		// A forwarded call has been counted, authorized and audited by the replica that took it.
		peerServer: func(host api.Host, options ...grpc.ServerOption) *grpc.Server {
			server := s.newGRPCServer(append(supervision(s.stopping, s.logger), s.admissionOf(host)), options...)
			s.register(host, server)
			return server
		},
		peerDialOptions: s.traces.DialOptions(),
		metrics:         s.metrics.Registerer(),
	})
}

// admissionOf is made once, so that a cluster's limits hold across every way in.
func (s *Server) admissionOf(host api.Host) rpc.Middleware {
	if s.admission.Unary == nil {
		s.admission = api.Admission(host)
	}
	return s.admission
}

func (s *Server) serve(config HTTPConfig) {
	// Every call passes these in order, whichever port it came by.
	layers := slices.Concat(
		[]rpc.Middleware{s.metrics.Middleware()},
		supervision(s.stopping, s.logger),
		s.security.middleware(),
		[]rpc.Middleware{s.host.Forwarding(), s.admissionOf(s.host)},
	)
	var options []grpc.ServerOption
	if encryption := s.security.tlsConfig(); encryption != nil {
		options = append(options, grpc.Creds(credentials.NewTLS(encryption)))
	}
	s.grpc = s.newGRPCServer(layers, options...)
	calls := gateway.New(layers, s.traces.Handler())
	s.register(s.host, s.grpc, calls)
	s.serveHealth()
	reflection.Register(s.grpc)

	s.serving.Go(func() { s.served <- s.grpc.Serve(s.ports.grpc) })
	if s.ports.http != nil {
		s.http = s.newHTTPServer(config, calls)
		s.serving.Go(func() { s.served <- s.serveHTTP() })
	}
	s.logger.Info("serving", "address", s.Addr(), "http", cmp.Or(s.HTTPAddr(), "off"))
}

func (s *Server) newGRPCServer(layers []rpc.Middleware, options ...grpc.ServerOption) *grpc.Server {
	return grpc.NewServer(slices.Concat(transportOptions(), s.traces.ServerOptions(), rpc.Chain(layers...), options)...)
}

// register gives some servers one set of handlers, and so one set of limits.
func (s *Server) register(host api.Host, servers ...grpc.ServiceRegistrar) {
	api.Register(registrars(servers), host, cmp.Or(s.tune.quietWatch, quietWatch), cmp.Or(s.tune.listingBytes, api.DefaultListingBytes))
}

type registrars []grpc.ServiceRegistrar

func (all registrars) RegisterService(service *grpc.ServiceDesc, handlers any) {
	for _, one := range all {
		one.RegisterService(service, handlers)
	}
}

// Addr returns the address that the server listens on, as HOST:PORT.
func (s *Server) Addr() string { return s.ports.grpc.Addr().String() }

// Run blocks until ctx ends, Close is called, or the network or the disk fails, and then shuts the
// server down. It returns the failure, if there was one.
func (s *Server) Run(ctx context.Context) error {
	var failure error
	select {
	case <-ctx.Done():
	case failure = <-s.served:
	case <-s.host.Failed():
		failure = s.host.Err()
	}
	if s.closing.Load() { // whatever stopped, Close stopped it
		return s.Close()
	}
	return cmp.Or(failure, s.Close())
}

// Close shuts the server down: it fails the health check, ends watches and waits with UNAVAILABLE,
// lets other calls finish, and closes the data folder. It is safe to call more than once.
func (s *Server) Close() error {
	s.closeOnce.Do(func() {
		s.closing.Store(true)
		s.health.Shutdown()
		s.host.HandOver()
		s.endWaits()
		var draining sync.WaitGroup
		draining.Go(s.drainHTTP)
		if !within(drainTime, s.grpc.GracefulStop) {
			go s.grpc.Stop() // it can wait for handlers, which can be waiting for the engine to close
		}
		draining.Wait()
		defer s.traces.Close()
		var err error
		if within(closeTime, func() { err = errors.Join(s.host.Close(), s.security.close()); s.serving.Wait() }) {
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
