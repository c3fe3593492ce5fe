package core

import (
	"cmp"
	"fmt"
	"time"

	"github.com/berth-scheduler/berth/internal/core/internal/cluster"
	"github.com/berth-scheduler/berth/internal/core/internal/rules"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// holdPatience is how long room is held for a pending pod beyond the time when it should have had it.
const holdPatience = 2 * time.Minute

// PodMove asks a placed pod to stop, so that it can start again on another node.
type PodMove struct {
	PodRef
	Assignment  int64
	Destination string
	// For, if it has a name, is a pending pod that gets the room which this one leaves.
	For PodRef
}

// MovePod evicts a pod, and holds its room on the destination. Repeating a move that is under way or done
// changes nothing.
func (s *Scheduler) MovePod(move PodMove) Result[model.Pod] {
	p, err := s.find(move.PodRef)
	if err != nil || hasBegun(move, p.Record) {
		return p.unchanged(err)
	}
	to := s.cluster.Node(move.Destination)
	if err := s.checkMove(move, p, to); err != nil {
		return p.unchanged(err)
	}
	heir, err := s.heirOf(move)
	if err != nil {
		return p.unchanged(err)
	}
	destination, err := s.roomForMove(p, to, heir)
	if err != nil {
		return p.unchanged(err)
	}

	s.evict(p, model.Moved, "it is being moved to "+to.Name)
	s.setDestination(p, destination)
	if heir != nil {
		s.bequeath(heir, p.Node, p.Record.Eviction.Deadline.Add(holdPatience))
	}
	return p.changed()
}

func hasBegun(move PodMove, record *model.Pod) bool {
	if record.State == model.Pending {
		held := record.Nomination
		return held != nil && held.Hold == model.HeldForMove && held.Node == move.Destination
	}
	if held := record.Destination(); held != nil && record.Assignment == move.Assignment {
		return held.Node == move.Destination
	}
	return record.Node == move.Destination && record.Assignment >= move.Assignment
}

// checkMove judges all but the room on the destination, which may be nil.
func (s *Scheduler) checkMove(move PodMove, p *pod, to *cluster.Node) *Error {
	if p.Record.State == model.Pending || p.Record.Assignment != move.Assignment {
		return refuse(StaleAssignment, "assignment %d of pod %s no longer stands; plan again", move.Assignment, move.Key)
	}
	if to == nil {
		return refuse(NodeNotFound, "there is no node %s", move.Destination)
	}
	if why := cmp.Or(s.whyFixed(p), s.whyDrainsWait()); why != "" {
		return refuse(WrongState, "pod %s cannot be moved: %s", move.Key, why)
	}
	if why := s.whyNotSpared(p); why != "" {
		return refuse(LimitReached, "pod %s cannot be moved just now: %s", move.Key, why)
	}
	return nil
}

// whyFixed returns what it is about a placed pod itself that keeps it from being moved, or "".
func (s *Scheduler) whyFixed(p *pod) string {
	switch record, g := p.Record, s.gangOf(p.Record); {
	case record.State == model.Evicting:
		return "it has been asked to stop already"
	case p.Class.BelongsToNode:
		return "it belongs to its node"
	case record.CopyOf != "":
		return "it is a stray copy, and has only to be stopped"
	case p.Node == nil && record.State != model.Lost:
		return "its node has not registered"
	case g != nil && g.spec.MaxSize > 0 && g.live+g.waiting > int(g.spec.MaxSize):
		return fmt.Sprintf("a waiting member of group %s would take its place, by max_size", g.record.Name)
	}
	return whyNotEvictable(p)
}

// whyNotSpared names a group or a budget that cannot do without a pod now, or returns "".
func (s *Scheduler) whyNotSpared(p *pod) string {
	if g := s.gangOf(p.Record); g != nil && g.live <= g.minimum() {
		return fmt.Sprintf("its group %s would fall below its minimum of %d", g.record.Name, g.minimum())
	}
	return whyBudgetForbids(p)
}

// heirOf returns the pod that a move makes room for, or nil.
func (s *Scheduler) heirOf(move PodMove) (*pod, *Error) {
	if move.For.Name == "" {
		return nil, nil
	}
	heir, err := s.find(move.For)
	if err != nil {
		return nil, err
	}
	if why := s.whyRoomIsNoUse(heir); why != "" {
		return nil, refuse(WrongState, "no room can be made for pod %s: %s", move.For.Key, why)
	}
	return heir, nil
}

// whyRoomIsNoUse returns what would keep a pod from a node that was cleared for it, or "".
func (s *Scheduler) whyRoomIsNoUse(p *pod) string {
	switch record := p.Record; {
	case record.State != model.Pending:
		return "it does not wait; it was placed on " + record.Node
	case len(record.Gates) > 0:
		return "it has gates; remove them first"
	case s.entersTogether(p):
		return "it can be placed only together with others of its group"
	case record.Nomination != nil && record.Nomination.Hold == model.HeldForMove:
		return "it is being moved to " + record.Nomination.Node
	}
	defer s.without(p)()
	if short := shortage(p.Class); short != nil {
		return short.String()
	}
	return ""
}

// roomForMove returns what a pod would hold on a node, if it would fit there once it had stopped and its
// heir, if any, had come. Room that is kept for any other pod is not free to it.
func (s *Scheduler) roomForMove(p *pod, to *cluster.Node, heir *pod) (*model.Nomination, *Error) {
	s.lookAs(boundByAll)
	r := s.rehearse()
	defer r.end()
	if heir != nil {
		r.steps = append(r.steps, s.without(heir))
		r.expect(heir, p.Node)
	}
	r.steps = append(r.steps, s.without(p))
	if short := shortage(p.Class); short != nil {
		return nil, refuse(LimitReached, "pod %s could not be placed again: %s", p.Record.Key, short)
	}
	if why := s.whyNotOn(p, to); why != "" {
		return nil, refuse(NoRoom, "pod %s cannot be moved to %s, which %s; plan again", p.Record.Key, to.Name, why)
	}
	seat := s.seatOn(p, to, s.head.LastAssignment+1)
	return &model.Nomination{Node: to.Name, Grants: seat.grants, DynamicPorts: seat.ports, Hold: model.HeldForMove}, nil
}

// whyNotOn returns what is wrong with a node for a pod that counts nowhere, as the rest of a sentence, or "".
func (s *Scheduler) whyNotOn(p *pod, n *cluster.Node) string {
	request := s.searchFor(p.Record, p.Class)
	filter := s.searcher.Obstacle(request.Patiently(), n, func(rules.Filter) bool { return true })
	if filter == nil {
		return ""
	}
	return filter.Explain([]*cluster.Node{n})[0].Predicate()
}

// expect counts a pending pod on a node as a nominee, but for its devices and dynamic ports.
func (r *rehearsal) expect(p *pod, n *cluster.Node) {
	double := &cluster.Pod{Record: p.Record, Class: p.Class, Ports: p.Record.Spec.Ports, Standing: cluster.Standing{Role: cluster.Reserved}}
	r.cluster.Count(double, n)
	r.steps = append(r.steps, func() { r.cluster.Uncount(double) })
}

// bequeath holds room for a pending pod on a node that others are being moved off.
func (s *Scheduler) bequeath(heir *pod, n *cluster.Node, until model.Time) {
	putBack := []func(){s.without(heir)}
	for _, leaving := range s.podsOn(n) {
		if leaving.Is(cluster.Vacating) {
			putBack = append(putBack, s.without(leaving))
		}
	}
	spec := heir.Record.Spec
	held := &model.Nomination{
		Node: n.Name, Until: until, Hold: model.HeldAsCleared,
		Grants: rules.GrantDevices(spec.Devices, n), DynamicPorts: rules.GrantPorts(spec.Ports, n, s.head.LastAssignment),
	}
	undo(putBack)
	if held.Grants == nil && len(spec.Devices) > 0 {
		// More moves are to come, and which devices they free is not known.
		for _, device := range n.Record.Devices {
			held.Grants = append(held.Grants, model.Grant{ID: device.ID, Share: model.WholeDevice})
		}
	}
	if before := heir.Record.Nomination; before != nil && before.Hold == held.Hold && before.Node == held.Node {
		held.Until = max(held.Until, before.Until)
	}
	s.move(heir, func(record *model.Pod) { record.Nomination = held })
}
