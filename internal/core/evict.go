package core

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// sparedAfterRefusal is how long a pod is left alone once its eviction has been refused.
const sparedAfterRefusal = time.Minute

const evictionsPaused = "the cluster's evictions are paused"

// evict asks for a pod to be stopped. It holds its room until it is.
func (s *Scheduler) evict(p *pod, reason model.EvictionReason, message string) {
	grace := cmp.Or(p.Record.GracePeriod, model.DefaultGracePeriod)
	eviction := &model.Eviction{ID: s.nextID(), Reason: reason, Message: message, Deadline: s.now.Add(grace)}
	s.move(p, func(record *model.Pod) {
		record.State, record.Eviction, record.Overdue = model.Evicting, eviction, false
	})
}

// refuseEviction puts a pod back as it was.
func (s *Scheduler) refuseEviction(p *pod, id int64) Result[model.Pod] {
	switch eviction := p.Record.Eviction; {
	case eviction == nil:
		return p.unchanged(nil) // a retry
	case eviction.ID != id:
		return p.unchanged(refuse(WrongState, "eviction %d of pod %s no longer stands; the present one is %d", id, p.Record.Key, eviction.ID))
	}
	s.move(p, func(record *model.Pod) {
		record.State, record.Eviction, record.Overdue = model.Running, nil, false
		record.SparedUntil = s.now.Add(sparedAfterRefusal)
		if record.StartedAt == 0 {
			record.State = model.Assigned
		}
	})
	return p.changed()
}

// mayBeAsked reports whether a pod is in a state to be evicted, for any reason at all.
func mayBeAsked(record *model.Pod) bool {
	return (record.State == model.Assigned || record.State == model.Running) && record.SparedUntil == 0
}

// whyNotEvictable returns why berth may not choose to evict a placed pod, or "" if it may.
func whyNotEvictable(p *pod) string {
	switch record := p.Record; {
	case record.State == model.Evicting:
		return "it was asked to stop and its grace period is over; stop it, and report that"
	case record.State == model.Lost:
		return "it is lost; report it running or stopped, or release it"
	case record.DoNotEvict:
		return "it is marked do_not_evict"
	case record.SparedUntil != 0:
		return "its eviction was refused; it will be asked again within a minute"
	}
	return ""
}

// whyBudgetForbids names a budget that does not allow a pod to be evicted now, or returns "".
func whyBudgetForbids(p *pod) string {
	budget := p.SpentBudget()
	if budget == nil {
		return ""
	}
	return fmt.Sprintf("its budget %s has no pod to spare (%d available, %d required)", budget.Record.Name, budget.Available, budget.Required)
}

// A notice is when a placed pod's time on its node runs out, and why.
type notice struct {
	due    model.Time
	reason model.EvictionReason
	taint  model.Taint
	device string
}

// firstNotice returns the notice that falls due first. Its reason is zero if the pod may stay for ever.
func (s *Scheduler) firstNotice(p *pod) (first notice) {
	record := p.Record
	switch {
	case !mayBeAsked(record) || s.settings.PauseEvictions:
		return first
	case record.CopyOf != "":
		return notice{due: record.AssignedAt, reason: model.Stray}
	case record.Spec.Group != nil && s.gangOf(record).record.Stopping:
		return notice{due: record.AssignedAt, reason: model.GroupBroke}
	case p.Node == nil:
		return first
	}
	if device := p.Node.FirstUnhealthy(record.Grants); device != "" && !record.DoNotEvict {
		return notice{due: record.AssignedAt, reason: model.DeviceUnhealthy, device: device}
	}
	if !p.Node.Evicts {
		return first
	}
	// give counts from when both the pod and the taint were there. Unless the pod says, it has the usual time.
	give := func(taint model.DatedTaint, usual time.Duration, notBefore model.Time, reason model.EvictionReason) {
		if toleration := record.Spec.Tolerations.For(taint.Taint); toleration != nil {
			if usual = toleration.Period; !toleration.Expires {
				return
			}
		}
		if due := max(max(taint.Since, record.AssignedAt).Add(usual), notBefore); first.reason == 0 || due < first.due {
			first = notice{due: due, reason: reason, taint: taint.Taint}
		}
	}
	for _, taint := range p.Node.Record.Evictors {
		give(taint, 0, 0, model.Tainted)
	}
	if since := p.Node.Record.Health.UnreachableSince; since != 0 && !record.DoNotEvict {
		taint := model.DatedTaint{Taint: model.Taint{Key: model.TaintUnreachable, Effect: model.NoExecute}, Since: since}
		give(taint, s.settings.SilenceToleration, s.graceUntil(), model.NodeSilent)
	}
	return first
}

func (n notice) message(record *model.Pod) string {
	switch n.reason {
	case model.Stray:
		return fmt.Sprintf("a copy of pod %s should not be running on %s", record.CopyOf, record.Node)
	case model.GroupBroke:
		return fmt.Sprintf("group %s has fallen below its minimum of %d", record.Spec.Group.Name, record.Spec.Group.MinSize)
	case model.DeviceUnhealthy:
		return fmt.Sprintf("device %s of node %s is unhealthy", n.device, record.Node)
	case model.NodeSilent:
		return fmt.Sprintf("node %s has stopped sending heartbeats", record.Node)
	}
	return fmt.Sprintf("node %s has the taint %s", record.Node, n.taint)
}

// givesSameNotices reports whether a change to a node leaves its pods' notices as they were.
func givesSameNotices(before, after *model.Node) bool {
	return before.Health.UnreachableSince == after.Health.UnreachableSince && slices.Equal(before.Evictors, after.Evictors) &&
		slices.EqualFunc(before.Devices, after.Devices, func(a, b model.Device) bool { return a.ID == b.ID && a.Unhealthy == b.Unhealthy })
}

// dateEvictors returns a node's NoExecute taints. Those that it had before keep their times.
func (s *Scheduler) dateEvictors(node *model.Node) (evictors []model.DatedTaint) {
	for _, taint := range node.AllTaints() {
		if taint.Effect != model.NoExecute {
			continue
		}
		dated := model.DatedTaint{Taint: taint, Since: s.now}
		for _, old := range node.Evictors {
			if old.Taint == taint {
				dated = old
			}
		}
		evictors = append(evictors, dated)
	}
	return evictors
}
