package core

import (
	"fmt"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/core/internal/queue"
	"github.com/berth-scheduler/berth/core/internal/search"
	"github.com/berth-scheduler/berth/core/model"
)

// WhyPending says why a pod waits now. It returns the zero value if the pod is not pending.
func (s *Scheduler) WhyPending(key model.Key) model.Wait {
	p := s.pods[key]
	if p == nil || p.Record.State != model.Pending {
		return model.Wait{}
	}
	wait := s.whyPending(p)
	if wait.Cause == model.WaitNoNodeFits && !p.ticket.Group().Parked() {
		if request := s.request(p.Record, p.Class); s.openingByEviction(p.Record, &request) != nil {
			return model.Wait{Cause: model.WaitTurn, Reason: wait.Reason + "; room is about to be made for it"}
		}
	}
	return wait
}

// PendingByCause counts the pending pods without judging any: one that has yet to be tried is taken to
// wait for its turn.
func (s *Scheduler) PendingByCause() map[model.WaitCause]int {
	parked, active := s.queue.Len()
	counts := map[model.WaitCause]int{model.WaitGated: s.inState[model.Pending] - parked - active}
	if hold := s.hold(); hold.Cause != 0 {
		counts[hold.Cause] = parked + active
		return counts
	}
	counts[model.WaitTurn], counts[model.WaitNoNodeFits] = active, parked
	for _, nominees := range s.reservations.byClaim {
		for p := range nominees {
			if p.ticket.Group().Parked() {
				counts[model.WaitNoNodeFits]--
				counts[model.WaitNominated]++
			}
		}
	}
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
	request := s.request(record, p.Class)
	defer s.without(p)()
	misfit := s.misfit(p, &request)
	switch old := s.replaced(record); {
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
	if s.reservations.bind(viewerOf(record.Spec)) {
		misfit += "; room that is kept for nominated pods is not free"
	}
	return model.Wait{Cause: model.WaitNoNodeFits, Reason: misfit}
}

// misfit returns why a pod fits nowhere, or "" if it fits. Twins share the answer until the cluster changes.
func (s *Scheduler) misfit(p *pod, request *search.Request) string {
	group := p.ticket.Group()
	if now := s.cluster.Version() + 1; group.Note.AsOf != now {
		group.Note = queue.Note{AsOf: now}
		if diagnosis := s.searcher.Diagnose(request); diagnosis != nil {
			group.Note.Reason = diagnosis.String()
		}
	}
	return group.Note.Reason
}

func (s *Scheduler) whyNominated(p *pod) string {
	node := p.Record.Nomination.Node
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
	request := s.request(p.Record, p.Class)
	defer s.without(p)()
	e := s.explain(p.Record, &request)
	if wait.Cause > model.WaitNoNodeFits {
		e.Summary = wait.Reason + "; " + e.Summary
	} else if wait.Cause == model.WaitNoNodeFits {
		e.Summary = wait.Reason
	}
	return e, nil
}

// ExplainNew judges a pod that has not been submitted.
func (s *Scheduler) ExplainNew(record *model.Pod) (*model.Explanation, *Error) {
	if s.profile(record.Spec.Profile) == nil {
		return nil, s.unknownProfile("profile", record.Spec.Profile)
	}
	class := s.cluster.UseClass(record.Namespace, record.Spec)
	defer s.cluster.ReleaseClass(class)
	request := s.request(record, class)
	return s.explain(record, &request), nil
}

func (s *Scheduler) explain(record *model.Pod, request *search.Request) *model.Explanation {
	e := s.searcher.Scan(request)
	if e.Chosen != "" {
		return e
	}
	if opening := s.openingByEviction(record, request); opening != nil {
		e.Preemption = &model.Preemption{Node: opening.node.Name}
		for _, victim := range opening.victims {
			e.Preemption.Victims = append(e.Preemption.Victims, new(*victim.Record))
		}
		slices.SortFunc(e.Preemption.Victims, func(a, b *model.Pod) int { return a.Compare(b.Key) })
	}
	return e
}
