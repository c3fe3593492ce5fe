package service

import (
	"context"
	"fmt"
	"net"
	"slices"
	"sync"
	"testing"

	otlp "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

// A traceCollector keeps each span that it gets as "NAME TRACE".
type traceCollector struct {
	otlp.UnimplementedTraceServiceServer
	url   string
	mu    sync.Mutex
	spans []string
}

func startTraceCollector(t *testing.T) *traceCollector {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	check(t, err)
	c, server := &traceCollector{url: "http://" + listener.Addr().String()}, grpc.NewServer()
	otlp.RegisterTraceServiceServer(server, c)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	return c
}

func (c *traceCollector) Export(_ context.Context, request *otlp.ExportTraceServiceRequest) (*otlp.ExportTraceServiceResponse, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, resource := range request.GetResourceSpans() {
		for _, scope := range resource.GetScopeSpans() {
			for _, span := range scope.GetSpans() {
				c.spans = append(c.spans, fmt.Sprintf("%s %x", span.GetName(), span.GetTraceId()))
			}
		}
	}
	return &otlp.ExportTraceServiceResponse{}, nil
}

func (c *traceCollector) sorted() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Sorted(slices.Values(c.spans))
}

const (
	callersTrace = "0123456789abcdef0123456789abcdef"
	traceparent  = "00-" + callersTrace + "-0123456789abcdef-01"
)

func TestCallsOnBothPortsJoinTheirCallersTraces(t *testing.T) {
	collector := startTraceCollector(t)
	r := newHTTPRig(t, tuning{}, func(config *Config) { config.Traces = TracesConfig{Endpoint: collector.url, Ratio: 0} })
	_, err := r.ListNodes(metadata.AppendToOutgoingContext(r.ctx, "traceparent", traceparent), &pb.ListNodesRequest{})
	check(t, err)
	wantHTTP(t, r.curl("POST /v1/ListPods", "", "Traceparent: "+traceparent), 200)
	r.counts() // not sampled
	r.stop()
	equal(t, "spans", collector.sorted(), []string{"berth.v1.NodeService/ListNodes " + callersTrace, "berth.v1.PodService/ListPods " + callersTrace})
}

func TestATraceEndpointMustBeAURL(t *testing.T) {
	_, err := Start(Config{Listen: "127.0.0.1:0", DataDir: t.TempDir(), Traces: TracesConfig{Endpoint: "localhost"}})
	contains(t, err, `"localhost" is not a collector's URL`)
}
