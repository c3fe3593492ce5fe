package core

import (
	"github.com/berth-scheduler/berth/core/internal/cluster"
	"github.com/berth-scheduler/berth/core/internal/heap"
	"github.com/berth-scheduler/berth/core/internal/queue"
	"github.com/berth-scheduler/berth/core/model"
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
func (s *Scheduler) Pod(key model.Key) *model.Pod { return s.pods[key].record() }

func (p *pod) record() *model.Pod {
	if p == nil {
		return nil
	}
	return p.Record
}

// create adds a new pod, whose record it takes over.
func (s *Scheduler) create(record *model.Pod) *pod {
	p := &pod{change: int32(len(s.open.Pods))}
	p.Record, p.Class = record, s.cluster.UseClass(record.Namespace, record.Spec)
	s.head.LastSequence++
	record.Spec, record.Sequence, record.SubmittedAt, record.Version = p.Class.Spec, s.head.LastSequence, s.now, s.edit()
	s.open.Pods = append(s.open.Pods, PodChange{After: record})
	s.pods[record.Key] = p
	s.enter(p)
	return p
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
		p.Class = s.cluster.UseClass(record.Namespace, record.Spec)
		record.Spec = p.Class.Spec
		s.cluster.ReleaseClass(old)
	}
	s.enter(p)
}

// amend changes a pod that goes on holding just what it did.
func (s *Scheduler) amend(p *pod, change func(*model.Pod)) {
	s.inState[p.Record.State]--
	change(s.write(p))
	s.inState[p.Record.State]++
	s.setTimer(p)
}

// remove forgets a pod.
func (s *Scheduler) remove(p *pod, why Removal, message string) {
	s.leave(p)
	s.write(p)
	s.open.Pods[p.change].Removal, s.open.Pods[p.change].Message = why, message
	s.cluster.ReleaseClass(p.Class)
	delete(s.pods, p.Record.Key)
}

// enter puts a pod where its record says that it belongs.
func (s *Scheduler) enter(p *pod) {
	record := p.Record
	s.inState[record.State]++
	s.setTimer(p)
	if record.State == model.Pending {
		s.queue.Add(&p.ticket, p, s.twins(p), record.Sequence)
		return
	}
	if n := s.cluster.Node(record.Node); n != nil && sameHolder(record.NodeUID, n.Record.UID) {
		p.Grants = record.Grants
		s.cluster.Count(&p.Pod, n)
		s.queue.PodArrived(p.Class)
		return
	}
	if s.homeless[record.Node] == nil {
		s.homeless[record.Node] = map[*pod]struct{}{}
	}
	s.homeless[record.Node][p] = struct{}{}
}

// leave undoes enter.
func (s *Scheduler) leave(p *pod) {
	record := p.Record
	s.inState[record.State]--
	s.timers.Remove(&p.timer)
	switch n := p.Node; {
	case record.State == model.Pending:
		s.queue.Remove(&p.ticket)
	case n != nil:
		s.cluster.Uncount(&p.Pod)
		s.queue.PodLeft(p.Class, n)
	default:
		if delete(s.homeless[record.Node], p); len(s.homeless[record.Node]) == 0 {
			delete(s.homeless, record.Node)
		}
	}
}

// find returns the pod that a reference names. With an error it may return the name's other holder.
func (s *Scheduler) find(ref PodRef) (*pod, *Error) {
	p := s.pods[ref.Key]
	switch {
	case p == nil:
		return nil, refuse(PodNotFound, "there is no pod %s", ref.Key)
	case !sameHolder(ref.UID, p.Record.UID):
		return p, refuse(UIDMismatch, "pod %s has uid %q, not %q; the one meant is gone", ref.Key, p.Record.UID, ref.UID)
	case ref.ExpectedVersion != 0:
		return p, checkVersion("pod "+ref.Key.String(), ref.ExpectedVersion, p.Record.Version)
	}
	return p, nil
}

func (p *pod) unchanged(err *Error) Result[model.Pod] {
	return Result[model.Pod]{Object: p.record(), Err: err}
}

func (p *pod) changed() Result[model.Pod] {
	return Result[model.Pod]{Object: p.record(), Changed: true}
}
