package core

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/berth-scheduler/berth/internal/core/internal/cluster"
	"github.com/berth-scheduler/berth/internal/core/internal/queue"
	"github.com/berth-scheduler/berth/internal/core/internal/search"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// WhyPending says why a pod waits now. It returns the zero value if the pod is not pending.
func (s *Scheduler) WhyPending(key model.Key) model.Wait {
	p := s.pods.Get(key)
	if p == nil || p.Record.State != model.Pending {
		return model.Wait{}
	}
	wait := s.whyPending(p)
	if wait.Cause == model.WaitNoNodeFits && p.ticket.Group() != nil && !p.ticket.Group().Parked() && !s.entersTogether(p) {
		if request := s.request(p.Record, p.Class); s.openingByEviction(p.Record, &request) != nil {
			return model.Wait{Cause: model.WaitTurn, Reason: wait.Reason + "; room is about to be made for it"}
		}
	}
	return wait
}

// PendingByCause counts the pending pods without judging any: one that has yet to be tried is taken to
// wait for its turn.
func (s *Scheduler) PendingByCause() map[model.WaitCause]int {
	counts, gated, hold := map[model.WaitCause]int{}, s.inState[model.Pending], s.hold()
	count := func(cause model.WaitCause, pods int) {
		counts[cmp.Or(hold.Cause, cause)] += pods
		gated -= pods
	}
	for twins := range s.queue.Groups() {
		count(twins.Cause(), twins.Len())
	}
	for _, g := range s.gangs.byKey {
		if g.lead != nil && g.lead.ticket.Group() != nil {
			count(g.lead.ticket.Group().Cause(), g.waiting-1)
		} else if g.ticketed != singly {
			count(model.WaitGroup, g.waiting)
		}
	}
	counts[model.WaitGated] = gated
	return counts
}

func (s *Scheduler) whyPending(p *pod) model.Wait {
	record := p.Record
	if len(record.Gates) > 0 {
		return model.Wait{Cause: model.WaitGated, Reason: "it is not placed until these gates are removed: " + strings.Join(record.Gates, ", ")}
	}
	if hold := s.hold(); hold.Cause != 0 {
		return hold
	}
	var wait model.Wait
	charge := p.Class.Account.Charge
	if s.entersTogether(p) {
		note := s.whyGangWaits(s.gangOf(record))
		wait, charge = note.wait, note.charge
	} else {
		wait = s.whyAloneWaits(p)
	}
	if s.books.Contested() && wait.Cause <= model.WaitNoNodeFits {
		wait.Reason += "; it takes its turn by share: " + s.books.Standing(p.Class.Account.Queue, charge)
		if record.Spec.NeverPreempts && wait.Cause == model.WaitNoNodeFits {
			wait.Reason += "; it reclaims nothing, as its preempt is off"
		}
	}
	return wait
}

// entersTogether reports whether a pending pod can be placed only with others of its gang, if at all.
func (s *Scheduler) entersTogether(p *pod) bool {
	g := s.gangOf(p.Record)
	return g != nil && g.entrance() != singly
}

func (s *Scheduler) whyAloneWaits(p *pod) model.Wait {
	record := p.Record
	request := s.request(record, p.Class)
	defer s.without(p)()
	misfit, short := s.misfit(p, &request), shortage(p.Class)
	switch old := s.replaced(record); {
	case short != nil && record.Nomination == nil:
		return model.Wait{Cause: model.WaitQuota, Reason: short.String()}
	case short != nil && misfit == "":
		return model.Wait{Cause: model.WaitNominated, Reason: fmt.Sprintf("room is kept for it on %s until others make way: %s", record.Nomination.Node, short)}
	case misfit == "":
		return model.Wait{Cause: model.WaitTurn, Reason: "it fits, and is waiting for its turn"}
	case record.Nomination != nil:
		return model.Wait{Cause: model.WaitNominated, Reason: s.whyNominated(p)}
	case old != nil:
		if _, obstacle := s.openingInPlaceOf(old, record, &request); obstacle != "" {
			misfit += fmt.Sprintf("; it would fit in place of %s, which cannot be evicted: %s", old.Record.Name, obstacle)
		}
	case s.settings.PauseEvictions && !record.Spec.NeverPreempts && s.cluster.AnyYieldsTo(p.Priority()):
		misfit += "; it cannot preempt while " + evictionsPaused
	}
	if stalled := s.stalledOn(record.StalledOn); len(stalled) > 0 {
		misfit += "; pods that were asked to stop for it are overdue on " + strings.Join(stalled, " and ")
	}
	if s.reservations.bind(s.viewerOf(p.Class)) {
		misfit += "; room that is kept for nominated pods is not free"
	}
	return model.Wait{Cause: model.WaitNoNodeFits, Reason: misfit}
}

// misfit returns why a pod fits nowhere, or "" if it fits. Twins share the answer until the cluster changes.
func (s *Scheduler) misfit(p *pod, request *search.Request) string {
	note := &queue.Note{}
	if group := p.ticket.Group(); group != nil && len(request.Own) == 0 { // those filters change without the cluster
		note = &group.Note
	}
	if now := s.cluster.Version() + 1; note.AsOf != now {
		*note = queue.Note{AsOf: now}
		if diagnosis := s.searcher.Diagnose(request); diagnosis != nil {
			note.Reason = diagnosis.String()
		}
	}
	return note.Reason
}

func (s *Scheduler) whyNominated(p *pod) string {
	node := p.Record.Nomination.Node
	if nomination := p.Record.Nomination; nomination.SetAside && nomination.ReadyAt > s.now {
		return fmt.Sprintf("it has waited long, so room is set aside for it on %s as pods finish there, in %v or more",
			node, time.Duration(nomination.ReadyAt-s.now).Round(time.Second))
	} else if nomination.SetAside {
		return fmt.Sprintf("it has waited long, so room is set aside for it on %s as pods finish there", node)
	}
	leaving := s.makingWayFor(p, s.cluster.Node(node))
	switch len(leaving) {
	case 0:
		if avoid := s.avoided(p.Record); avoid != nil && slices.Contains(avoid.Rejecting, node) {
			return fmt.Sprintf("room is kept for it on %s, which has just rejected it and will be tried again", node)
		}
		if s.cluster.Policy().IsBusy(s.cluster.Node(node)) {
			return fmt.Sprintf("room is kept for it on %s, once one of that node's assignments is confirmed", node)
		}
		return fmt.Sprintf("room is kept for it on %s, which cannot take it just yet", node)
	case 1:
		return fmt.Sprintf("room is kept for it on %s, once %s has stopped", node, leaving[0].Record.NamedTo(p.Record.Namespace))
	}
	return fmt.Sprintf("room is kept for it on %s, where %d pods are stopping", node, len(leaving))
}

// Explain judges a pod against every node. One that has a node is judged as if it were to be placed again.
func (s *Scheduler) Explain(ref PodRef) (*model.Explanation, *Error) {
	p, err := s.find(ref)
	if err != nil {
		return nil, err
	}
	wait := s.WhyPending(ref.Key)
	e := s.explain(p)
	switch {
	case wait.Cause != 0 && s.entersTogether(p) && isWaiting(p):
		if e.Summary, e.Group = wait.Reason, s.whyGangWaits(s.gangOf(p.Record)).fit; wait.Cause != model.WaitTurn {
			e.Chosen = ""
		}
	case wait.Cause > model.WaitNoNodeFits:
		e.Summary = wait.Reason + "; " + e.Summary
	case wait.Cause == model.WaitNoNodeFits:
		e.Summary = wait.Reason
	}
	if wait.Cause == model.WaitNoNodeFits || wait.Cause == model.WaitQuota {
		s.explainReview(p, e)
	}
	return e, nil
}

// ExplainNew judges a pod that has not been submitted, as if it were in no group.
func (s *Scheduler) ExplainNew(record *model.Pod) (*model.Explanation, *Error) {
	if s.profile(record.Spec.Profile) == nil {
		return nil, s.unknownProfile("profile", record.Spec.Profile)
	}
	if err := s.checkQueue(record.Spec.Queue); err != nil {
		return nil, err
	}
	alone := *record
	alone.Spec = new(*record.Spec)
	alone.Spec.Group = nil
	p := s.newPod(&alone)
	defer s.cluster.ReleaseClass(p.Class)
	e := s.explain(p)
	if short := shortage(p.Class); short != nil {
		e.Summary = short.String() + "; " + e.Summary
	}
	if e.Chosen == "" {
		s.explainReview(p, e)
	}
	return e, nil
}

// explain judges a pod by itself.
func (s *Scheduler) explain(p *pod) *model.Explanation {
	request := s.request(p.Record, p.Class)
	defer s.without(p)()
	defer s.withoutDouble(p)()
	e := s.searcher.Scan(&request)
	if shortage(p.Class) != nil {
		e.Chosen = ""
	}
	if e.Chosen == "" && (p.Record.State != model.Pending || !s.entersTogether(p)) {
		if opening := s.openingByEviction(p.Record, &request); opening != nil {
			e.Preemption = preemption(opening.node, opening.victims)
		}
	}
	return e
}

// explainReview adds the evictions that a review would make for a pod, unless it has others.
func (s *Scheduler) explainReview(p *pod, e *model.Explanation) {
	if e.Preemption != nil {
		return
	}
	if seats, victims := s.newReview().planEvictions(s.partyOf(p)); len(victims) > 0 {
		own := max(slices.IndexFunc(seats, func(seat seat) bool { return seat.pod == p }), 0)
		e.Preemption = preemption(seats[own].node, slices.DeleteFunc(victims, isWaiting))
	}
}

func preemption(n *cluster.Node, victims []*pod) *model.Preemption {
	p := &model.Preemption{Node: n.Name}
	for _, victim := range victims {
		p.Victims = append(p.Victims, new(*victim.Record))
	}
	slices.SortFunc(p.Victims, func(a, b *model.Pod) int { return a.Compare(b.Key) })
	return p
}
