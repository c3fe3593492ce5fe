package api

import (
	"context"
	"log/slog"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"golang.org/x/sync/semaphore"
	"google.golang.org/grpc/codes"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/service/internal/engine"
	"github.com/berth-scheduler/berth/service/internal/rpc"
	"github.com/berth-scheduler/berth/service/internal/store/pebble"
)

type oneCluster struct {
	Host
	engine *engine.Engine
}

func (h oneCluster) Engine(string) (*engine.Engine, error) { return h.engine, nil }

// planServiceWithOneTurn serves an empty cluster.
func planServiceWithOneTurn(t *testing.T) *planService {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	logger := slog.New(slog.DiscardHandler)
	folder, err := pebble.Open(t.TempDir(), vfs.Default, logger)
	must(err)
	t.Cleanup(func() { _ = folder.Close() })
	must(folder.AllowWrites())
	must(engine.Create(t.Context(), folder, rpc.DefaultCluster, core.Empty(), false))
	e, err := engine.Load(engine.Config{Cluster: rpc.DefaultCluster, Store: folder, Logger: logger})
	must(err)
	e.Start()
	t.Cleanup(e.Close)

	h := newPlanService(Clusters{oneCluster{engine: e}})
	h.turns, h.patience = semaphore.NewWeighted(1), time.Millisecond
	return h
}

// runEndlessPlan calls begun once it has its turn.
func runEndlessPlan(ctx context.Context, h *planService, begun func()) error {
	_, err := runPlan(ctx, h, &pb.SimulateRequest{}, func(ctx context.Context, _ *core.Scheduler, _ *pb.SimulateRequest) (*pb.SimulateResponse, error) {
		begun()
		<-ctx.Done()
		return nil, ctx.Err()
	})
	return err
}

func TestAPlanKeepsItsTurnUntilItIsCancelled(t *testing.T) {
	h := planServiceWithOneTurn(t)
	ctx, cancel := context.WithCancel(t.Context())
	err := runEndlessPlan(ctx, h, func() {
		defer cancel()
		_, err := h.Simulate(t.Context(), &pb.SimulateRequest{})
		if f := rpc.FailureOf(err); f.Code != codes.ResourceExhausted || f.Reason != "ERROR_REASON_OVERLOADED" || f.RetryDelay == 0 {
			t.Errorf("a second plan got %+v, not OVERLOADED with a delay", f)
		}
		e, _ := h.clusters.Engine("")
		if _, err := e.Do(ctx, engine.Work{}); err != nil {
			t.Errorf("the writer did not answer meanwhile: %v", err)
		}
	})
	if code := rpc.FailureOf(err).Code; code != codes.Canceled {
		t.Errorf("the cancelled plan ended with %v", err)
	}
	if _, err := h.Simulate(t.Context(), &pb.SimulateRequest{}); err != nil {
		t.Errorf("its turn was not passed on: %v", err)
	}
}

func TestAPlanThatGoesOnForTooLongIsGivenUp(t *testing.T) {
	h := planServiceWithOneTurn(t)
	h.longest = time.Millisecond
	f := rpc.FailureOf(runEndlessPlan(t.Context(), h, func() {}))
	if f.Code != codes.DeadlineExceeded || f.Message != "the plan was given up after 1ms; ask for less at a time" {
		t.Errorf("it ended with %+v", f)
	}
}
