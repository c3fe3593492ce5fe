package service

import (
	"context"
	"log/slog"
	"runtime"
	"runtime/debug"
	"time"

	middleware "github.com/grpc-ecosystem/go-grpc-middleware/v2"
	"github.com/grpc-ecosystem/go-grpc-middleware/v2/interceptors"
	"github.com/grpc-ecosystem/go-grpc-middleware/v2/interceptors/logging"
	"github.com/grpc-ecosystem/go-grpc-middleware/v2/interceptors/recovery"
	"github.com/grpc-ecosystem/go-grpc-middleware/v2/interceptors/selector"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/status"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/wire"
	"github.com/berth-scheduler/berth/service/internal/api"
	"github.com/berth-scheduler/berth/service/internal/engine"
	"github.com/berth-scheduler/berth/service/internal/rpc"
)

const (
	// The windows let a whole batch arrive without a round trip.
	streamWindowBytes     = 4 << 20
	connectionWindowBytes = 16 << 20
	// maxStreams lets one connection carry a watch for every node of a large cluster.
	maxStreams = 16384

	// Clients may ping every 10 s. The policy allows more, since delays can bunch pings up.
	minPingInterval = 5 * time.Second
	// The server's own pings find a caller that vanished, so that its waiting pods are withdrawn.
	pingInterval = 30 * time.Second
	pingTimeout  = 20 * time.Second
)

// supervision logs calls, survives their panics, and ends those that wait when the server stops.
func supervision(stopping context.Context, logger *slog.Logger) []rpc.Middleware {
	// The logging middleware builds its fields whatever the level, so it is skipped unless wanted.
	// The failures that matter are logged where they happen.
	debugging := selector.MatchFunc(func(ctx context.Context, _ interceptors.CallMeta) bool {
		return logger.Enabled(ctx, slog.LevelDebug)
	})
	calls := logging.LoggerFunc(func(ctx context.Context, _ logging.Level, message string, fields ...any) {
		logger.DebugContext(ctx, message, fields...)
	})
	onFinish := logging.WithLogOnEvents(logging.FinishCall)
	onPanic := recovery.WithRecoveryHandlerContext(func(ctx context.Context, cause any) error {
		method, _ := grpc.Method(ctx)
		logger.ErrorContext(ctx, "call panicked", "method", method, "panic", cause, "stack", string(debug.Stack()))
		return status.Error(codes.Internal, "internal error; the server's log has the cause")
	})

	return []rpc.Middleware{
		{
			Unary:  selector.UnaryServerInterceptor(logging.UnaryServerInterceptor(calls, onFinish), debugging),
			Stream: selector.StreamServerInterceptor(logging.StreamServerInterceptor(calls, onFinish), debugging),
		},
		{Unary: recovery.UnaryServerInterceptor(onPanic), Stream: recovery.StreamServerInterceptor(onPanic)},
		{Unary: endLongCalls(stopping), Stream: endStreams(stopping)},
	}
}

func transportOptions() []grpc.ServerOption {
	return []grpc.ServerOption{
		grpc.MaxRecvMsgSize(wire.MaxRequestBytes),
		grpc.ForceServerCodecV2(api.Codec()),
		grpc.MaxConcurrentStreams(maxStreams),
		grpc.InitialWindowSize(streamWindowBytes),
		grpc.InitialConnWindowSize(connectionWindowBytes),
		grpc.NumStreamWorkers(uint32(8 * runtime.GOMAXPROCS(0))),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: minPingInterval, PermitWithoutStream: true}),
		grpc.KeepaliveParams(keepalive.ServerParameters{Time: pingInterval, Timeout: pingTimeout}),
	}
}

// endLongCalls ends PlacePods and plans when the server stops. Other unary calls are short, and may finish.
func endLongCalls(stopping context.Context) grpc.UnaryServerInterceptor {
	return func(ctx context.Context, request any, info *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
		if info.FullMethod == pb.PodService_PlacePods_FullMethodName || rpc.IsPlan(info.FullMethod) {
			var release func()
			ctx, release = until(ctx, stopping)
			defer release()
		}
		return handle(ctx, request)
	}
}

// endStreams ends streams when the server stops.
func endStreams(stopping context.Context) grpc.StreamServerInterceptor {
	return func(server any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, handle grpc.StreamHandler) error {
		ctx, release := until(stream.Context(), stopping)
		defer release()
		return handle(server, &middleware.WrappedServerStream{ServerStream: stream, WrappedContext: ctx})
	}
}

// until returns a context that also ends, as unavailable, when stopping does.
func until(ctx, stopping context.Context) (_ context.Context, release func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	detach := context.AfterFunc(stopping, func() { cancel(engine.ErrUnavailable) })
	return ctx, func() {
		detach()
		cancel(nil)
	}
}
