package core

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/internal/cluster"
	"github.com/berth-scheduler/berth/internal/core/internal/rules"
	"github.com/berth-scheduler/berth/internal/core/internal/share"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// considerGang returns seats for all the members that a gang lacks. If there are none, it parks the gang.
//
// Seating is greedy, so any change at all might turn a failure into a success, and trying after each would
// be too slow. A gang that fails although sizes allow it is therefore marked stumped, and left to reviews.
func (s *Scheduler) considerGang(g *gang) []seat {
	party := s.partyOf(g.lead)
	t := s.beginSeating(party, s.viewerFor(party))
	var tried bool
	if (g.nominated == 0 || !t.seatAsNominated()) && !g.record.Stumped {
		_, tried = t.arrange()
	}
	if t.isDone() {
		return t.finish()
	}
	blockage := t.blockage()
	t.end()
	s.queue.Park(g.lead.ticket.Group(), blockage)
	if tried {
		s.amendGang(g, func(record *model.Group) { record.Stumped = true })
	}
	return nil
}

// beyondLimits says which guests a limit or a quota would hold back whatever room there was, or returns "".
func (t *seating) beyondLimits() string {
	for _, shape := range t.shapes {
		if allowed := shape.sample.Class.Account.Copies(); allowed < min(shape.guests, t.need) {
			return fmt.Sprintf("its limits and quota leave room for only %d like %s", allowed, shape.sample.Record.Name)
		}
	}
	return ""
}

func (t *seating) blockage() rules.Blockage {
	b := rules.Blockage{Cause: model.WaitNoNodeFits, Nodes: rules.AnyNode}
	for _, shape := range t.shapes {
		if signals := limitSignals(shape.sample.Class); signals != nil {
			b.Peers = append(b.Peers, rules.Interest{Signals: signals})
		}
	}
	if t.beyondLimits() != "" {
		b.Cause = model.WaitQuota
	}
	seen := map[*cluster.Class]bool{}
	for _, g := range t.guests {
		if g.Record.Nomination != nil && !seen[g.Class] {
			seen[g.Class], b.Cause = true, model.WaitNominated
			b.Peers = append(b.Peers, t.searcher.Blockage(t.searchAmong(g.pod, nil), true).Peers...)
		}
	}
	return b
}

// domainFilters returns what keeps a member in its gang's required domain, and near the others.
func (s *Scheduler) domainFilters(g *gang) (required, near []rules.Filter) {
	if key := g.spec.RequiredTopology; key != "" && g.record.Domain == nil {
		return []rules.Filter{rules.InAnyDomain(s.cluster, key)}, nil
	}
	for _, key := range g.spec.Topology() {
		value, ok := g.record.Domain.Get(key)
		if !ok {
			continue
		}
		if filter := rules.InDomain(s.cluster, model.Label{Key: key, Value: value}); key == g.spec.RequiredTopology {
			required = append(required, filter)
		} else {
			near = append(near, filter)
		}
	}
	return required, near
}

// A gangNote is why a gang waits, as of some edit and time.
type gangNote struct {
	edits int64
	now   model.Time
	wait  model.Wait
	fit   *model.GroupFit
	// charge is what the members that it lacks come to, if it has enough of them.
	charge share.Charge
}

// whyGangWaits says why none of a gang's members is placed. It must not be one that they enter singly.
func (s *Scheduler) whyGangWaits(g *gang) gangNote {
	if g.note.wait.Cause != 0 && g.note.edits == s.edits && g.note.now == s.now {
		return g.note
	}
	name := g.record.Name
	note := gangNote{edits: s.edits, now: s.now, wait: model.Wait{Cause: model.WaitGroup}}
	if g.lacking() > 0 {
		note.fit = &model.GroupFit{Name: name, Needed: g.lacking(), Waiting: g.waiting}
	}
	switch {
	case g.record.Stopping:
		note.wait.Reason = fmt.Sprintf("group %s is stopping, and is placed afresh once its other members have (%d to go)", name, g.live+g.evicting)
	case g.isFull():
		note.wait.Reason = fmt.Sprintf("group %s has %d members placed, which is its max_size", name, g.live)
	case g.waiting < g.lacking() && len(g.members) >= g.minimum():
		note.wait.Reason = fmt.Sprintf("group %s needs %d members, and has only %d without those that are gated, evicting or lost; "+
			"remove their gates, or report them stopped", name, g.minimum(), g.live+g.waiting)
	case g.waiting < g.lacking():
		note.wait.Reason = fmt.Sprintf("group %s needs %d members, and has %d that are placed or can be; submit the rest", name, g.minimum(), g.live+g.waiting)
	default:
		party := s.partyOf(g.where(isWaiting)[0])
		t := s.beginSeating(party, s.viewerFor(party))
		note.wait, note.charge = t.diagnose(), party.charge
		note.fit.Fitting = len(t.seats)
		t.end()
	}
	g.note = note
	return note
}

func membersNeeded(count int) string {
	if count == 1 {
		return "1 more member placed"
	}
	return fmt.Sprintf("%d members placed together", count)
}

// diagnose seats as many as it can in the domain with the most room, and says what stops the next.
func (t *seating) diagnose() model.Wait {
	g := t.gang
	done := g.nominated > 0 && t.seatAsNominated()
	if !done {
		done, _ = t.arrange()
	}
	if done {
		return model.Wait{Cause: model.WaitTurn, Reason: fmt.Sprintf("group %s fits, and is waiting for its turn", g.record.Name)}
	}
	tiers := t.tiers(t.topology())
	var roomiest domain
	if widest := tiers[len(tiers)-1]; len(widest) > 0 {
		roomiest = slices.MaxFunc(widest, func(a, b domain) int { return cmp.Compare(a.holds, b.holds) })
	}
	nodes, where, limited := t.setOf(roomiest), "", t.beyondLimits()
	t.seatAmong(nodes)
	if key := g.spec.RequiredTopology; key != "" {
		where = " in one " + key
	}
	if where == "" || t.topology() == nil || len(roomiest.spots) == 0 {
		nodes = nil
	}
	wait := model.Wait{
		Cause:  model.WaitNoNodeFits,
		Reason: fmt.Sprintf("group %s needs %s%s, and %d would fit", g.record.Name, membersNeeded(t.need), where, len(t.seats)),
	}
	if t.isDone() {
		return wait
	}
	next := t.guests[slices.IndexFunc(t.guests, func(g guest) bool { return !g.seated })]
	forNext := "for " + next.Record.Name
	if len(t.seats) > 0 {
		forNext = "then " + forNext
	}
	if nominees := g.where(func(p *pod) bool { return p.Record.Nomination != nil }); len(nominees) > 0 {
		if wait.Cause = model.WaitNominated; nominees[0].Record.Nomination.SetAside {
			wait.Reason += "; it has waited long, so room is set aside for it as other pods finish"
		} else {
			wait.Reason += "; room is kept for it while other pods stop"
		}
	} else if short := shortage(next.Class); short != nil {
		wait.Cause, wait.Reason = model.WaitQuota, fmt.Sprintf("%s; %s: %s", wait.Reason, forNext, short)
	} else if diagnosis := t.searcher.Diagnose(t.searchAmong(next.pod, nodes)); diagnosis != nil {
		wait.Reason += fmt.Sprintf("; %s, %s", forNext, diagnosis)
	} else if where != "" {
		wait.Reason += "; the nodes with room lack that label"
	}
	if wait.Cause == model.WaitNoNodeFits && limited != "" { // more nodes would not help
		wait.Cause, wait.Reason = model.WaitQuota, wait.Reason+"; besides, "+limited
	}
	return wait
}
