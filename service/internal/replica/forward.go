package replica

import (
	"context"
	"errors"
	"io"
	"sync"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/service/internal/rpc"
)

// A method is one of the API's that is about a cluster.
type method struct {
	request, response protoreflect.MessageType
	onlyReads         bool
}

// methods has them by gRPC's full name.
var methods = sync.OnceValue(func() map[string]method {
	found := map[string]method{}
	api := (*pb.Pod)(nil).ProtoReflect().Descriptor().ParentFile().Package()
	protoregistry.GlobalFiles.RangeFilesByPackage(api, func(file protoreflect.FileDescriptor) bool {
		for i := range file.Services().Len() {
			service := file.Services().Get(i)
			for k := range service.Methods().Len() {
				described := service.Methods().Get(k)
				// Generated code registers a file's messages along with it.
				request, _ := protoregistry.GlobalTypes.FindMessageByName(described.Input().FullName())
				response, _ := protoregistry.GlobalTypes.FindMessageByName(described.Output().FullName())
				if _, ok := rpc.Cluster(request.New().Interface()); ok {
					options, _ := described.Options().(*descriptorpb.MethodOptions)
					onlyReads := options.GetIdempotencyLevel() == descriptorpb.MethodOptions_NO_SIDE_EFFECTS
					found["/"+string(service.FullName())+"/"+string(described.Name())] = method{request, response, onlyReads}
				}
			}
		}
		return true
	})
	return found
})

// Forwarding passes a call on to the replica that leads its cluster, unless that is this one.
func (r *Replica) Forwarding() rpc.Middleware {
	return rpc.Middleware{Unary: r.forwardUnary, Stream: r.forwardStream}
}

func (r *Replica) forwardUnary(ctx context.Context, request any, info *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
	m, ok := methods()[info.FullMethod]
	if !ok {
		return handle(ctx, request)
	}
	return r.routeUnary(ctx, request, handle, func(conn *grpc.ClientConn) (any, error) {
		var reached peer.Peer
		var trailer metadata.MD
		response := m.response.New().Interface()
		err := conn.Invoke(ctx, info.FullMethod, request, response, grpc.Peer(&reached), grpc.Trailer(&trailer))
		switch {
		case err == nil:
			return response, nil
		case reached.Addr == nil || len(trailer[notTakenKey]) > 0 || m.onlyReads && isConnectionLost(err):
			return nil, errNotTaken
		}
		return nil, relayed(ctx, err)
	})
}

// routeUnary routes a call that may be forwarded, unless forward is nil.
func (r *Replica) routeUnary(ctx context.Context, request any, handle grpc.UnaryHandler, forward func(*grpc.ClientConn) (any, error)) (response any, err error) {
	j := journey{here: func(s *seat) (err error) {
		if s != nil {
			defer s.leave()
		}
		response, err = handle(withSeat(ctx, s), request)
		return err
	}}
	j.cluster, _ = rpc.Cluster(request)
	j.request, _ = request.(proto.Message)
	if forward != nil {
		j.there = func(leader *link) (err error) {
			weight := j.weight()
			if !leader.room.TryAcquire(weight) {
				return errNotTaken
			}
			defer leader.room.Release(weight)
			response, err = forward(leader.ClientConn)
			return err
		}
	}
	err = r.route(ctx, j)
	return response, err
}

func (r *Replica) forwardStream(server any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handle grpc.StreamHandler) error {
	m, ok := methods()[info.FullMethod]
	if !ok {
		return handle(server, stream)
	}
	ctx, first := stream.Context(), m.request.New().Interface()
	if err := receive(stream, first); errors.Is(err, io.EOF) {
		return handle(server, stream) // which knows what to say of an empty stream
	} else if err != nil {
		return err
	}
	cluster, _ := rpc.Cluster(first)
	return r.route(ctx, journey{
		cluster: cluster, request: first,
		here: func(s *seat) error {
			if s != nil {
				s.leave() // a handover does not wait for streams
			}
			return handle(server, &seatedStream{ServerStream: stream, ctx: withSeat(ctx, s), first: first})
		},
		there: func(leader *link) error { return m.relay(leader.ClientConn, info, stream, first) },
	})
}

// relay carries a stream, whose first message has been read, both ways until it ends.
func (m method) relay(conn *grpc.ClientConn, info *grpc.StreamServerInfo, caller grpc.ServerStream, first proto.Message) error {
	cluster, _ := rpc.Cluster(first)
	ctx, cancel := context.WithCancel(metadata.AppendToOutgoingContext(caller.Context(), clusterKey, cluster))
	defer cancel()
	leader, err := conn.NewStream(ctx, &grpc.StreamDesc{ClientStreams: info.IsClientStream, ServerStreams: info.IsServerStream}, info.FullMethod)
	if err != nil {
		return errNotTaken
	}
	// Nothing is sent until the leader has taken the stream, so until then nothing can have been applied.
	if header, _ := leader.Header(); len(header[takenKey]) == 0 {
		return errNotTaken
	}
	failed := make(chan error, 1)
	go func() {
		if err := m.relayRequests(first, caller, leader, info.IsClientStream); err != nil {
			failed <- err
			cancel()
		}
	}()
	err = m.relayResponses(leader, caller)
	select {
	case err = <-failed:
	default:
	}
	return err
}

// receive is RecvMsg, except that it also ends with the stream's context, as when the server stops.
func receive(stream grpc.ServerStream, into proto.Message) error {
	received := make(chan error, 1)
	go func() { received <- stream.RecvMsg(into) }()
	select {
	case err := <-received:
		return err
	case <-stream.Context().Done():
		return ended(stream.Context())
	}
}

// relayRequests fails only if the caller's side does. What became of the leader's is for relayResponses to find.
func (m method) relayRequests(request proto.Message, caller grpc.ServerStream, leader grpc.ClientStream, more bool) error {
	for leader.SendMsg(request) == nil && more {
		request = m.request.New().Interface()
		if err := caller.RecvMsg(request); errors.Is(err, io.EOF) {
			return leader.CloseSend()
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (m method) relayResponses(leader grpc.ClientStream, caller grpc.ServerStream) error {
	for {
		response := m.response.New().Interface()
		if err := leader.RecvMsg(response); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return relayed(caller.Context(), err)
		}
		if err := caller.SendMsg(response); err != nil {
			return err
		}
	}
}

// relayed passes on the leader's answer as it is, and explains a connection's failure.
func relayed(ctx context.Context, err error) error {
	switch {
	case ctx.Err() != nil:
		return ended(ctx)
	case isConnectionLost(err):
		return unavailable("the cluster's leader was lost during the call; a write may or may not have happened, so send the same call again")
	}
	return err
}

// isConnectionLost tells gRPC's own errors from a leader's, which always give a reason.
func isConnectionLost(err error) bool {
	failure := status.Convert(err)
	return (failure.Code() == codes.Unavailable || failure.Code() == codes.Canceled) && len(failure.Details()) == 0
}

func withSeat(ctx context.Context, s *seat) context.Context {
	if s == nil {
		return ctx
	}
	return context.WithValue(ctx, seatKey{}, s)
}

// A seatedStream is one that is handled in this process. It gives again a message that was read to route it.
type seatedStream struct {
	grpc.ServerStream
	ctx   context.Context
	first proto.Message
}

func (s *seatedStream) Context() context.Context { return s.ctx }

func (s *seatedStream) RecvMsg(into any) error {
	if s.first == nil {
		return s.ServerStream.RecvMsg(into)
	}
	proto.Merge(into.(proto.Message), s.first)
	s.first = nil
	return nil
}
