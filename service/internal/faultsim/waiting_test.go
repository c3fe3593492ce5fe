package faultsim

import (
	"math"
	"slices"
	"time"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// maxBackoff is the longest that a pod keeps off a node that rejected it.
const maxBackoff = time.Minute

// maxStalled is on how many nodes a pod's victims may be overdue before it takes no more.
const maxStalled = 2

var waitEvents = []string{
	"", "waits: turn", "waits: no node fits", "waits: nominated", "waits: gated", "waits: paused", "waits: unsynced", "waits: quota", "waits: group",
}

// checkReasons checks that every pending pod can say why, and that the cause is so. It asks the scheduler
// itself, which is ahead of the books.
func (a *auditor) checkReasons(r *round) {
	if r.changes == nil {
		return
	}
	pods := inOrder(a.server.books.pods)
	for _, change := range r.changes.Pods {
		pods = append(pods, change.After)
	}
	settings := r.Settings()
	for _, known := range pods {
		pod := r.Pod(known.Key)
		if pod == nil || pod.State != model.Pending {
			continue
		}
		// A member gives its group's reason, and a group may have to wait for the next review.
		wait, member := r.WhyPending(pod.Key), pod.Spec.Group != nil
		isSo := map[model.WaitCause]bool{
			model.WaitTurn:       !r.settled || member && !r.changes.Head.Review.Current,
			model.WaitNoNodeFits: true, model.WaitNominated: pod.Nomination != nil || member,
			model.WaitGated: len(pod.Gates) > 0, model.WaitPaused: settings.PausePlacements,
			model.WaitUnsynced: len(settings.Synced) < len(settings.RequireSync),
			model.WaitQuota:    a.shared, model.WaitGroup: member,
		}
		if wait.Reason == "" || !isSo[wait.Cause] {
			a.failf("pod %s waits in revision %d, and its reason is missing or untrue: %+v", pod.Name, r.revision, wait)
		}
		a.events[waitEvents[wait.Cause]]++
	}
}

// checkIdleRound checks that a scheduler which says that it has nothing to do is right: no pod waits that
// fits or could preempt, and no drain could go on. Every nominee counts here, so that what is found is certain.
func (a *auditor) checkIdleRound(r *round) {
	b := a.server.books
	if !r.settled || b.holdsPlacements() || a.idleCheckedAt == b.head.Revision {
		return
	}
	a.idleCheckedAt = b.head.Revision
	held, pods, nodes, anyLeaving := b.claims(), inOrder(b.pods), inOrder(b.nodes), false
	for _, pod := range pods {
		if anyLeaving = anyLeaving || pod.State == model.Evicting; pod.Nomination != nil {
			held = append(held, reservationOf(pod))
		}
	}
	roomFor := func(pod *model.Pod, held func(*model.Node) claims) string {
		for _, node := range nodes {
			if b.wouldTry(pod, node, r.at) {
				if _, fits := held(node).fit(pod, &node.NodeSpec); fits {
					return node.Name
				}
			}
		}
		return ""
	}
	asItIs := func(*model.Node) claims { return held }
	for _, pod := range pods {
		switch {
		case pod.Spec.Group != nil || b.mayPassABound(pod):
		case pod.State == model.Pending && len(pod.Gates) == 0:
			if node := roomFor(pod, asItIs); node != "" {
				a.failf("pod %s waits, though it fits on %s", pod.Name, node)
			}
			if pod.Nomination != nil || pod.Spec.NeverPreempts || b.pods[pod.Replaces] != nil || b.settings.PauseEvictions {
				continue
			}
			if a.shared && !b.head.Review.Current || len(pod.StalledOn) >= maxStalled {
				continue // among queues, preemption waits for a review
			}
			if node := roomFor(pod, func(node *model.Node) claims {
				return held.without(func(c claim) bool {
					other := b.pods[c.pod]
					return c.node == node.Name && isEvictable(other) && other.Spec.Priority < pod.Spec.Priority &&
						other.Spec.Queue == pod.Spec.Queue && other.Spec.Group == nil
				})
			}); node != "" {
				a.failf("pod %s waits, though it could preempt on %s", pod.Name, node)
			}
		case !anyLeaving && b.isDueToDrain(pod):
			if node := roomFor(pod, asItIs); node != "" || b.home(pod).Overrides.Drain.Force {
				a.failf("the drain of %s has stalled, though pod %s could go", pod.Node, pod.Name)
			}
		}
	}
}

func (b *books) wouldTry(pod *model.Pod, node *model.Node, now model.Time) bool {
	limit := b.settings.MaxUnconfirmed
	return isOpenTo(node, pod) && (limit == 0 || b.unconfirmed(node) < limit) &&
		!slices.ContainsFunc(pod.Rejections, func(r model.Rejection) bool { return r.Node == node.Name && now < r.At.Add(maxBackoff) })
}

func mayBeAsked(pod *model.Pod) bool {
	return (pod.State == model.Assigned || pod.State == model.Running) && pod.SparedUntil == 0
}

func isEvictable(pod *model.Pod) bool { return mayBeAsked(pod) && !pod.DoNotEvict }

// isDueToDrain reports whether nothing but the want of a place to go could keep a pod on a draining node.
func (b *books) isDueToDrain(pod *model.Pod) bool {
	if node := b.home(pod); node == nil || node.Overrides.Drain == nil || !isEvictable(pod) || b.settings.PauseEvictions {
		return false
	}
	for _, budget := range b.budgets {
		if b.drawsOn(budget, pod) && b.spare(budget, math.MaxInt64) < 1 {
			return false
		}
	}
	return true
}
