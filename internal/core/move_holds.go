package core

import (
	"github.com/berth-scheduler/berth/internal/core/internal/cluster"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// A pod that is being moved counts on two nodes until it stops: where it is, and by a double on its
// destination, which to the rules is a nominee. The books know only of the pod. When it stops it becomes
// that nominee itself, so there is no instant at which the room is free.

// boundByAll is the viewer that no room which is kept is free to, as it is of no queue.
var boundByAll = viewer{}

// holdDestination counts a pod's double, if its record calls for one.
func (s *Scheduler) holdDestination(p *pod) {
	held := p.Record.Destination()
	if held == nil {
		return
	}
	r, n := &s.reservations, s.cluster.Node(held.Node)
	double := &cluster.Pod{
		Record: p.Record, Class: p.Class, Standing: cluster.Standing{Role: cluster.Reserved},
		Grants: held.Grants, Ports: model.NumberPorts(p.Record.Spec.Ports, held.DynamicPorts),
	}
	r.doubles[p] = double
	r.arriving.put(held.Node, p, +1)
	if !r.viewer.adopted {
		s.cluster.Count(double, n)
	}
	s.queue.PodArrived(p.Class, n)
}

// releaseDestination undoes holdDestination.
func (s *Scheduler) releaseDestination(p *pod) {
	held := p.Record.Destination()
	if held == nil {
		return
	}
	r := &s.reservations
	if double := r.doubles[p]; double.Node != nil {
		s.cluster.Uncount(double)
	}
	delete(r.doubles, p)
	r.arriving.put(held.Node, p, -1)
	s.queue.PodLeft(p.Class, s.cluster.Node(held.Node))
}

// showDoubles counts them all, or lifts them all off.
func (s *Scheduler) showDoubles(shown bool) {
	for p, double := range s.reservations.doubles {
		if shown {
			s.cluster.Count(double, s.cluster.Node(p.Record.Destination().Node))
		} else {
			s.cluster.Uncount(double)
		}
	}
}

// withoutDouble lifts a pod's double off, if it has one, until putBack is called.
func (s *Scheduler) withoutDouble(p *pod) (putBack func()) {
	double := s.reservations.doubles[p]
	if double == nil {
		return func() {}
	}
	n := double.Node
	s.cluster.Uncount(double)
	return func() { s.cluster.Count(double, n) }
}

// setDestination begins the hold of a pod that is being evicted or, with nil, ends it. The eviction stands.
func (s *Scheduler) setDestination(p *pod, held *model.Nomination) {
	eviction := *p.Record.Eviction
	eviction.Destination = held
	s.move(p, func(record *model.Pod) { record.Eviction = &eviction })
}

// requeue is unplace for a pod that is to wait again. One that was being moved keeps its destination.
func (s *Scheduler) requeue(record *model.Pod) {
	held := record.Destination()
	if unplace(record); held != nil {
		record.Nomination = new(*held)
		record.Nomination.Until = s.now.Add(holdPatience)
	}
}
