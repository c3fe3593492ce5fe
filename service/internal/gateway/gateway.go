// Package gateway serves gRPC services as HTTP and JSON.
//
// grpc-gateway does the routing and transcoding. A call then runs in process, through the
// interceptors and the handler that a gRPC call would, with the HTTP connection as its peer. No second
// connection lies between, so there is no identity of the gateway's own for a caller to borrow.
package gateway

import (
	"context"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/grpc-ecosystem/grpc-gateway/v2/runtime"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/stats"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/service/internal/rpc"
)

// Prefix and a method's name make its path.
const Prefix = "/v1/"

// callTimeout is for a unary call that sets none, but for PlacePods, whose request says how long to wait.
const callTimeout = time.Minute

// Gateway is an http.Handler for the services that are registered with it. Calls that stream their
// requests have no route.
type Gateway struct {
	mux    *runtime.ServeMux
	layers []rpc.Middleware
	stats  stats.Handler
}

// New returns a gateway whose calls pass through the layers, outermost first. The stats handler, which
// may be nil, is told when each begins and ends.
func New(layers []rpc.Middleware, handler stats.Handler) *Gateway {
	return &Gateway{layers: layers, stats: handler, mux: runtime.NewServeMux(
		runtime.WithIncomingHeaderMatcher(isTraceHeader), // Authorization is always passed on
		runtime.WithRoutingErrorHandler(refuseRoute),
		runtime.WithDisablePathLengthFallback(),
	)}
}

func isTraceHeader(name string) (key string, ok bool) {
	key = strings.ToLower(name)
	return key, key == "traceparent" || key == "tracestate"
}

func (g *Gateway) ServeHTTP(w http.ResponseWriter, r *http.Request) { g.mux.ServeHTTP(w, r) }

// RegisterService implements grpc.ServiceRegistrar.
func (g *Gateway) RegisterService(service *grpc.ServiceDesc, server any) {
	for _, method := range service.Methods {
		g.route(service, method.MethodName, func(c *call) error { return g.runUnary(c, method.Handler, server) })
	}
	for _, method := range service.Streams {
		if !method.ClientStreams {
			g.route(service, method.StreamName, func(c *call) error { return g.runStream(c, method.Handler, server) })
		}
	}
}

func (g *Gateway) route(service *grpc.ServiceDesc, name string, run func(*call) error) {
	method := "/" + service.ServiceName + "/" + name
	err := g.mux.HandlePath(http.MethodPost, Prefix+name, func(w http.ResponseWriter, r *http.Request, _ map[string]string) {
		body, refusal := readBody(w, r)
		if refusal != nil {
			refusal.write(w)
			return
		}
		ctx, err := runtime.AnnotateIncomingContext(r.Context(), g.mux, r, method)
		if err != nil {
			invalid(http.StatusBadRequest, "the Grpc-Timeout header is not a time limit; write one such as 30S or 500m").write(w)
			return
		}
		c := newCall(peer.NewContext(ctx, peerOf(r)), method, body, w)
		c.finish(g.observe(c, run))
	})
	if err != nil {
		panic(err) // a method's name is always a valid path
	}
}

func peerOf(r *http.Request) *peer.Peer {
	remote, _ := netip.ParseAddrPort(r.RemoteAddr)
	p := &peer.Peer{Addr: net.TCPAddrFromAddrPort(remote)}
	p.LocalAddr, _ = r.Context().Value(http.LocalAddrContextKey).(net.Addr)
	if r.TLS != nil {
		p.AuthInfo = credentials.TLSInfo{State: *r.TLS, CommonAuthInfo: credentials.CommonAuthInfo{SecurityLevel: credentials.PrivacyAndIntegrity}}
	}
	return p
}

func (g *Gateway) observe(c *call, run func(*call) error) error {
	if g.stats == nil {
		return run(c)
	}
	began := time.Now()
	c.ctx = g.stats.TagRPC(c.ctx, &stats.RPCTagInfo{FullMethodName: c.method})
	g.stats.HandleRPC(c.ctx, &stats.Begin{BeginTime: began})
	err := run(c)
	g.stats.HandleRPC(c.ctx, &stats.End{BeginTime: began, EndTime: time.Now(), Error: err})
	return err
}

func (g *Gateway) runUnary(c *call, handler grpc.MethodHandler, server any) error {
	ctx := c.ctx
	if _, limited := ctx.Deadline(); !limited && c.method != pb.PodService_PlacePods_FullMethodName {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, callTimeout)
		defer cancel()
	}
	reply, err := handler(server, ctx, c.RecvMsg, g.interceptUnary)
	if err != nil {
		return err
	}
	return c.send("application/json", reply)
}

func (g *Gateway) interceptUnary(ctx context.Context, request any, info *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
	for _, layer := range slices.Backward(g.layers) {
		if next := handle; layer.Unary != nil {
			handle = func(ctx context.Context, request any) (any, error) { return layer.Unary(ctx, request, info, next) }
		}
	}
	return handle(ctx, request)
}

func (g *Gateway) runStream(c *call, handle grpc.StreamHandler, server any) error {
	info := &grpc.StreamServerInfo{FullMethod: c.method, IsServerStream: true}
	for _, layer := range slices.Backward(g.layers) {
		if next := handle; layer.Stream != nil {
			handle = func(server any, stream grpc.ServerStream) error { return layer.Stream(server, stream, info, next) }
		}
	}
	return handle(server, c)
}
