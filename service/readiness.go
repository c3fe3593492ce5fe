package service

import (
	"maps"
	"slices"
	"time"

	"google.golang.org/grpc/health"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
)

// readinessPeriod is how far the gRPC health service may be behind.
const readinessPeriod = 100 * time.Millisecond

// ready reports whether the server should be sent calls.
func (s *Server) ready() bool {
	if s.closing.Load() || !s.host.Ready() {
		return false
	}
	for _, e := range s.host.Led() {
		if e.Reloading() {
			return false
		}
	}
	return true
}

// serveHealth adds the gRPC health service, which says what ready does of every service so far registered.
func (s *Server) serveHealth() {
	services := append(slices.Collect(maps.Keys(s.grpc.GetServiceInfo())), "")
	s.health = health.NewServer()
	healthpb.RegisterHealthServer(s.grpc, s.health)
	update := func() {
		status := healthpb.HealthCheckResponse_NOT_SERVING
		if s.ready() {
			status = healthpb.HealthCheckResponse_SERVING
		}
		for _, name := range services {
			s.health.SetServingStatus(name, status)
		}
	}
	update()
	s.serving.Go(func() {
		for ticks := time.Tick(readinessPeriod); ; {
			select {
			case <-ticks:
				update()
			case <-s.stopping.Done():
				return
			}
		}
	})
}
