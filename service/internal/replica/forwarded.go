package replica

import (
	"context"
	"errors"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"
)

// The metadata that replicas exchange.
const (
	// clusterKey, on a stream, names its cluster before any message does.
	clusterKey = "berth-cluster"
	// takenKey, in a stream's header, asks for its messages.
	takenKey = "berth-taken"
	// notTakenKey, in a trailer, promises that no handler saw the call.
	notTakenKey = "berth-not-taken"
)

var errNotLeader = unavailable("this replica does not lead the cluster")

// ServerOptions make a server the one for calls that other replicas forward. It accepts members
// only, and forwards nothing further.
func (r *Replica) ServerOptions() []grpc.ServerOption {
	// Interceptors of this kind come before all that are chained.
	return []grpc.ServerOption{grpc.Creds(r.peers.credentials(r.isMember)), grpc.UnaryInterceptor(r.takeUnary), grpc.StreamInterceptor(r.takeStream)}
}

func (r *Replica) isMember(fingerprint string) bool {
	return r.state.Load().hasCertificate(fingerprint)
}

// isFromMember is asked of every call, since a connection can outlast its replica's lease.
func (r *Replica) isFromMember(ctx context.Context) bool {
	from, ok := peer.FromContext(ctx)
	if !ok {
		return false
	}
	info, ok := from.AuthInfo.(credentials.TLSInfo)
	return ok && isTrusted(info.State, r.isMember)
}

func (r *Replica) takeUnary(ctx context.Context, request any, _ *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
	if r.isFromMember(ctx) {
		if response, err := r.routeUnary(ctx, request, handle, nil); !errors.Is(err, errNotTaken) {
			return response, err
		}
	}
	_ = grpc.SetTrailer(ctx, metadata.Pairs(notTakenKey, "true")) // without it, the caller is merely told to try again
	return nil, errNotLeader
}

func (r *Replica) takeStream(server any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, handle grpc.StreamHandler) error {
	ctx := stream.Context()
	named := metadata.ValueFromIncomingContext(ctx, clusterKey)
	if len(named) != 1 || !r.isFromMember(ctx) {
		return errNotLeader
	}
	err := r.route(ctx, journey{cluster: named[0], here: func(s *seat) error {
		s.leave() // a handover does not wait for streams
		if err := stream.SendHeader(metadata.Pairs(takenKey, "true")); err != nil {
			return err
		}
		return handle(server, &seatedStream{ServerStream: stream, ctx: withSeat(ctx, s)})
	}})
	if errors.Is(err, errNotTaken) {
		return errNotLeader
	}
	return err
}
