// Package bench measures a server from outside, as an orchestrator meets it: it submits pods, sees
// their placements on a watch, and confirms them.
package bench

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/berth-scheduler/berth/clients/cli/internal/apply"
	"github.com/berth-scheduler/berth/clients/cli/internal/files"
	berth "github.com/berth-scheduler/berth/clients/go"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

// The bounds of Options.
const (
	MinRate     = 0.01
	MaxInFlight = 4096
)

// Options is how to run.
type Options struct {
	Batch    int     // pods to a call
	Rate     float64 // pods a second; zero means as fast as it goes
	InFlight int     // calls under way at once; zero means a number that suits Batch
	// WatchEachNode sees the placements on a watch for each node, beside one of all pods that is never read.
	WatchEachNode bool
	// OwnServer says that the server is empty and about to be thrown away.
	OwnServer bool
	Keep      bool // do not clean up

	Progress func(done, total int64)
	Warnf    func(format string, args ...any)
}

// Result is what was measured.
type Result struct {
	Placed        int     `json:"placed"`
	Pending       int     `json:"pending"`
	Nodes         int     `json:"nodes"`
	Seconds       float64 `json:"seconds"`
	PodsPerSecond float64 `json:"podsPerSecond"`
	P50Ms         float64 `json:"p50Ms"`
	P99Ms         float64 `json:"p99Ms"`
	MaxMs         float64 `json:"maxMs"`
	Batch         int     `json:"batch"`
	InFlight      int     `json:"inFlight"`
}

// Run sets up the bundle's nodes and running pods, and measures the placing of its pending ones. If
// only the cleaning up fails, there is a result beside the error.
func Run(ctx context.Context, client *berth.Client, bundle *files.Bundle, options Options) (result *Result, err error) {
	if options.InFlight == 0 {
		options.InFlight = min(max(2000/options.Batch, 4), 64)
	}
	setUp, pending := split(bundle)
	if len(pending) == 0 {
		return nil, errors.New("the files hold no pending pods, so there is nothing to measure")
	}
	// Nothing would complete an eviction, and on another's server the victims could be real. A pod that gave up
	// waiting would look as if someone had removed it.
	for _, pod := range pending {
		pod.Preempt, pod.Replaces, pod.WaitDeadline = new(false), "", nil
	}
	if !options.OwnServer {
		if err := spareCluster(ctx, client, bundle, setUp, options.Warnf); err != nil {
			return nil, err
		}
		if !options.Keep {
			defer func() { err = errors.Join(err, cleanUp(ctx, client, setUp, pending)) }()
		}
	}
	report, err := apply.Run(ctx, client, setUp, "", func(int64, int64) {})
	if err != nil {
		return nil, err
	}
	if len(report.Failures) > 0 {
		return nil, errors.New(report.Failures[0].String())
	}

	latencies, elapsed, err := measure(ctx, client, pending, options)
	if err != nil {
		return nil, err
	}
	slices.Sort(latencies)
	return &Result{
		Placed:        len(latencies),
		Pending:       len(pending) - len(latencies),
		Nodes:         len(bundle.Nodes),
		Seconds:       elapsed.Seconds(),
		PodsPerSecond: float64(len(latencies)) / elapsed.Seconds(),
		P50Ms:         percentileMs(latencies, 50),
		P99Ms:         percentileMs(latencies, 99),
		MaxMs:         percentileMs(latencies, 100),
		Batch:         options.Batch,
		InFlight:      options.InFlight,
	}, nil
}

// split takes out the pending pods. Every pod gets a uid of this run's own: released uids cannot be
// submitted again, and cleaning up by uid cannot touch anyone else's pod. That of a pending one ends in its index.
func split(bundle *files.Bundle) (setUp *files.Bundle, pending []*pb.PodSpec) {
	setUp = &files.Bundle{
		Settings: bundle.Settings, Profiles: bundle.Profiles, Queues: bundle.Queues,
		Namespaces: bundle.Namespaces, QuotaOnly: bundle.QuotaOnly, Nodes: bundle.Nodes,
	}
	run := rand.Text()
	for i, pod := range bundle.Pods {
		if pod.Proto.GetRunning() != nil {
			pod.Proto.Uid = fmt.Sprintf("%s-running-%d", run, i)
			setUp.Pods = append(setUp.Pods, pod)
		} else {
			pod.Proto.Uid = fmt.Sprintf("%s-%d", run, len(pending))
			pending = append(pending, pod.Proto)
		}
	}
	return setUp, pending
}

// percentileMs takes the nearest rank.
func percentileMs(sorted []time.Duration, percent float64) float64 {
	if len(sorted) == 0 {
		return 0
	}
	rank := int(math.Ceil(percent * float64(len(sorted)) / 100))
	return float64(sorted[rank-1]) / float64(time.Millisecond)
}
