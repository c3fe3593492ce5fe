// Package telemetry tells operators how a server is doing, as Prometheus metrics and OpenTelemetry traces.
//
// No label takes its value from a request: methods are those that are registered, clusters those that
// the process leads, queues and their resources some of those that an admin set, and the rest come from
// fixed lists.
package telemetry

import (
	"iter"
	"log/slog"
	"net/http"
	"sync"
	"weak"

	grpcprom "github.com/grpc-ecosystem/go-grpc-middleware/providers/prometheus"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/berth-scheduler/berth/service/internal/engine"
	"github.com/berth-scheduler/berth/service/internal/rpc"
)

const maxScrapes = 8

// Metrics is one server's metrics.
type Metrics struct {
	registry *prometheus.Registry
	calls    *grpcprom.ServerMetrics

	mu sync.Mutex
	// A cluster's history is held by its engine, and so goes with it.
	histories map[string]weak.Pointer[history]
}

// NewMetrics returns metrics of the process and its calls.
func NewMetrics() *Metrics {
	m := &Metrics{
		registry: prometheus.NewRegistry(),
		calls: grpcprom.NewServerMetrics(grpcprom.WithServerHandlingTimeHistogram(
			grpcprom.WithHistogramBuckets([]float64{.001, .005, .025, .1, .5, 2.5, 10}))),
		histories: map[string]weak.Pointer[history]{},
	}
	m.registry.MustRegister(m.calls, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return m
}

// Registerer takes further collectors.
func (m *Metrics) Registerer() prometheus.Registerer { return m.registry }

// Middleware counts and times calls.
func (m *Metrics) Middleware() rpc.Middleware {
	return rpc.Middleware{Unary: m.calls.UnaryServerInterceptor(), Stream: m.calls.StreamServerInterceptor()}
}

// Handler serves the metrics, with those of the clusters that are led at the time.
func (m *Metrics) Handler(led func() iter.Seq2[string, *engine.Engine], ready func() bool, logger *slog.Logger) http.Handler {
	m.registry.MustRegister(clusterCollector{m, led}, prometheus.NewGaugeFunc(
		prometheus.GaugeOpts{Name: "berth_ready", Help: "1 if the server is ready for calls, as /readyz says."},
		func() float64 { return number(ready()) }))
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{
		MaxRequestsInFlight: maxScrapes,
		ErrorHandling:       promhttp.ContinueOnError,
		ErrorLog:            slog.NewLogLogger(logger.Handler(), slog.LevelWarn),
	})
}

func number(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}
