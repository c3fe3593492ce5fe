// Package simulation runs the scheduler on the contents of files: no server, no disk and no clock.
package simulation

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"
	"time"

	"github.com/berth-scheduler/berth/clients/cli/internal/files"
	"github.com/berth-scheduler/berth/core"
	"github.com/berth-scheduler/berth/core/model"
)

// stepsPerLook is how many decisions are made between looks at the context.
const stepsPerLook = 4096

// Result is what became of the pending pods.
type Result struct {
	// Placed is in the order of the decisions, and leaves out the pods that ran already.
	Placed []*model.Pod
	// Pending is in file order.
	Pending []Waiting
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
	scheduler, err := load(bundle, profile)
	if err != nil {
		return nil, err
	}
	adopted := scheduler.Commit().Head.LastAssignment

	var submitted int64
	for i := range bundle.Pods {
		if item := &bundle.Pods[i]; item.Model.State == model.Pending {
			if err := scheduler.Submit(item.Model).Err; err != nil {
				return nil, refusal(item.Place, "pod", item.Model.Name, err)
			}
			submitted++
		}
	}
	for steps := int64(stepsPerLook); scheduler.Schedule(stepsPerLook); steps += stepsPerLook {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		progress(steps, submitted)
	}

	result := &Result{scheduler: scheduler, bundle: bundle}
	if changes := scheduler.Commit(); changes != nil {
		result.collect(changes, adopted)
	}
	result.Elapsed = time.Since(start)
	return result, nil
}

// collect sorts the pods into placed and pending. Assignment ids count up, so each placed pod can go
// straight to its position.
func (r *Result) collect(changes *core.Changes, lastAdopted int64) {
	placed := make([]*model.Pod, changes.Head.LastAssignment-lastAdopted)
	for i := range changes.Pods {
		switch pod := changes.Pods[i].After; {
		case pod.State == model.Pending:
			r.Pending = append(r.Pending, Waiting{pod, r.scheduler.WhyPending(pod.Key).Reason})
		case pod.Assignment > lastAdopted:
			placed[pod.Assignment-lastAdopted-1] = pod
		}
	}
	r.Placed = slices.DeleteFunc(placed, func(pod *model.Pod) bool { return pod == nil })
	slices.SortFunc(r.Pending, func(a, b Waiting) int { return cmp.Compare(a.Pod.Sequence, b.Pod.Sequence) })
}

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
