package core

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/core/internal/cluster"
	"github.com/berth-scheduler/berth/internal/core/internal/share"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// reservations is the room that is kept for nominees. A nominee counts on its node like any pod, beside
// the victims that have yet to go, so every rule protects its room without knowing of it.
//
// Pods of higher priority in its queue must not be kept out by it, nor those that will be gone before the
// room is whole. So only the nominees whose claims bind one viewer are counted, and the viewer is whichever
// pod is being decided for.
type reservations struct {
	byNode  podIndex[string]
	byClaim podIndex[claim]
	viewer  viewer
	// These are for the pods that are being moved and have yet to stop, by destination and by pod.
	arriving podIndex[string]
	doubles  map[*pod]*cluster.Pod
}

// A claim is how strong a nominee's hold on its room is.
type claim struct {
	queue    *share.Queue
	priority int32
	replaces bool
	readyAt  model.Time
	held     bool
}

type viewer struct {
	queue         *share.Queue
	priority      int32
	neverPreempts bool
	// endsAt is when it would end if it were placed now, or zero if it does not say.
	endsAt model.Time
	// adopted is set for a pod that is there already, and so is bound by nothing.
	adopted bool
}

func claimOf(p *pod) claim {
	return claim{p.Class.Account.Queue, p.Priority(), p.Record.Replaces != "", p.Record.Nomination.ReadyAt, p.Record.Nomination.Hold != 0}
}

func (s *Scheduler) viewerOf(class *cluster.Class) viewer {
	v := viewer{queue: class.Account.Queue, priority: class.Spec.Priority, neverPreempts: class.Spec.NeverPreempts}
	if duration := class.Spec.ExpectedDuration; duration > 0 {
		v.endsAt = s.now.Add(duration)
	}
	return v
}

// binds is also true of a replacement and a pod that could not have had the old one's room, since
// neither of those would otherwise be left running.
func (c claim) binds(v viewer) bool {
	if v.adopted || v.endsAt != 0 && v.endsAt <= c.readyAt {
		return false
	}
	return c.held || c.queue != v.queue || c.priority >= v.priority || c.replaces && v.neverPreempts
}

func (s *Scheduler) reserve(p *pod) {
	r, nomination := &s.reservations, p.Record.Nomination
	r.byNode.put(nomination.Node, p, +1)
	r.byClaim.put(claimOf(p), p, +1)
	p.Grants, p.Ports = nomination.Grants, model.NumberPorts(p.Record.Spec.Ports, nomination.DynamicPorts)
	n := s.cluster.Node(nomination.Node)
	if p.Role = cluster.Reserved; claimOf(p).binds(r.viewer) {
		s.cluster.Count(&p.Pod, n)
	}
	s.queue.PodArrived(p.Class, n)
}

func (s *Scheduler) unreserve(p *pod) {
	r, nomination := &s.reservations, p.Record.Nomination
	r.byNode.put(nomination.Node, p, -1)
	r.byClaim.put(claimOf(p), p, -1)
	if p.Node != nil {
		s.cluster.Uncount(&p.Pod)
	}
	s.queue.PodLeft(p.Class, s.cluster.Node(nomination.Node))
}

// bind reports whether any room is kept from a viewer.
func (r *reservations) bind(v viewer) bool {
	for claim := range r.byClaim {
		if claim.binds(v) {
			return true
		}
	}
	return len(r.doubles) > 0
}

// lookAs shows the cluster as a viewer sees it. Whatever decides by what is free must call it first.
func (s *Scheduler) lookAs(v viewer) {
	r := &s.reservations
	if r.viewer == v {
		return
	}
	for claim, nominees := range r.byClaim {
		if claim.binds(v) == claim.binds(r.viewer) {
			continue
		}
		for p := range nominees {
			if claim.binds(v) {
				s.cluster.Count(&p.Pod, s.cluster.Node(p.Record.Nomination.Node))
			} else {
				s.cluster.Uncount(&p.Pod)
			}
		}
	}
	if v.adopted != r.viewer.adopted {
		s.showDoubles(!v.adopted)
	}
	r.viewer = v
}

func (s *Scheduler) cancelNomination(p *pod) {
	s.move(p, func(record *model.Pod) { record.Nomination = nil })
}

// lapse ends a nomination that has come to nothing, and remembers a node whose victims are overdue.
func (s *Scheduler) lapse(p *pod) {
	stalled := s.stalledOn(append(slices.Clip(p.Record.StalledOn), p.Record.Nomination.Node))
	s.move(p, func(record *model.Pod) { record.Nomination, record.StalledOn = nil, stalled })
}

// displaceNominees makes those on a node plan again whom a new nominee was planned for without.
func (s *Scheduler) displaceNominees(n *cluster.Node, by viewer) {
	by.endsAt = 0
	for _, other := range s.reservations.byNode.sorted(n.Name) {
		if !claimOf(other).binds(by) {
			s.cancelNomination(other)
		}
	}
}
