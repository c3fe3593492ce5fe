package core

import (
	"github.com/berth-scheduler/berth/core/internal/cluster"
	"github.com/berth-scheduler/berth/core/model"
)

// reservations is the room that is kept for nominees. A nominee counts on its node like any pod, beside
// the victims that have yet to go, so every rule protects its room without knowing of it.
//
// Pods of higher priority must not be kept out by it. So only the nominees at or above a floor are
// counted, and the floor is moved to the priority of whichever pod is being decided for.
type reservations struct {
	byNode     podIndex[string]
	byPriority podIndex[int32]
	floor      int32
}

func (s *Scheduler) reserve(p *pod) {
	r, nomination := &s.reservations, p.Record.Nomination
	r.byNode.put(nomination.Node, p, +1)
	r.byPriority.put(p.Priority(), p, +1)
	p.Grants, p.Ports = nomination.Grants, model.NumberPorts(p.Record.Spec.Ports, nomination.DynamicPorts)
	n := s.cluster.Node(nomination.Node)
	if p.Role = cluster.Reserved; p.Priority() >= r.floor {
		s.cluster.Count(&p.Pod, n)
	}
	s.queue.PodArrived(p.Class, n)
}

func (s *Scheduler) unreserve(p *pod) {
	r, nomination := &s.reservations, p.Record.Nomination
	r.byNode.put(nomination.Node, p, -1)
	r.byPriority.put(p.Priority(), p, -1)
	if p.Node != nil {
		s.cluster.Uncount(&p.Pod)
	}
	s.queue.PodLeft(p.Class, s.cluster.Node(nomination.Node))
}

// bind reports whether any room is kept from a pod of this priority.
func (r *reservations) bind(priority int32) bool {
	for level := range r.byPriority {
		if level >= priority {
			return true
		}
	}
	return false
}

// lookAs shows the cluster as a pod of this priority sees it. Whatever decides by what is free must
// call it first.
func (s *Scheduler) lookAs(priority int32) {
	r := &s.reservations
	if r.floor == priority {
		return
	}
	for level, nominees := range r.byPriority {
		counted := level >= priority
		if counted == (level >= r.floor) {
			continue
		}
		for p := range nominees {
			if counted {
				s.cluster.Count(&p.Pod, s.cluster.Node(p.Record.Nomination.Node))
			} else {
				s.cluster.Uncount(&p.Pod)
			}
		}
	}
	r.floor = priority
}

func (s *Scheduler) cancelNomination(p *pod) {
	s.move(p, func(record *model.Pod) { record.Nomination = nil })
}
