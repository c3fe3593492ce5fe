package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/berth-scheduler/berth/clients/cli/internal/settle"
	"github.com/berth-scheduler/berth/clients/cli/internal/view"
	berth "github.com/berth-scheduler/berth/clients/go"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/wire"
)

const (
	confirmers      = 2
	confirmsPerCall = 1000
	// maxWatches leaves room for calls among the streams that a server allows one connection.
	maxWatches = 12_000
	lull       = 250 * time.Millisecond
	// stallTimeout is how long a pod that is no longer pending may take to be seen and confirmed.
	stallTimeout = 30 * time.Second
)

// errDone ends the goroutines of a run that went well.
var errDone = errors.New("done")

// run is one measurement. Its times are since origin.
type run struct {
	client    *berth.Client
	options   Options
	pods      []*pb.PodSpec
	origin    time.Time
	start     time.Duration // of the submits
	timings   []timing      // of each pod
	toConfirm chan *pb.PodReport

	mu        sync.Mutex
	confirmed int
	end       time.Duration // when the last submit or confirmation was answered
	advanced  chan struct{}
}

// A timing is when a pod was sent and when it was seen on a node, each a time.Duration or zero.
type timing struct{ sent, seen atomic.Int64 }

// measure returns the latency of each pod that was placed, and how long they all took.
func measure(ctx context.Context, client *berth.Client, pods []*pb.PodSpec, options Options) (latencies []time.Duration, _ time.Duration, _ error) {
	r := &run{
		client:    client,
		options:   options,
		pods:      pods,
		origin:    time.Now(),
		timings:   make([]timing, len(pods)),
		toConfirm: make(chan *pb.PodReport, len(pods)),
		advanced:  make(chan struct{}, 1),
	}
	if err := r.run(ctx); !errors.Is(err, errDone) {
		return nil, 0, err
	}
	for i := range r.timings {
		if seen := r.timings[i].seen.Load(); seen != 0 {
			latencies = append(latencies, time.Duration(seen-r.timings[i].sent.Load()))
		}
	}
	return latencies, r.end - r.start, nil
}

// timingOf returns nil for a pod that is not being measured. It is asked for each event, and a map
// would take a tenth of the client's time, from cores that the server may share.
func (r *run) timingOf(uid string) *timing {
	index, ours := strings.CutPrefix(uid, strings.TrimSuffix(r.pods[0].GetUid(), "0"))
	if i, err := strconv.ParseUint(index, 10, 32); ours && err == nil && int(i) < len(r.timings) {
		return &r.timings[i]
	}
	return nil
}

func (r *run) run(ctx context.Context) error {
	var batches [][]*pb.PodSpec
	for chunk := range slices.Chunk(r.pods, r.options.Batch) {
		batches = slices.AppendSeq(batches, wire.Batches(chunk))
	}
	filters, err := watchFilters(ctx, r.client, r.options)
	if err != nil {
		return err
	}

	group, ctx := errgroup.WithContext(ctx)
	var opening sync.WaitGroup
	for _, filter := range filters {
		opening.Add(1)
		group.Go(func() error { return r.watch(ctx, filter, opening.Done) })
	}
	for range confirmers {
		group.Go(func() error { return r.confirm(ctx) })
	}
	group.Go(func() error {
		if opening.Wait(); r.options.WatchEachNode {
			if err := stall(ctx, r.client); err != nil {
				return err
			}
		}
		runtime.GC() // the files' garbage is not the server's fault
		r.start = time.Since(r.origin)
		if err := r.submit(ctx, batches); err != nil {
			return err
		}
		return r.awaitEnd(ctx)
	})
	return group.Wait()
}

func (r *run) submit(ctx context.Context, batches [][]*pb.PodSpec) error {
	calls, ctx := errgroup.WithContext(ctx)
	calls.SetLimit(r.options.InFlight)
	sent := 0
	for _, batch := range batches {
		var due time.Duration
		if r.options.Rate > 0 {
			due = r.start + time.Duration(float64(sent)/r.options.Rate*float64(time.Second))
			select {
			case <-time.After(time.Until(r.origin.Add(due))):
			case <-ctx.Done():
			}
		}
		calls.Go(func() error { return r.submitBatch(ctx, batch, due) })
		sent += len(batch)
	}
	return calls.Wait()
}

// submitBatch times a paced batch from when it was due. Timed from when it went, a slow server would
// hide its own delay by holding the submits back.
func (r *run) submitBatch(ctx context.Context, batch []*pb.PodSpec, due time.Duration) error {
	if r.options.Rate == 0 {
		due = time.Since(r.origin)
	}
	for _, pod := range batch {
		r.timingOf(pod.GetUid()).sent.Store(int64(due))
	}
	response, err := r.client.Pods.SubmitPods(ctx, &pb.SubmitPodsRequest{Pods: batch})
	if err != nil {
		return err
	}
	r.record(0)
	return firstRefusal(batch, response.GetResults(), func(pod *pb.PodSpec) view.Named { return pod })
}

// confirm sends whatever has gathered since its last call.
func (r *run) confirm(ctx context.Context) error {
	for {
		var batch []*pb.PodReport
		select {
		case report := <-r.toConfirm:
			batch = append(batch, report)
		case <-ctx.Done():
			return ctx.Err()
		}
		for more := true; more && len(batch) < confirmsPerCall; {
			select {
			case report := <-r.toConfirm:
				batch = append(batch, report)
			default:
				more = false
			}
		}
		response, err := r.client.Pods.ReportPods(ctx, &pb.ReportPodsRequest{Reports: batch})
		if err != nil {
			return err
		}
		if err := firstRefusal(batch, response.GetResults(), func(report *pb.PodReport) view.Named { return report.GetPod() }); err != nil {
			return err
		}
		r.record(len(batch))
	}
}

// record notes that a call was answered, and how many pods it confirmed.
func (r *run) record(confirmed int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.confirmed += confirmed
	r.end = time.Since(r.origin)
	r.options.Progress(int64(r.confirmed), int64(len(r.pods)))
	select {
	case r.advanced <- struct{}{}:
	default:
	}
}

// awaitEnd returns errDone once every pod is confirmed or fits nowhere.
func (r *run) awaitEnd(ctx context.Context) error {
	// Asking which pods wait is work for the server, so it is put off until placements stop coming.
	for r.unconfirmed() > 0 {
		if !r.advances(ctx, lull) {
			break
		}
	}
	mine := make(map[model.Key]bool, len(r.pods))
	for _, pod := range r.pods {
		mine[view.Key(pod)] = true
	}
	waiting, err := settle.Wait(ctx, r.client, func(key model.Key) bool { return mine[key] }, func(int) {})
	if err != nil {
		return err
	}
	for r.unconfirmed() > len(waiting) {
		if !r.advances(ctx, stallTimeout) {
			return cmp.Or(ctx.Err(), fmt.Errorf("%d placements did not arrive within %s; see the server's log",
				r.unconfirmed()-len(waiting), stallTimeout))
		}
	}
	return errDone
}

func (r *run) unconfirmed() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.pods) - r.confirmed
}

// advances reports whether another call is answered in time.
func (r *run) advances(ctx context.Context, limit time.Duration) bool {
	select {
	case <-r.advanced:
		return true
	case <-time.After(limit):
	case <-ctx.Done():
	}
	return false
}

func firstRefusal[T any](items []T, results []*pb.PodResult, pod func(T) view.Named) error {
	for i, result := range results {
		if err := result.GetError(); err != nil {
			return fmt.Errorf("pod %s: %s", view.Key(pod(items[i])), view.Refusal(err))
		}
	}
	return nil
}
