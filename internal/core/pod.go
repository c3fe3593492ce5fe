package core

import (
	"cmp"
	"math"

	"github.com/berth-scheduler/berth/internal/core/internal/cluster"
	"github.com/berth-scheduler/berth/internal/core/internal/heap"
	"github.com/berth-scheduler/berth/internal/core/internal/queue"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// pod is a record with its places in the indexes. Those follow from the record alone: every change
// to a pod is leave, write, enter, and a restore is only enter.
type pod struct {
	cluster.Pod
	ticket queue.Ticket[*pod]
	timer  heap.Handle
	// change is the pod's index in the open changes, if its record has the open version.
	change int32
}

// Pod returns the pod that holds a name, or nil.
func (s *Scheduler) Pod(key model.Key) *model.Pod { return s.pods.Get(key).record() }

// Key, Sequence and WaitingSince are what the table and the queue know a pod by.
func (p *pod) Key() model.Key           { return p.Record.Key }
func (p *pod) Sequence() int64          { return p.Record.Sequence }
func (p *pod) WaitingSince() model.Time { return p.Record.WaitingSince }

// podOf returns the pod that a holder of room is, or nil if that is only a double which stands in for one.
func (s *Scheduler) podOf(held *cluster.Pod) *pod {
	if p := s.pods.Get(held.Record.Key); p != nil && &p.Pod == held {
		return p
	}
	return nil
}

func (p *pod) record() *model.Pod {
	if p == nil {
		return nil
	}
	return p.Record
}

func (s *Scheduler) newPod(record *model.Pod) *pod {
	p := &pod{}
	p.Record, p.Class = record, s.cluster.UseClass(record.Namespace, record.Spec)
	return p
}

// create adds a new pod, whose record it takes over.
func (s *Scheduler) create(record *model.Pod) *pod {
	p := s.newPod(record)
	p.change = int32(len(s.open.Pods))
	s.head.LastSequence++
	record.Spec, record.Sequence, record.SubmittedAt, record.Version = p.Class.Spec, s.head.LastSequence, s.now, s.edit()
	record.WaitingSince = s.now
	s.open.Pods = append(s.open.Pods, PodChange{After: record})
	s.add(p)
	s.memberAdded(p)
	return p
}

func (s *Scheduler) add(p *pod) {
	s.pods.Add(p)
	s.observe(p, +1)
	s.fileUnderOwners(p, +1)
	s.enter(p)
}

// write returns the pod's record, ready to be changed. A committed record is copied first.
func (s *Scheduler) write(p *pod) *model.Pod {
	if version := s.edit(); p.Record.Version != version {
		before := p.Record
		p.Record, p.change = new(*before), int32(len(s.open.Pods))
		p.Record.Version = version
		s.open.Pods = append(s.open.Pods, PodChange{Before: before, After: p.Record})
	}
	return p.Record
}

// move changes a pod in a way that may change where it counts or waits.
func (s *Scheduler) move(p *pod, change func(*model.Pod)) {
	s.leave(p)
	record := s.write(p)
	if change(record); record.Spec != p.Class.Spec {
		old := p.Class
		s.observe(p, -1)
		p.Class = s.cluster.UseClass(record.Namespace, record.Spec)
		s.observe(p, +1)
		record.Spec = p.Class.Spec
		s.cluster.ReleaseClass(old)
	}
	s.enter(p)
}

// amend changes a pod that goes on holding just what it did, and neither begins nor ceases to be evicted.
func (s *Scheduler) amend(p *pod, change func(*model.Pod)) {
	s.account(p, -1)
	change(s.write(p))
	s.account(p, +1)
	if p.isCounted() {
		before := p.Role
		s.cluster.Restate(&p.Pod, standingOf(p.Record))
		gained, lost := p.Role&^before, before&^p.Role
		if gained&cluster.Evictable != 0 || lost&cluster.Vacating != 0 || lost&cluster.Unconfirmed != 0 && s.settings.MaxUnconfirmed > 0 {
			s.queue.NodeEased(p.Node)
		}
	}
	s.setTimer(p)
	s.announce(p)
}

// remove forgets a pod. If final is set its uid cannot be submitted again.
func (s *Scheduler) remove(p *pod, why Removal, message string, final bool) {
	s.leave(p)
	s.write(p)
	s.open.Pods[p.change].Removal, s.open.Pods[p.change].Message = why, message
	s.fileUnderOwners(p, -1)
	s.observe(p, -1)
	s.cluster.ReleaseClass(p.Class)
	s.pods.Remove(p)
	s.memberRemoved(p, why)
	if final && p.Record.CopyOf == "" {
		s.bury(p.Record.Key, p.Record.UID)
	} else {
		s.bury(p.Record.Key, "")
	}
}

// enter puts a pod where its record says that it belongs.
func (s *Scheduler) enter(p *pod) {
	if p.Record.State == model.Pending {
		s.enterOn(p, nil)
	} else {
		s.enterOn(p, s.cluster.Node(p.Record.Node))
	}
}

// enterOn is enter for a caller that has the node which the record names, or knows that there is none.
func (s *Scheduler) enterOn(p *pod, n *cluster.Node) {
	record := p.Record
	s.account(p, +1)
	s.post(p, +1)
	if record.State == model.Pending {
		if g := s.gangOf(record); len(record.Gates) == 0 && (g == nil || g.ticketed == singly) {
			s.enqueue(p)
		}
		if record.Nomination != nil {
			s.reserve(p)
		}
	} else if n != nil && (record.NodeUID == "" || sameHolder(record.NodeUID, n.Record.UID)) {
		p.Grants, p.Ports, p.Standing = record.Grants, record.Ports(), standingOf(record)
		s.cluster.Count(&p.Pod, n)
		s.queue.PodArrived(p.Class, n)
	} else {
		s.homeless.put(record.Node, p, +1)
		s.cluster.HoldVolumes(&p.Pod)
	}
	s.holdDestination(p)
	s.setTimer(p)
	s.announce(p)
}

// leave undoes enter.
func (s *Scheduler) leave(p *pod) {
	record := p.Record
	s.account(p, -1)
	s.post(p, -1)
	s.announceRefund(p)
	s.timers.Remove(&p.timer)
	s.announce(p)
	switch n := p.Node; {
	case record.State == model.Pending:
		s.queue.Remove(&p.ticket)
		if record.Nomination != nil {
			s.unreserve(p)
		}
	case n != nil:
		s.cluster.Uncount(&p.Pod)
		s.queue.PodLeft(p.Class, n)
		s.noteDeparture(p, n)
	default:
		s.homeless.put(record.Node, p, -1)
		s.cluster.ReleaseVolumes(&p.Pod)
		s.queue.PodLeft(p.Class, nil)
	}
	s.releaseDestination(p)
	p.Standing = cluster.Standing{}
}

func (s *Scheduler) enqueue(p *pod) {
	s.queue.Add(&p.ticket, p, s.twins(p))
}

func (s *Scheduler) account(p *pod, sign int) {
	record := p.Record
	s.inState[record.State] += sign
	if record.Overdue {
		s.overdue[record.State] += sign
	}
	s.cidrs.Hold(record.NodeCIDRs, sign)
	if record.State == model.Evicting {
		include(s.evicting, p, sign)
	} else if record.Nomination != nil && record.Nomination.SetAside {
		include(s.setAside, p, sign)
	}
	s.enrol(p, sign)
}

// announce wakes the pods that wait to replace this one, or for one of its budgets.
func (s *Scheduler) announce(p *pod) {
	if s.queue.Listening() {
		s.queue.Signal(p.Record.Key)
		for _, budget := range p.Budgets() {
			s.queue.Signal(budget)
		}
	}
}

// isCounted reports whether the pod has a node, and counts on it.
func (p *pod) isCounted() bool { return p.Node != nil && p.Record.State != model.Pending }

func standingOf(record *model.Pod) cluster.Standing {
	standing := cluster.Standing{Started: cmp.Or(record.StartedAt, math.MaxInt64)}
	take := func(role cluster.Role, holds bool) {
		if holds {
			standing.Role |= role
		}
	}
	take(cluster.Unconfirmed, record.State == model.Assigned)
	take(cluster.Ready, record.Ready())
	take(cluster.Evictable, mayBeAsked(record) && !record.DoNotEvict)
	take(cluster.Leaving, record.State == model.Evicting)
	take(cluster.Vacating, record.State == model.Evicting && !record.Overdue)
	return standing
}

// without takes away all that a pod holds, to see how things would then stand, until putBack is called.
func (s *Scheduler) without(p *pod) (putBack func()) {
	n, placed := p.Node, p.Record.State != model.Pending
	if !placed && p.Record.Nomination == nil {
		return func() {}
	}
	if s.post(p, -1); n != nil {
		s.cluster.Uncount(&p.Pod)
	} else if placed {
		s.cluster.ReleaseVolumes(&p.Pod)
	}
	return func() {
		if s.post(p, +1); n != nil {
			s.cluster.Count(&p.Pod, n)
		} else if placed {
			s.cluster.HoldVolumes(&p.Pod)
		}
	}
}

// find returns the pod that a reference names. With an error it may return the name's other holder.
func (s *Scheduler) find(ref PodRef) (*pod, *Error) {
	p := s.pods.Get(ref.Key)
	switch {
	case ref.OnlyOnNode != "" && (p == nil || p.Record.Node != ref.OnlyOnNode):
		return nil, refuse(PodNotFound, "there is no pod %s on %s", ref.Key, ref.OnlyOnNode)
	case p == nil:
		return nil, refuse(PodNotFound, "there is no pod %s", ref.Key)
	case !p.answersTo(ref.UID):
		return p, refuse(UIDMismatch, "pod %s has uid %q, not %q; the one meant is gone", ref.Key, p.Record.UID, ref.UID)
	case ref.ExpectedVersion != 0:
		return p, checkVersion("pod "+ref.Key.String(), ref.ExpectedVersion, p.Record.Version)
	}
	return p, nil
}

// answersTo reports whether a uid means this holder of the pod's name. An empty one means any.
func (p *pod) answersTo(uid string) bool { return uid == "" || uid == p.Record.UID }

func (p *pod) unchanged(err *Error) Result[model.Pod] {
	return Result[model.Pod]{Object: p.record(), Err: err}
}

func (p *pod) changed() Result[model.Pod] {
	return Result[model.Pod]{Object: p.record(), Changed: true}
}
