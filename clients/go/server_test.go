package berth_test

import (
	"context"
	"fmt"
	"iter"
	"log/slog"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	berth "github.com/berth-scheduler/berth/clients/go"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/service"
)

// server is a real server that can be stopped, and started again on its address and folder.
type server struct {
	*service.Server
	t      testing.TB
	config service.Config
	// ctx turns a test that would hang into one that fails.
	ctx context.Context
}

func newServer(t testing.TB, changes ...func(*service.Config)) *server {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	s := &server{t: t, ctx: ctx, config: service.Config{Listen: "127.0.0.1:0", DataDir: t.TempDir(), Logger: slog.New(slog.DiscardHandler)}}
	for _, change := range changes {
		change(&s.config)
	}
	s.start()
	s.config.Listen = s.Addr()
	t.Cleanup(func() {
		cancel()
		s.stop()
	})
	return s
}

func (s *server) start() {
	s.t.Helper()
	started, err := service.Start(s.config)
	check(s.t, err)
	s.Server = started
}

func (s *server) stop() {
	s.t.Helper()
	check(s.t, s.Close())
}

func (s *server) dial(options ...berth.Option) *berth.Client {
	s.t.Helper()
	return dial(s.t, s.config.Listen, options...)
}

func dial(t testing.TB, addresses string, options ...berth.Option) *berth.Client {
	t.Helper()
	client, err := berth.Dial(addresses, options...)
	check(t, err)
	t.Cleanup(func() { _ = client.Close() })
	return client
}

// addNodes registers nodes with four cores each.
func (s *server) addNodes(names ...string) {
	s.t.Helper()
	var nodes []*pb.NodeSpec
	for _, name := range names {
		nodes = append(nodes, &pb.NodeSpec{Name: name, Allocatable: map[string]string{"cpu": "4"}})
	}
	results, err := s.dial().RegisterNodes(s.ctx, nodes...)
	accepted(s.t, results, err)
}

func (s *server) podNames() []string {
	s.t.Helper()
	var names []string
	for _, pod := range collect(s.t, s.dial().ListPods(s.ctx, nil)) {
		names = append(names, pod.GetSpec().GetName())
	}
	return names
}

var errCutOff = status.Error(codes.Unavailable, "the connection broke")

// afterEach lets a test replace the outcome of each call of a method, once the server has done its
// part. The first call is number 1.
func afterEach(method string, outcome func(call int, err error) error) berth.Option {
	var calls atomic.Int64
	return berth.WithDialOptions(grpc.WithChainUnaryInterceptor(
		func(ctx context.Context, name string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
			err := invoke(ctx, name, request, reply, conn, options...)
			if name != method {
				return err
			}
			return outcome(int(calls.Add(1)), err)
		}))
}

func loseReply(method string, nth int, instead error) berth.Option {
	return afterEach(method, func(call int, err error) error {
		if call == nth {
			return instead
		}
		return err
	})
}

func pod(name, cpu string) *pb.PodSpec {
	return &pb.PodSpec{Name: name, Requests: map[string]string{"cpu": cpu}}
}

// numbered returns pods that need nothing, in the order of their names.
func numbered(prefix string, count int) []*pb.PodSpec {
	pods := make([]*pb.PodSpec, count)
	for i := range pods {
		pods[i] = &pb.PodSpec{Name: fmt.Sprintf("%s-%05d", prefix, i)}
	}
	return pods
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func accepted[R berth.Result](t testing.TB, results []R, err error) {
	t.Helper()
	check(t, err)
	check(t, berth.ResultError(results...))
}

func wantCode(t testing.TB, err error, want codes.Code) {
	t.Helper()
	if status.Code(err) != want {
		t.Fatalf("got the error %v, want %v", err, want)
	}
}

func wantNames(t testing.TB, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Fatalf("got %q, want %q", got, want)
	}
}

func collect[T any](t testing.TB, items iter.Seq2[T, error]) []T {
	t.Helper()
	var all []T
	for item, err := range items {
		check(t, err)
		all = append(all, item)
	}
	return all
}

// lastError runs an iterator to its end.
func lastError[T any](items iter.Seq2[T, error]) (last error) {
	for _, err := range items {
		last = err
	}
	return last
}
