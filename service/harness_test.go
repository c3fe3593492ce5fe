package service

import (
	"context"
	"fmt"
	"log/slog"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/testing/protocmp"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

// patience is how long a test may take before it counts as hung.
const patience = 3 * time.Minute

// A rig is a real server on a real folder, with a client that has gRPC's default limits.
type rig struct {
	pb.ClusterServiceClient
	pb.NodeServiceClient
	pb.PodServiceClient
	pb.PlacementServiceClient

	t      *testing.T
	ctx    context.Context
	dir    string
	tune   tuning
	adjust func(*Config) // may be nil
	log    logBuffer
	server *Server
	conn   *grpc.ClientConn
}

func newRig(t *testing.T) *rig { return newTunedRig(t, tuning{}) }

func newTunedRig(t *testing.T, tune tuning) *rig {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	r := &rig{t: t, ctx: ctx, dir: filepath.Join(t.TempDir(), "data"), tune: tune}
	r.start()
	return r
}

func (r *rig) config() Config {
	config := Config{Listen: "127.0.0.1:0", DataDir: r.dir, Logger: r.log.logger()}
	if r.adjust != nil {
		r.adjust(&config)
	}
	return config
}

func (r *rig) start() {
	r.t.Helper()
	server, err := start(r.config(), r.tune)
	check(r.t, err)
	r.t.Cleanup(func() { _ = server.Close() })
	r.server, r.conn = server, dial(r.t, server.Addr())
	r.ClusterServiceClient, r.NodeServiceClient = pb.NewClusterServiceClient(r.conn), pb.NewNodeServiceClient(r.conn)
	r.PodServiceClient, r.PlacementServiceClient = pb.NewPodServiceClient(r.conn), pb.NewPlacementServiceClient(r.conn)
}

func (r *rig) stop() {
	r.t.Helper()
	check(r.t, r.server.Close())
}

func (r *rig) restart() {
	r.t.Helper()
	r.stop()
	r.start()
}

func dial(t *testing.T, address string, options ...grpc.DialOption) *grpc.ClientConn {
	t.Helper()
	conn, err := grpc.NewClient(address, append(options, grpc.WithTransportCredentials(insecure.NewCredentials()))...)
	check(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

type logBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *logBuffer) logger() *slog.Logger {
	return slog.New(slog.NewTextHandler(b, &slog.HandlerOptions{Level: slog.LevelDebug}))
}

func (b *logBuffer) Write(data []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(data)
}

func (b *logBuffer) count(text string) int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return strings.Count(b.text.String(), text)
}

type method[Request, Reply any] = func(context.Context, Request, ...grpc.CallOption) (Reply, error)

// call makes a call that must succeed as a whole.
func call[Request, Reply any](r *rig, m method[Request, Reply], request Request) Reply {
	r.t.Helper()
	reply, err := m(r.ctx, request)
	check(r.t, err)
	return reply
}

// failure makes a call for its error.
func failure[Request, Reply any](r *rig, m method[Request, Reply], request Request) error {
	_, err := m(r.ctx, request)
	return err
}

// begin makes a call in the background, and returns a way to wait for it.
func begin[Request, Reply any](ctx context.Context, m method[Request, Reply], request Request) func() (Reply, error) {
	wait := sync.OnceValues(func() (Reply, error) { return m(ctx, request) })
	go func() { _, _ = wait() }()
	return wait
}

func (r *rig) eventually(what string, holds func() bool) {
	r.t.Helper()
	for !holds() {
		if r.ctx.Err() != nil {
			r.t.Fatalf("it never happened that %s", what)
		}
		time.Sleep(time.Millisecond)
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, protocmp.Transform()); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

func contains(t *testing.T, text any, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(fmt.Sprint(text), part) {
			t.Fatalf("%q lacks %q", fmt.Sprint(text), part)
		}
	}
}

// wantStatus checks a call's code and its details: the reason, and then any fields at fault.
func wantStatus(t *testing.T, err error, code codes.Code, details ...string) {
	t.Helper()
	var got []string
	for _, detail := range status.Convert(err).Details() {
		switch detail := detail.(type) {
		case *errdetails.ErrorInfo:
			equal(t, "domain", detail.GetDomain(), "berth")
			got = append(got, detail.GetReason())
		case *errdetails.BadRequest:
			for _, violation := range detail.GetFieldViolations() {
				got = append(got, violation.GetField())
			}
		}
	}
	if status.Code(err) != code || !cmp.Equal(got, details) {
		t.Fatalf("got %v with %q, want %v with %q", err, got, code, details)
	}
}

type result interface {
	GetError() *pb.ItemError
	GetChanged() bool
}

// outcome is `created`, `changed`, `unchanged`, or an error's reason with its field.
func outcome(r result) string {
	if e := r.GetError(); e != nil {
		return strings.TrimSpace(strings.TrimPrefix(e.GetReason().String(), "ERROR_REASON_") + " " + e.GetField())
	}
	if c, ok := r.(interface{ GetCreated() bool }); ok && c.GetCreated() {
		return "created"
	}
	if r.GetChanged() {
		return "changed"
	}
	return "unchanged"
}

func wantOutcomes[R result](t *testing.T, results []R, want ...string) {
	t.Helper()
	equal(t, "outcomes", each(results, func(r R) string { return outcome(r) }), want)
}

func each[From, To any](list []From, convert func(From) To) (out []To) {
	for _, item := range list {
		out = append(out, convert(item))
	}
	return out
}

func numbered[T any](prefix string, count int, named func(name string) T) []T {
	list := make([]T, count)
	for i := range list {
		list[i] = named(fmt.Sprintf("%s-%04d", prefix, i))
	}
	return list
}
