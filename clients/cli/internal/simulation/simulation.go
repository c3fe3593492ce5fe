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

// Result is what became of the pods.
type Result struct {
	// Placed has each pod as a decision left it, in the order of the decisions. One that was evicted
	// may be here twice.
	Placed []*model.Pod
	// Evicted is in the order in which the pods were asked to stop.
	Evicted []Eviction
	// Pending is in the order of submission.
	Pending []Waiting
	// Adopted counts the pods that ran already.
	Adopted int
	// Elapsed covers loading, submitting, scheduling, and collecting Placed and Pending.
	Elapsed time.Duration

	scheduler *core.Scheduler
	bundle    *files.Bundle
	now       model.Time
	// The ids up to lastAdopted were not decisions, and those up to lastSeen have been collected.
	lastAdopted, lastSeen int64
	// waited is the pods that some revision left pending.
	waited []model.Key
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
	now := clockFor(bundle)
	scheduler, err := load(bundle, profile, now)
	if err != nil {
		return nil, err
	}
	r := &Result{scheduler: scheduler, bundle: bundle, now: now, Adopted: scheduler.Counts().Running}
	r.lastAdopted = scheduler.Commit().Head.LastAssignment
	r.lastSeen = r.lastAdopted

	if err := submit(scheduler, bundle.Pods); err != nil {
		return nil, err
	}
	if err := r.schedule(ctx, progress); err != nil {
		return nil, err
	}
	r.commit()
	r.collectPending()
	r.Elapsed = time.Since(start)
	return r, nil
}

// schedule decides until there is nothing left to decide, and completes each eviction at once.
func (r *Result) schedule(ctx context.Context, progress func(done, total int64)) error {
	submitted := r.scheduler.Counts().Pending
	for more := true; ctx.Err() == nil; more = r.scheduler.Schedule(stepsPerLook) {
		r.scheduler.Advance(r.now) // has taints evict, so that no decision is made around their victims
		counts := r.scheduler.Counts()
		if counts.Evicting > 0 {
			if err := r.complete(r.commit()); err != nil {
				return err
			}
		} else if !more {
			return nil
		}
		progress(int64(max(submitted-counts.Pending, 0)), int64(submitted))
	}
	return ctx.Err()
}

// commit collects the decisions since the last commit, and returns the pods that were asked to stop.
// Assignment ids count up, so each placed pod can go straight to its position.
func (r *Result) commit() (evicting []*model.Pod) {
	changes := r.scheduler.Commit()
	if changes == nil {
		return nil
	}
	placed := make([]*model.Pod, changes.Head.LastAssignment-r.lastSeen)
	for i := range changes.Pods {
		pod := changes.Pods[i].After
		switch {
		case changes.Pods[i].Removal != 0:
		case pod.State == model.Pending:
			r.waited = append(r.waited, pod.Key)
		case pod.State == model.Evicting:
			evicting = append(evicting, pod)
		}
		if pod.Assignment > r.lastSeen {
			placed[pod.Assignment-r.lastSeen-1] = pod
		}
	}
	placed = slices.DeleteFunc(placed, func(pod *model.Pod) bool { return pod == nil })
	r.Placed, r.lastSeen = append(r.Placed, placed...), changes.Head.LastAssignment
	return evicting
}

func (r *Result) collectPending() {
	for _, key := range r.waited {
		if pod := r.scheduler.Pod(key); pod != nil && pod.State == model.Pending {
			r.Pending = append(r.Pending, Waiting{pod, r.scheduler.WhyPending(key).Reason})
		}
	}
	slices.SortFunc(r.Pending, func(a, b Waiting) int { return cmp.Compare(a.Pod.Sequence, b.Pod.Sequence) })
	r.Pending = slices.Compact(r.Pending)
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
