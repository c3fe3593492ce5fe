package gateway

import (
	"context"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/grpc-ecosystem/grpc-gateway/v2/runtime"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
)

// writeTimeout is how long a caller may take to read one message.
const writeTimeout = 30 * time.Second

var marshaler runtime.JSONPb

// A call is one HTTP request, as a grpc.ServerStream. Metadata that is sent to it goes nowhere.
type call struct {
	ctx    context.Context
	method string
	body   []byte // nil once it has been received

	mu       sync.Mutex
	w        http.ResponseWriter // nil once the call has finished
	answered bool                // the status has gone out
}

func newCall(ctx context.Context, method string, body []byte, w http.ResponseWriter) *call {
	// A call may be silent for as long as it likes. Each write gets a deadline of its own.
	_ = http.NewResponseController(w).SetWriteDeadline(time.Time{})
	return &call{ctx: grpc.NewContextWithServerTransportStream(ctx, transport(method)), method: method, body: body, w: w}
}

func (c *call) Context() context.Context   { return c.ctx }
func (*call) SetHeader(metadata.MD) error  { return nil }
func (*call) SendHeader(metadata.MD) error { return nil }
func (*call) SetTrailer(metadata.MD)       {}

func (c *call) RecvMsg(request any) error {
	body := c.body
	if c.body = nil; body == nil {
		return io.EOF
	}
	return decode(body, request)
}

func (c *call) SendMsg(reply any) error { return c.send("application/x-ndjson", reply) }

func (c *call) send(contentType string, reply any) error {
	line, err := marshaler.Marshal(reply)
	if err != nil {
		return status.Errorf(codes.Internal, "the reply cannot be written as JSON: %v", err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.w == nil {
		return status.Error(codes.Canceled, "the call has finished")
	}
	if !c.answered {
		c.answered = true
		c.w.Header().Set("Content-Type", contentType)
	}
	if err := writeLine(c.w, line); err != nil {
		return status.Errorf(codes.Canceled, "the caller has stopped reading: %v", err)
	}
	return nil
}

// finish sends the call's error, if any: as the whole response, or else as its last line.
func (c *call) finish(err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case err == nil:
	case c.answered:
		_ = writeLine(c.w, failureOf(err).json()) // there is no one else to tell
	default:
		failureOf(err).write(c.w)
	}
	_ = http.NewResponseController(c.w).SetWriteDeadline(time.Now().Add(writeTimeout)) // for what ends the body
	c.w = nil
}

func writeLine(w http.ResponseWriter, line []byte) error {
	controller := http.NewResponseController(w)
	_ = controller.SetWriteDeadline(time.Now().Add(writeTimeout)) // fails only where the write will
	if _, err := w.Write(append(line, '\n')); err != nil {
		return err
	}
	if err := controller.Flush(); err != nil {
		return err
	}
	return controller.SetWriteDeadline(time.Time{})
}

// transport lets grpc.Method and grpc.SetHeader work on a call's context.
type transport string

func (t transport) Method() string             { return string(t) }
func (transport) SetHeader(metadata.MD) error  { return nil }
func (transport) SendHeader(metadata.MD) error { return nil }
func (transport) SetTrailer(metadata.MD) error { return nil }
