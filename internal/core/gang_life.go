package core

import (
	"cmp"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/internal/cluster"
	"github.com/berth-scheduler/berth/internal/core/internal/heap"
	"github.com/berth-scheduler/berth/internal/core/internal/queue"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// neglect marks a gang as needing to be tended.
func (s *Scheduler) neglect(g *gang) {
	if !g.untended {
		g.untended, s.gangs.untended = true, append(s.gangs.untended, g)
	}
}

// tendGangs brings every gang up to date with its members and the time.
func (s *Scheduler) tendGangs() {
	for s.gangs.timers.Len() > 0 && firstDue(&s.gangs.timers) <= s.now {
		g, _ := s.gangs.timers.Min()
		s.gangs.timers.Remove(&g.timer)
		s.neglect(g)
	}
	due := s.gangs.untended
	s.gangs.untended = nil
	slices.SortFunc(due, byGroupKey)
	for _, g := range due {
		s.tend(g)
		g.untended = false
	}
}

func (s *Scheduler) tend(g *gang) {
	s.gangs.timers.Remove(&g.timer)
	if len(g.members) == 0 {
		s.amendGang(g, func(record *model.Group) { *record = model.Group{Key: record.Key} })
		delete(s.gangs.byKey, g.record.Key)
		return
	}
	if g.mixed {
		oldest := g.where(anyPod)[0].Record.Spec
		g.spec, g.queue = oldest.Group, oldest.Queue
	}
	domain := g.record.Domain
	s.amendGang(g, func(record *model.Group) { s.advanceGang(g, record) })
	if at := g.stopsAt(g.record); at > s.now && !g.record.Stopping {
		s.gangs.timers.Set(&g.timer, heap.Key{Major: int64(at)}, g)
	}
	s.dropIdleNominations(g)
	s.issueTickets(g, !slices.Equal(domain, g.record.Domain))
}

// advanceGang makes a gang's record follow from its counts.
func (s *Scheduler) advanceGang(g *gang, record *model.Group) {
	// The minimum comes back as far as there are members to make it up.
	short := func(of int) int32 { return min(record.Finished, max(g.spec.MinSize-int32(of), 0)) }
	switch {
	case g.live == 0 && (g.evicting == 0 || !record.Stopping):
		// A member that is lost or was asked to stop may yet run on, and must then be found to be alone.
		formed := record.Formed && g.evicting+g.lost > 0
		*record = model.Group{Key: record.Key, Formed: formed, Finished: short(len(g.members)), Stumped: record.Stumped}
	case g.lacking() == 0:
		*record = model.Group{Key: record.Key, Formed: true, Finished: short(g.live), Domain: record.Domain}
	case record.Formed:
		record.BrokenAt = cmp.Or(record.BrokenAt, max(s.now, 1))
		// While nothing can be evicted a replacement is still of use.
		record.Stopping = record.Stopping || g.spec.StopOnLoss || g.stopsAt(record) <= s.now && !s.settings.PauseEvictions
	}
	if keys := g.spec.Topology(); g.live > 0 && record.Domain == nil && len(keys) > 0 {
		record.Domain = domainOf(g, keys)
	}
}

// stopsAt returns when a broken gang gives up waiting for a replacement, or zero if it is not broken.
func (g *gang) stopsAt(record *model.Group) model.Time {
	if record.BrokenAt == 0 {
		return 0
	}
	return record.BrokenAt.Add(cmp.Or(g.spec.ReplaceTimeout, model.DefaultReplaceTimeout))
}

// nodeRelabelled lets the gangs on a node take their domains from it, if it lacked the labels before.
func (s *Scheduler) nodeRelabelled(n *cluster.Node) {
	for _, p := range n.Pods {
		if g := s.gangOf(p.Record); g != nil && g.record.Domain == nil {
			s.neglect(g)
		}
	}
}

// domainOf goes by the first member that has the required label. One that was adopted may lack it.
func domainOf(g *gang, keys []string) (domain model.Labels) {
	placed := g.where(func(p *pod) bool {
		if !isLive(p) || p.Node == nil {
			return false
		}
		_, labelled := p.Node.Labels.Get(g.spec.RequiredTopology)
		return labelled || g.spec.RequiredTopology == ""
	})
	if len(placed) == 0 {
		return nil
	}
	for _, key := range keys {
		if value, ok := slices.MinFunc(placed, byAssignment).Node.Labels.Get(key); ok {
			domain = domain.With(model.Label{Key: key, Value: value})
		}
	}
	return domain
}

// dropIdleNominations keeps room for all the members that a gang lacks, or for none.
func (s *Scheduler) dropIdleNominations(g *gang) {
	if g.nominated == 0 || g.entrance() == singly {
		return
	}
	nominees := g.where(func(p *pod) bool { return p.Record.Nomination != nil })
	if g.entrance() == shut || g.nominated < g.lacking() || slices.ContainsFunc(nominees, func(p *pod) bool { return p.Record.Nomination.Until == 0 }) {
		for _, p := range nominees {
			s.cancelNomination(p)
		}
	}
}

// issueTickets queues a gang's pending members as its entrance allows.
func (s *Scheduler) issueTickets(g *gang, moved bool) {
	if _, member := g.members[g.lead]; member {
		s.queue.Remove(&g.lead.ticket)
	}
	was := g.ticketed
	if g.ticketed, g.lead = g.entrance(), nil; was == singly && (g.ticketed != singly || moved) {
		for p := range g.members {
			s.queue.Remove(&p.ticket)
		}
	}
	switch {
	case g.ticketed == together:
		g.lead = g.where(isWaiting)[0]
		twins := queue.Twins{Class: g.lead.Class, Variant: "\n\n\n"} // which no lone pod's can be
		s.queue.Add(&g.lead.ticket, g.lead, twins)
	case g.ticketed == singly && (was != singly || moved):
		for _, p := range g.where(isWaiting) {
			s.enqueue(p)
		}
	}
}
