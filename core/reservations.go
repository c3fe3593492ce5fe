package core

import (
	"github.com/berth-scheduler/berth/core/internal/cluster"
	"github.com/berth-scheduler/berth/core/model"
)

// reservations is the room that is kept for nominees. A nominee counts on its node like any pod, beside
// the victims that have yet to go, so every rule protects its room without knowing of it.
//
// Pods of higher priority must not be kept out by it. So only the nominees whose claims bind one viewer
// are counted, and the viewer is whichever pod is being decided for.
type reservations struct {
	byNode  podIndex[string]
	byClaim podIndex[claim]
	viewer  viewer
}

// A claim is how strong a nominee's hold on its room is.
type claim struct {
	priority int32
	replaces bool
}

type viewer struct {
	priority      int32
	neverPreempts bool
}

func claimOf(p *pod) claim                { return claim{p.Priority(), p.Record.Replaces != ""} }
func viewerOf(spec *model.PodSpec) viewer { return viewer{spec.Priority, spec.NeverPreempts} }

// binds is also true of a replacement and a pod that could not have had the old one's room, since
// neither of those would otherwise be left running.
func (c claim) binds(v viewer) bool { return c.priority >= v.priority || c.replaces && v.neverPreempts }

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
	return false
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
	r.viewer = v
}

func (s *Scheduler) cancelNomination(p *pod) {
	s.move(p, func(record *model.Pod) { record.Nomination = nil })
}
