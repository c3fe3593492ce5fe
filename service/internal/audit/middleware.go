package audit

import (
	"context"
	"crypto/rand"
	"path"
	"strings"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/peer"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/service/internal/rpc"
)

const healthService = "/grpc.health.v1.Health/"

var errUnrecorded = rpc.Error(codes.Unavailable, pb.ErrorReason_ERROR_REASON_UNAVAILABLE,
	"the server cannot write its audit log, so it did nothing; try again once its operator has mended that")

// Middleware records calls, other than health checks.
func (l *Log) Middleware() rpc.Middleware {
	return rpc.Middleware{Unary: l.recordUnary, Stream: l.recordStream}
}

func (l *Log) recordUnary(ctx context.Context, request any, info *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
	if strings.HasPrefix(info.FullMethod, healthService) {
		return handle(ctx, request)
	}
	c := l.begin(ctx, info.FullMethod)
	c.setCluster(request)
	if l.config.Required && !c.received("start", request) {
		return nil, errUnrecorded
	}
	reply, err := handle(ctx, request)
	if err != nil {
		reply = nil
	}
	c.end(request, reply, err)
	return reply, err
}

func (l *Log) recordStream(server any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handle grpc.StreamHandler) error {
	if strings.HasPrefix(info.FullMethod, healthService) {
		return handle(server, stream)
	}
	recorded := &recordedStream{ServerStream: stream, call: l.begin(stream.Context(), info.FullMethod)}
	err := handle(server, recorded)
	recorded.mu.Lock()
	defer recorded.mu.Unlock()
	recorded.call.end(nil, nil, err)
	return err
}

// A call is what all the lines of one call share.
type call struct {
	log   *Log
	level level
	began time.Time
	entry entry
}

func (l *Log) begin(ctx context.Context, method string) *call {
	name, proof, stranger := l.config.Caller(ctx)
	c := &call{log: l, began: time.Now(), entry: entry{ID: rand.Text(), Caller: name, Credential: clip(proof), Call: path.Base(method)}}
	if p, ok := peer.FromContext(ctx); ok && p.Addr != nil {
		c.entry.Address = p.Addr.String()
	}
	if c.level = l.config.Policy().level(name, c.entry.Call); stranger {
		c.level = min(c.level, levelMetadata) // or anyone could fill the log in a few calls
	}
	return c
}

func (c *call) setCluster(request any) {
	cluster, _ := rpc.Cluster(request)
	c.entry.Cluster = clip(cluster)
}

// received records a message before it is acted on, and reports whether the call may go on.
func (c *call) received(stage string, request any) bool {
	if c.level == levelNone {
		return true
	}
	e := c.entry
	if e.Stage = stage; c.level >= levelRequest {
		e.Request = body(request)
	}
	return c.log.write(e) || !c.log.config.Required
}

// end records a denial whatever the policy says.
func (c *call) end(request, reply any, err error) {
	failure := rpc.FailureOf(err)
	if c.level == levelNone && failure.Code != codes.Unauthenticated && failure.Code != codes.PermissionDenied {
		return
	}
	e := c.entry
	e.Stage, e.Seconds = "end", time.Since(c.began).Round(time.Microsecond).Seconds()
	if err != nil {
		e.Error = &rpc.Failure{Code: failure.Code, Reason: failure.Reason}
	}
	e.Items, e.Failed = countResults(reply)
	if c.level >= levelRequest {
		e.Request = body(request)
	}
	if c.level >= levelResponse {
		e.Response = body(reply)
	}
	c.log.write(e)
}

type recordedStream struct {
	grpc.ServerStream

	mu      sync.Mutex // a handler may return while another goroutine receives
	call    *call
	started bool
}

func (s *recordedStream) RecvMsg(message any) error {
	if err := s.ServerStream.RecvMsg(message); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	stage := "message"
	if !s.started {
		s.started, stage = true, "start"
		s.call.setCluster(message)
	} else if s.call.level < levelRequest {
		return nil
	}
	if !s.call.received(stage, message) {
		return errUnrecorded
	}
	return nil
}
