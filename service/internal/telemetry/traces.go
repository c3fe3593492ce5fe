package telemetry

import (
	"context"
	"fmt"
	"log/slog"
	"net/url"
	"time"

	"go.opentelemetry.io/contrib/instrumentation/google.golang.org/grpc/otelgrpc"
	"go.opentelemetry.io/contrib/instrumentation/google.golang.org/grpc/otelgrpc/filters"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/metric/noop"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"google.golang.org/grpc"
	"google.golang.org/grpc/stats"
)

// flushTime is how long a collector may hold up a shutdown.
const flushTime = 2 * time.Second

// Traces sends a span for each call to a collector. The zero value sends nothing, and costs nothing.
type Traces struct {
	provider       *sdktrace.TracerProvider
	server, client stats.Handler
}

// CheckEndpoint refuses what is not the URL of a collector. The exporter would fall back on its default.
func CheckEndpoint(endpoint string) error {
	if u, err := url.Parse(endpoint); err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" {
		return fmt.Errorf("%q is not a collector's URL; write https://HOST:4317, or http://HOST:4317 for no TLS", endpoint)
	}
	return nil
}

// OpenTraces sends spans by OTLP over gRPC, unless the endpoint is empty. It follows a caller's choice of
// whether to sample, and samples the given share of other calls.
func OpenTraces(endpoint string, ratio float64, logger *slog.Logger) (Traces, error) {
	if endpoint == "" {
		return Traces{}, nil
	}
	if err := CheckEndpoint(endpoint); err != nil {
		return Traces{}, err
	}
	exporter, err := otlptracegrpc.New(context.Background(), otlptracegrpc.WithEndpointURL(endpoint))
	if err != nil {
		return Traces{}, fmt.Errorf("set up traces: %w", err)
	}
	// A faulty OTEL_RESOURCE_ATTRIBUTES still gives the attributes that could be read.
	self, _ := resource.New(context.Background(),
		resource.WithAttributes(attribute.String("service.name", "berth")), resource.WithHost(), resource.WithFromEnv())
	provider := sdktrace.NewTracerProvider(sdktrace.WithResource(self), sdktrace.WithBatcher(loggingExporter{exporter, logger}),
		sdktrace.WithSampler(sdktrace.ParentBased(sdktrace.TraceIDRatioBased(ratio))))
	options := []otelgrpc.Option{
		otelgrpc.WithTracerProvider(provider), otelgrpc.WithMeterProvider(noop.NewMeterProvider()),
		otelgrpc.WithPropagators(propagation.TraceContext{}), otelgrpc.WithFilter(filters.Not(filters.HealthCheck())),
	}
	return Traces{provider, otelgrpc.NewServerHandler(options...), otelgrpc.NewClientHandler(options...)}, nil
}

// Handler returns what traces the calls that come in, or nil.
func (t Traces) Handler() stats.Handler { return t.server }

// ServerOptions trace a server's calls.
func (t Traces) ServerOptions() []grpc.ServerOption {
	if t.provider == nil {
		return nil
	}
	return []grpc.ServerOption{grpc.StatsHandler(t.server)}
}

// DialOptions carry a call's trace on to another server.
func (t Traces) DialOptions() []grpc.DialOption {
	if t.provider == nil {
		return nil
	}
	return []grpc.DialOption{grpc.WithStatsHandler(t.client)}
}

// Close sends the spans that are left, if the collector takes them in time.
func (t Traces) Close() {
	if t.provider != nil {
		ctx, cancel := context.WithTimeout(context.Background(), flushTime)
		defer cancel()
		_ = t.provider.Shutdown(ctx) // lost spans are no failure of the server
	}
}

// loggingExporter tells the server's log of failures, which would otherwise go to OpenTelemetry's global one.
type loggingExporter struct {
	sdktrace.SpanExporter
	logger *slog.Logger
}

func (e loggingExporter) ExportSpans(ctx context.Context, spans []sdktrace.ReadOnlySpan) error {
	if err := e.SpanExporter.ExportSpans(ctx, spans); err != nil {
		e.logger.WarnContext(ctx, "spans dropped; check the trace collector", "spans", len(spans), "error", err)
	}
	return nil
}
