package plan

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// stepsPerLook is how many decisions are made between looks at the context.
const stepsPerLook = 1024

// A Run stands in for the orchestrator of a scheduler whose clock stands still: it stops pods as soon as
// they are asked to, and notes what is decided.
type Run struct {
	// Placed has each pod as a decision left it, in the order of the decisions. One that was evicted
	// may be here twice.
	Placed []*model.Pod
	// Evicted is in the order in which the pods were asked to stop.
	Evicted []Eviction

	scheduler *core.Scheduler
	// The ids up to lastBefore were not the run's decisions, and those up to lastSeen have been collected.
	lastBefore, lastSeen int64
}

// Eviction is a pod as it was when it had been asked to stop.
type Eviction struct {
	Pod *model.Pod
	// Requeued is set if it then waited for a node again.
	Requeued bool
}

// NewRun begins a run. Pods that have a node by now are not among its decisions.
func NewRun(s *core.Scheduler) *Run {
	s.Commit()
	return &Run{scheduler: s, lastBefore: s.LastAssignment(), lastSeen: s.LastAssignment()}
}

// Settle decides until there is nothing left to decide. progress may be nil.
func (r *Run) Settle(ctx context.Context, progress func(done, total int64)) error {
	s := r.scheduler
	submitted := s.Counts().Pending
	for more := true; ctx.Err() == nil; more = s.Schedule(stepsPerLook) {
		s.Advance(0) // has taints evict, so that no decision is made around their victims
		counts := s.Counts()
		if counts.Evicting > 0 {
			r.commit()
			if err := r.completeEvictions(); err != nil {
				return err
			}
		} else if !more {
			r.commit()
			return nil
		}
		if progress != nil {
			progress(int64(max(submitted-counts.Pending, 0)), int64(submitted))
		}
	}
	return ctx.Err()
}

// commit collects the decisions since the last commit. Assignment ids count up, so each placed pod can go
// straight to its position.
func (r *Run) commit() {
	changes := r.scheduler.Commit()
	if changes == nil {
		return
	}
	placed := make([]*model.Pod, changes.Head.LastAssignment-r.lastSeen)
	for i := range changes.Pods {
		if pod := changes.Pods[i].After; pod.Assignment > r.lastSeen {
			placed[pod.Assignment-r.lastSeen-1] = pod
		}
	}
	placed = slices.DeleteFunc(placed, func(pod *model.Pod) bool { return pod == nil })
	r.Placed, r.lastSeen = append(r.Placed, placed...), changes.Head.LastAssignment
}

func (r *Run) completeEvictions() error {
	evicting := r.scheduler.PodsInState(model.Evicting)
	slices.SortFunc(evicting, func(a, b *model.Pod) int { return cmp.Compare(a.Eviction.ID, b.Eviction.ID) })
	for _, pod := range evicting {
		requeued := r.runsAgain(pod)
		var refused *core.Error
		if requeued {
			refused = reportOn(r.scheduler, pod, core.Stopped)
		} else {
			refused = r.scheduler.Release(core.PodRef{Key: pod.Key}).Err
		}
		if refused != nil {
			return fmt.Errorf("evicting pod %s: %w", pod.Key, refused)
		}
		r.Evicted = append(r.Evicted, Eviction{pod, requeued})
	}
	return nil
}

func (r *Run) runsAgain(pod *model.Pod) bool {
	// A pod that tolerates a taint for no time at all would be placed and evicted for ever.
	bounces := pod.Eviction.Reason == model.Tainted && pod.Assignment > r.lastBefore
	return pod.Requeue && !isUnwanted(pod) && !bounces
}

// isUnwanted reports whether a pod has no need of another node once it has stopped.
func isUnwanted(pod *model.Pod) bool {
	return pod.CopyOf != "" || pod.Eviction != nil && pod.Eviction.Reason == model.Replaced
}

func reportOn(s *core.Scheduler, pod *model.Pod, outcome core.Outcome) *core.Error {
	return s.Report(core.Report{PodRef: core.PodRef{Key: pod.Key}, Assignment: pod.Assignment, Outcome: outcome}).Err
}
