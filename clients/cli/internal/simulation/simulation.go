// Package simulation runs the scheduler on the contents of files: no server, no disk and no clock.
package simulation

import (
	"context"
	"fmt"
	"runtime"
	"time"

	"github.com/berth-scheduler/berth/clients/cli/internal/files"
	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/plan"
)

// Result is what became of the pods.
type Result struct {
	*plan.Run
	// Pending is in the order of submission.
	Pending []Waiting
	// Adopted counts the pods that ran already.
	Adopted int
	// Elapsed covers loading, submitting, scheduling, and collecting Placed and Pending.
	Elapsed time.Duration

	scheduler *core.Scheduler
	bundle    *files.Bundle
}

// Waiting is a pod that fits nowhere.
type Waiting struct {
	Pod    *model.Pod
	Reason string
}

// Run loads the bundle, submits all its pending pods and then places them. It uses the bundle up.
// A profile that is not empty overrides the files'.
func Run(ctx context.Context, bundle *files.Bundle, profile string, progress func(done, total int64)) (*Result, error) {
	dropProtos(bundle)
	runtime.GC() // or the scheduler would be timed collecting the reader's garbage

	start := time.Now()
	scheduler, err := load(bundle, profile, clockFor(bundle))
	if err != nil {
		return nil, err
	}
	r := &Result{Run: plan.NewRun(scheduler), scheduler: scheduler, bundle: bundle, Adopted: scheduler.Counts().Running}
	if err := submit(scheduler, bundle.Pods); err != nil {
		return nil, err
	}
	if err := r.Settle(ctx, progress); err != nil {
		return nil, err
	}
	for _, pod := range scheduler.PodsInState(model.Pending) {
		r.Pending = append(r.Pending, Waiting{pod, scheduler.WhyPending(pod.Key).Reason})
	}
	r.Elapsed = time.Since(start)
	return r, nil
}

// Scheduler returns the cluster as the run left it.
func (r *Result) Scheduler() *core.Scheduler { return r.scheduler }

func dropProtos(bundle *files.Bundle) {
	for i := range bundle.Nodes {
		bundle.Nodes[i].Proto = nil
	}
	for i := range bundle.Pods {
		bundle.Pods[i].Proto = nil
	}
}

func refusal(place, kind, name string, err *core.Error) error {
	return fmt.Errorf("%s: %s %q: %w", place, kind, name, err)
}
