// Package service is berth's server: the gRPC API, over clusters that are kept in a data folder.
package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"google.golang.org/grpc"
	"google.golang.org/grpc/health"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/reflection"

	"github.com/berth-scheduler/berth/service/internal/api"
	"github.com/berth-scheduler/berth/service/internal/call"
	"github.com/berth-scheduler/berth/service/internal/engine"
	"github.com/berth-scheduler/berth/service/internal/store/pebble"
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
	// DataDir is the folder that holds the state. It is made if it does not exist. Required.
	DataDir string
	// Logger gets the server's messages. Nil means slog.Default.
	Logger *slog.Logger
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
	store    *pebble.Store
	engine   *engine.Engine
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
	if config.DataDir == "" {
		return nil, errors.New("no data folder is named; give one for berth to keep its state in")
	}
	s := &Server{logger: cmp.Or(config.Logger, slog.Default()), served: make(chan struct{}), closing: make(chan struct{})}
	// The address comes first, so that a bad one leaves no new folder behind.
	if s.listener, err = new(net.ListenConfig).Listen(context.Background(), "tcp", cmp.Or(config.Listen, defaultListen)); err != nil {
		return nil, fmt.Errorf("%w; give a free address of this machine, as HOST:PORT", err)
	}
	if s.store, err = pebble.Open(config.DataDir, tune.files, s.logger); err != nil {
		return nil, errors.Join(err, s.listener.Close())
	}
	if err := s.open(tune); err != nil {
		return nil, errors.Join(err, s.listener.Close(), s.closeClusters())
	}
	s.serve(tune)
	return s, nil
}

// open does everything that can be refused before it lets the store write.
func (s *Server) open(tune tuning) (err error) {
	s.engine, err = engine.Load(engine.Config{
		Cluster: call.DefaultCluster, Store: s.store, Logger: s.logger, Window: tune.window, MinLogBytes: tune.minLogBytes,
	})
	if err != nil {
		return err
	}
	if err := s.store.AllowWrites(); err != nil {
		return err
	}
	return s.engine.Start()
}

func (s *Server) serve(tune tuning) {
	var stopping context.Context
	stopping, s.endWaits = context.WithCancel(context.Background())
	s.grpc = grpc.NewServer(serverOptions(stopping, s.logger)...)
	api.Register(s.grpc, s.cluster, cmp.Or(tune.quietWatch, quietWatch), cmp.Or(tune.listingBytes, api.DefaultListingBytes))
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
	if address, ok := s.listener.Addr().(*net.TCPAddr); ok && !address.IP.IsLoopback() {
		s.logger.Warn("listening beyond loopback, with no encryption or authentication: whoever can connect can read and change everything")
	}
	s.logger.Info("serving", "address", s.Addr())
}

func (s *Server) cluster(name string) *engine.Engine {
	if name == call.DefaultCluster {
		return s.engine
	}
	return nil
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
	case <-s.store.Failed():
		failure = s.store.Err()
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
		s.endWaits()
		if !within(drainTime, s.grpc.GracefulStop) {
			go s.grpc.Stop() // it can wait for handlers, which can be waiting for the engine to close
		}
		var err error
		if within(closeTime, func() { err = s.closeClusters(); <-s.served }) {
			s.closeErr = err
		} else {
			s.closeErr = fmt.Errorf("the disk did not answer for %v while closing; all that was acknowledged is stored", closeTime)
		}
	})
	return s.closeErr
}

func (s *Server) closeClusters() error {
	if s.engine != nil {
		s.engine.Close()
	}
	return s.store.Close()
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
