package core

import (
	"fmt"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/core/internal/cluster"
	"github.com/berth-scheduler/berth/internal/core/internal/queue"
	"github.com/berth-scheduler/berth/internal/core/internal/rules"
	"github.com/berth-scheduler/berth/internal/core/internal/search"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// Schedule makes up to steps decisions, and reports whether there may be more to make. It stops early
// when it has asked for evictions, so that a caller who can complete them at once may.
//
// Finding that nothing can be done for a group is not a step. Otherwise old pods that keep being woken
// in vain could use up every round, and a restore, which forgets who was parked, would change the decisions.
func (s *Scheduler) Schedule(steps int) (more bool) {
	s.doWhatIsDue()
	return s.serveQueue(steps) || s.dropOutOfTime() || s.review() || s.advanceDrains()
}

func (s *Scheduler) serveQueue(steps int) (more bool) {
	held := s.hold().Cause != 0
	for {
		if len(s.gangs.untended) > 0 {
			s.doWhatIsDue()
		}
		p, ok := s.queue.Next()
		if !ok || held {
			return false
		}
		if g := s.gangOf(p.Record); g != nil && g.lead == p {
			seats := s.considerGang(g)
			if seats != nil && steps == 0 {
				return true
			}
			for _, seat := range seats {
				s.assign(seat)
			}
			steps -= min(len(seats), steps)
			continue
		}
		to, opening := s.consider(p)
		switch {
		case to.node == nil && opening == nil:
			continue
		case to.node == nil && s.isOutOfTime(p.Record):
			s.giveUp(p, s.whyPending(p))
			continue
		case steps == 0:
			return true
		case to.node != nil:
			s.assign(to)
		default:
			if s.makeRoom(p, opening); len(opening.victims) > 0 {
				return true
			}
		}
		steps--
	}
}

// consider returns a pod's seat or else an opening for it. If it has neither, it parks the pod's group.
func (s *Scheduler) consider(p *pod) (seat, *opening) {
	s.deciding = s.request(p.Record, p.Class)
	request := &s.deciding
	defer s.without(p)() // a nominee's own room is no obstacle to it
	if n := s.best(request); n != nil {
		return s.decidedSeat(p, request, n), nil
	}
	opening := s.findOpening(p, request)
	if opening == nil {
		s.queue.Park(p.ticket.Group(), s.blockage(p, request))
	}
	return seat{}, opening
}

// hold returns why nothing is being placed, if that is so.
func (s *Scheduler) hold() model.Wait {
	if s.settings.PausePlacements {
		return model.Wait{Cause: model.WaitPaused, Reason: "the cluster's placements are paused; clear pause_placements to resume them"}
	}
	if awaited := s.settings.AwaitedSources(); len(awaited) > 0 {
		return model.Wait{Cause: model.WaitUnsynced, Reason: "nothing is placed until these sources have resynced: " + strings.Join(awaited, ", ")}
	}
	return model.Wait{}
}

func (s *Scheduler) assign(to seat) {
	p, n := to.pod, to.node
	s.head.LastZone = n.Zone
	s.leave(p)
	record := s.write(p)
	record.State, record.Node, record.Assignment, record.Nomination = model.Assigned, n.Name, s.nextID(), nil
	record.Grants, record.DynamicPorts, record.Decision = to.grants, to.ports, to.decision
	record.AssignedAt, record.GiveUpAt, record.StalledOn = s.now, 0, nil
	if s.settings.AutoConfirm {
		// It is not Confirmed and its rejections stay, as nothing yet shows that it can run.
		record.State, record.StartedAt = model.Running, s.now
	}
	s.enterOn(p, n)
}

// dropOutOfTime removes the pods that may wait no longer, except those that have their turn coming.
// It reports whether there were any, since others may have been waiting for them or for their room.
// It is called once the queue has been served, or each slice of a large call would judge all the rest.
func (s *Scheduler) dropOutOfTime() (dropped bool) {
	due := s.outOfTime
	s.outOfTime = nil
	slices.SortFunc(due, bySequence)
	// The members of a gang all give the reason that it had while it was whole.
	ofGang := map[*gang]model.Wait{}
	for _, p := range slices.Compact(due) {
		if s.pods.Get(p.Record.Key) != p || !s.isOutOfTime(p.Record) {
			continue
		}
		g := s.gangOf(p.Record)
		wait, known := ofGang[g]
		if !known {
			if wait = s.whyPending(p); g != nil && g.entrance() != singly && wait.Cause != model.WaitGated {
				ofGang[g] = wait
			}
		}
		if wait.Cause == model.WaitTurn {
			s.outOfTime = append(s.outOfTime, p)
		} else {
			dropped = true
			s.giveUp(p, wait)
		}
	}
	return dropped
}

func (s *Scheduler) giveUp(p *pod, why model.Wait) {
	if record := p.Record; record.GiveUpAt == giveUpAt(record) {
		s.remove(p, RemovalNotPlaced, why.Reason, false)
	} else {
		s.remove(p, RemovalWaitDeadline, fmt.Sprintf("not placed within %v: %s", record.WaitDeadline, why.Reason), true)
	}
}

// request returns the search for a pod's node, and shows the cluster as that pod sees it.
func (s *Scheduler) request(record *model.Pod, class *cluster.Class) search.Request {
	s.lookAs(s.viewerOf(class))
	return s.searchFor(record, class)
}

func (s *Scheduler) searchFor(record *model.Pod, class *cluster.Class) search.Request {
	r := search.Request{
		Class: class, Profile: s.profile(record.Spec.Profile), Avoid: s.avoided(record),
		Preferred: record.PreferredNodes, LastZone: s.head.LastZone,
	}
	if record.Nomination != nil {
		r.Preferred = append([]string{record.Nomination.Node}, r.Preferred...)
	}
	for _, rejection := range record.Rejections {
		r.LastResorts = append(r.LastResorts, rejection.Node)
	}
	if g := s.gangOf(record); g != nil && (g.record.Domain != nil || g.live > 0) {
		r.Own, r.Near = s.domainFilters(g)
	}
	if duration := class.Spec.ExpectedDuration; duration > 0 {
		r.Own = append(r.Own, rules.Outlasting(s.cluster, s.now.Add(duration)))
	}
	if held := record.Nomination; held != nil && held.Hold == model.HeldForMove {
		r.Own = append(r.Own, rules.BoundFor{Node: s.cluster.Node(held.Node)})
	}
	if mayOverspend(class) {
		r.Own = append(r.Own, rules.Affordable{Cluster: s.cluster, Class: class})
	}
	return r
}

// avoided returns the nodes that a pod must keep off just now, or nil if there are none.
func (s *Scheduler) avoided(record *model.Pod) *rules.Avoid {
	var rejecting []string
	for i, rejection := range record.Rejections {
		if backoffEnd(record, i) > s.now {
			rejecting = append(rejecting, rejection.Node)
		}
	}
	if len(record.AvoidNodes)+len(rejecting) == 0 {
		return nil
	}
	return &rules.Avoid{Cluster: s.cluster, Named: record.AvoidNodes, Rejecting: rejecting}
}

// twins returns what a pod must share with another for one's failure to speak for both.
func (s *Scheduler) twins(p *pod) queue.Twins {
	twins := queue.Twins{Class: p.Class}
	if avoid := s.avoided(p.Record); avoid != nil {
		twins.Variant = strings.Join(avoid.Named, " ") + "\n" + strings.Join(avoid.Rejecting, " ")
	}
	if p.Record.Nomination != nil || p.Record.Replaces != "" || len(p.Record.StalledOn) > 0 {
		twins.Variant += "\n\n" + p.Record.Name // its prospects are its own
	}
	return twins
}
