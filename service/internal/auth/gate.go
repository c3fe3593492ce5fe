package auth

import (
	"context"
	"crypto/tls"
	"net/http"
	"sync"
	"time"

	middleware "github.com/grpc-ecosystem/go-grpc-middleware/v2"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/service/internal/rpc"
)

// Gate applies an access file to calls.
type Gate struct {
	access      func() *Access
	authorities func() *Authorities
	sessions    sync.Map // of *session
}

// NewGate returns a gate that asks for the present access file and CAs whenever it needs them. The
// CAs may be nil.
func NewGate(access func() *Access, authorities func() *Authorities) *Gate {
	return &Gate{access: access, authorities: authorities}
}

func (g *Gate) identify(c credential) (identity, error) {
	return g.access().identify(c, g.authorities(), time.Now())
}

// An arrival is who a call's credential turned out to be, or why it is nobody.
type arrival struct {
	credential credential
	who        identity
	err        error
}

type arrivalKey struct{}

// Caller returns the name of a call's caller and what it gave as proof. A stranger has no valid
// credential. Where no gate has identified the call, there is neither a name nor a stranger.
func Caller(ctx context.Context) (name, proof string, stranger bool) {
	a, _ := ctx.Value(arrivalKey{}).(arrival)
	if a.who.caller != nil {
		name = a.who.name
	}
	return name, a.who.proof, a.err != nil
}

// Identify finds out who calls. It refuses nobody, so that what lies between it and Enforce sees denials.
func (g *Gate) Identify() rpc.Middleware {
	identified := func(ctx context.Context) context.Context {
		var connection *tls.ConnectionState
		if p, ok := peer.FromContext(ctx); ok {
			if info, ok := p.AuthInfo.(credentials.TLSInfo); ok {
				connection = &info.State
			}
		}
		a := arrival{credential: newCredential(metadata.ValueFromIncomingContext(ctx, "authorization"), connection)}
		a.who, a.err = g.identify(a.credential)
		return context.WithValue(ctx, arrivalKey{}, a)
	}
	return rpc.Middleware{
		Unary: func(ctx context.Context, request any, _ *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
			return handle(identified(ctx), request)
		},
		Stream: func(server any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, handle grpc.StreamHandler) error {
			return handle(server, &middleware.WrappedServerStream{ServerStream: stream, WrappedContext: identified(stream.Context())})
		},
	}
}

// Enforce lets through only what the rules allow. It must come after Identify.
func (g *Gate) Enforce() rpc.Middleware {
	return rpc.Middleware{Unary: g.enforceUnary, Stream: g.enforceStream}
}

func (g *Gate) enforceUnary(ctx context.Context, request any, info *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
	if rules[info.FullMethod].audience == anyone {
		return handle(ctx, request)
	}
	a := ctx.Value(arrivalKey{}).(arrival)
	if a.err != nil {
		return nil, a.err
	}
	switch r := request.(type) {
	case *pb.ListClustersRequest:
		return a.who.listOwnClusters(ctx, r, handle)
	case *pb.PlacePodsRequest: // the one unary call that can wait
		s := g.open(ctx, info.FullMethod, a)
		defer s.close()
		if err := s.admit(request); err != nil {
			return nil, err
		}
		reply, err := handle(s.ctx, request)
		if err := s.outcome(s.censor(reply, err)); err != nil {
			return nil, err
		}
		return reply, nil
	}
	cluster, _ := rpc.Cluster(request)
	cleared, err := a.who.authorize(info.FullMethod, cluster, request)
	if err != nil {
		return nil, err
	}
	if cleared.gather != nil {
		return cleared.gather(ctx, cleared.scope, request, handle)
	}
	reply, err := handle(ctx, request)
	if err := cleared.censorReply(reply, err); err != nil {
		return nil, err
	}
	return reply, nil
}

func (g *Gate) enforceStream(server any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handle grpc.StreamHandler) error {
	if rules[info.FullMethod].audience == anyone {
		return handle(server, stream)
	}
	a := stream.Context().Value(arrivalKey{}).(arrival)
	if a.err != nil {
		return a.err
	}
	s := g.open(stream.Context(), info.FullMethod, a)
	defer s.close()
	return s.outcome(handle(server, &guardedStream{stream, s}))
}

// Review ends the open calls whose callers could not make them now.
func (g *Gate) Review() {
	for s := range g.sessions.Range {
		s.(*session).review()
	}
}

// ForAdmins lets only admins of every cluster reach a page.
func (g *Gate) ForAdmins(page http.Handler) http.Handler {
	return g.guard(page, "an admin of every cluster", admin)
}

// ForReaders lets only those who may read all of every cluster reach a page.
func (g *Gate) ForReaders(page http.Handler) http.Handler {
	return g.guard(page, "a viewer of every cluster", admin, orchestrator, viewer)
}

func (g *Gate) guard(page http.Handler, needed string, allowed ...role) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch who, err := g.identify(newCredential(r.Header.Values("Authorization"), r.TLS)); {
		case err != nil:
			w.Header().Set("WWW-Authenticate", "Bearer")
			http.Error(w, status.Convert(err).Message(), http.StatusUnauthorized)
		case !who.holdsEverywhere(allowed...):
			http.Error(w, who.name+" may not see this page: that takes "+needed, http.StatusForbidden)
		default:
			page.ServeHTTP(w, r)
		}
	})
}
