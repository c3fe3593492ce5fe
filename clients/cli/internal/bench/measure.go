package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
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
	lull            = 250 * time.Millisecond
	// stallTimeout is how long a pod that is no longer pending may take to be seen and confirmed.
	stallTimeout = 30 * time.Second
)

// errDone ends the goroutines of a run that went well.
var errDone = errors.New("done")

// run is one measurement. Its times are since start.
type run struct {
	client  *berth.Client
	options Options
	pods    []*pb.PodSpec
	index   map[model.Key]int
	start   time.Time

	sentAt    []atomic.Int64  // by pod; a time.Duration
	seen      []bool          // by pod; the watcher's alone
	latencies []time.Duration // the watcher's alone
	toConfirm chan *pb.PodReport

	mu        sync.Mutex
	confirmed int
	end       time.Duration // when the last submit or confirmation was answered
	advanced  chan struct{}
}

// measure returns the latency of each pod that was placed, and how long they all took.
func measure(ctx context.Context, client *berth.Client, pods []*pb.PodSpec, options Options) ([]time.Duration, time.Duration, error) {
	r := &run{
		client:    client,
		options:   options,
		pods:      pods,
		index:     make(map[model.Key]int, len(pods)),
		sentAt:    make([]atomic.Int64, len(pods)),
		seen:      make([]bool, len(pods)),
		latencies: make([]time.Duration, 0, len(pods)),
		toConfirm: make(chan *pb.PodReport, len(pods)),
		advanced:  make(chan struct{}, 1),
	}
	for i, pod := range pods {
		r.index[view.Key(pod)] = i
	}
	var batches [][]*pb.PodSpec
	for chunk := range slices.Chunk(pods, options.Batch) {
		batches = slices.AppendSeq(batches, wire.Batches(chunk))
	}
	runtime.GC() // the files' garbage is not the server's fault

	group, ctx := errgroup.WithContext(ctx)
	watching := make(chan struct{})
	group.Go(func() error {
		return r.watch(ctx, func() {
			r.start = time.Now()
			close(watching)
		})
	})
	for range confirmers {
		group.Go(func() error { return r.confirm(ctx) })
	}
	group.Go(func() error {
		select {
		case <-watching:
		case <-ctx.Done():
			return ctx.Err()
		}
		if err := r.submit(ctx, batches); err != nil {
			return err
		}
		return r.awaitEnd(ctx)
	})
	if err := group.Wait(); !errors.Is(err, errDone) {
		return nil, 0, err
	}
	return r.latencies, r.end, nil
}

func (r *run) submit(ctx context.Context, batches [][]*pb.PodSpec) error {
	calls, ctx := errgroup.WithContext(ctx)
	calls.SetLimit(r.options.InFlight)
	next := 0
	for _, batch := range batches {
		first := next
		next += len(batch)
		var due time.Duration
		if r.options.Rate > 0 {
			due = time.Duration(float64(first) / r.options.Rate * float64(time.Second))
			select {
			case <-time.After(time.Until(r.start.Add(due))):
			case <-ctx.Done():
			}
		}
		calls.Go(func() error { return r.submitBatch(ctx, first, batch, due) })
	}
	return calls.Wait()
}

// submitBatch times a paced batch from when it was due. Timed from when it went, a slow server would
// hide its own delay by holding the submits back.
func (r *run) submitBatch(ctx context.Context, first int, batch []*pb.PodSpec, due time.Duration) error {
	if r.options.Rate == 0 {
		due = time.Since(r.start)
	}
	for i := range batch {
		r.sentAt[first+i].Store(int64(due))
	}
	response, err := r.client.Pods.SubmitPods(ctx, &pb.SubmitPodsRequest{Pods: batch})
	if err != nil {
		return err
	}
	r.record(0)
	return firstRefusal(batch, response.GetResults(), func(pod *pb.PodSpec) view.Named { return pod })
}

func (r *run) watch(ctx context.Context, ready func()) error {
	ready = sync.OnceFunc(ready)
	for update, err := range r.client.Watch(ctx, nil, "") {
		if err != nil {
			return err
		}
		ready()
		now := time.Since(r.start)
		for _, event := range update.Events {
			if err := r.see(event, now); err != nil {
				return err
			}
		}
	}
	return ctx.Err()
}

func (r *run) see(event *pb.PlacementEvent, now time.Duration) error {
	p := event.GetPlacement()
	i, mine := r.index[view.Key(p)]
	switch {
	case !mine || r.seen[i]:
		return nil
	case event.GetRemoval() != pb.RemovalReason_REMOVAL_REASON_UNSPECIFIED:
		return fmt.Errorf("someone else removed pod %s during the run; run it again undisturbed", view.Key(p))
	case p.GetNode() == "":
		return nil
	}
	r.seen[i] = true
	r.latencies = append(r.latencies, now-time.Duration(r.sentAt[i].Load()))
	if p.GetState() == pb.PodState_POD_STATE_RUNNING { // the cluster confirms by itself
		r.record(1)
		return nil
	}
	r.toConfirm <- &pb.PodReport{
		Pod:          &pb.PodRef{Namespace: p.GetNamespace(), Name: p.GetName(), Uid: p.GetUid()},
		AssignmentId: p.GetAssignmentId(),
		Outcome:      pb.Outcome_OUTCOME_RUNNING,
	}
	return nil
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
	r.end = time.Since(r.start)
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
	mine := func(key model.Key) bool { _, found := r.index[key]; return found }
	waiting, err := settle.Wait(ctx, r.client, mine, func(int) {})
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
