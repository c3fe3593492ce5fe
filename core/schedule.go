package core

import (
	"cmp"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/core/internal/cluster"
	"github.com/berth-scheduler/berth/core/internal/queue"
	"github.com/berth-scheduler/berth/core/internal/rules"
	"github.com/berth-scheduler/berth/core/internal/search"
	"github.com/berth-scheduler/berth/core/model"
)

// Schedule places up to steps pods, and reports whether there may be more to place.
//
// Finding that a group fits nowhere is not a step. Otherwise old pods that keep being woken in vain
// could use up every round, and a restore, which forgets who was parked, would change the decisions.
func (s *Scheduler) Schedule(steps int) (more bool) {
	defer s.dropOutOfTime()
	for {
		p, ok := s.queue.Next()
		if !ok {
			return false
		}
		request := s.request(p.Record, p.Class)
		n := s.searcher.Best(&request)
		switch {
		case n == nil:
			s.queue.Park(p.ticket.Group(), s.searcher.Blockage(&request))
		case steps == 0:
			return true
		default:
			s.assign(p, n)
			steps--
		}
	}
}

func (s *Scheduler) assign(p *pod, n *cluster.Node) {
	s.head.LastAssignment++
	s.head.LastZone = n.Zone()
	s.move(p, func(record *model.Pod) {
		record.State, record.Node, record.Assignment = model.Assigned, n.Name, s.head.LastAssignment
		record.Grants = rules.GrantDevices(record.Spec.Devices, n)
		record.AssignedAt, record.GiveUpAt = s.now, 0
		if s.settings.AutoConfirm {
			// Its rejections stay, as nothing yet shows that it can run.
			record.State, record.StartedAt = model.Running, s.now
		}
	})
}

// dropOutOfTime removes the pods that may wait no longer and fit nowhere. The others have their turn coming.
func (s *Scheduler) dropOutOfTime() {
	slices.SortFunc(s.outOfTime, func(a, b *pod) int { return cmp.Compare(a.Record.Sequence, b.Record.Sequence) })
	s.outOfTime = slices.DeleteFunc(slices.Compact(s.outOfTime), func(p *pod) bool {
		if p.ticket.Group() == nil || !s.isOutOfTime(p.Record) {
			return true
		}
		reason, stuck := s.whyPending(p)
		if stuck {
			s.remove(p, RemovalNotPlaced, reason)
		}
		return stuck
	})
}

// request returns the search for a pod's node.
func (s *Scheduler) request(record *model.Pod, class *cluster.Class) search.Request {
	r := search.Request{
		Class: class, Profile: s.profile(record.Spec.Profile), Avoid: s.avoided(record),
		Preferred: record.PreferredNodes, LastZone: s.head.LastZone,
	}
	for _, rejection := range record.Rejections {
		r.LastResorts = append(r.LastResorts, rejection.Node)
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
	return twins
}
