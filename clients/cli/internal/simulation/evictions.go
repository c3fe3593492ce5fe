package simulation

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/berth-scheduler/berth/core"
	"github.com/berth-scheduler/berth/core/model"
)

// Eviction is a pod as it was when it had been asked to stop.
type Eviction struct {
	Pod *model.Pod
	// Requeued is set if it then waited for a node again.
	Requeued bool
}

// complete does what an orchestrator would with pods that were asked to stop.
func (r *Result) complete(evicting []*model.Pod) error {
	slices.SortFunc(evicting, func(a, b *model.Pod) int { return cmp.Compare(a.Eviction.ID, b.Eviction.ID) })
	for _, pod := range evicting {
		ref, requeued := core.PodRef{Key: pod.Key}, r.runsAgain(pod)
		var refused *core.Error
		if requeued {
			refused = r.scheduler.Report(core.Report{PodRef: ref, Assignment: pod.Assignment, Outcome: core.Stopped}).Err
		} else {
			refused = r.scheduler.Release(ref).Err
		}
		if refused != nil {
			return fmt.Errorf("evicting pod %s: %w", pod.Key, refused)
		}
		r.Evicted = append(r.Evicted, Eviction{pod, requeued})
	}
	return nil
}

func (r *Result) runsAgain(pod *model.Pod) bool {
	// A pod that tolerates a taint for no time at all would be placed and evicted for ever.
	bounces := pod.Eviction.Reason == model.Tainted && pod.Assignment > r.lastAdopted
	return pod.Requeue && pod.Eviction.Reason != model.Replaced && !bounces
}
