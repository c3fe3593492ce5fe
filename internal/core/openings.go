package core

import (
	"cmp"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/internal/cluster"
	"github.com/berth-scheduler/berth/internal/core/internal/rules"
	"github.com/berth-scheduler/berth/internal/core/internal/search"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// maxStalled is on how many nodes a pod's victims may be overdue before it stops preempting. Evictions
// are never called off, so one pod could otherwise empty the fleet of an orchestrator that is merely behind.
const maxStalled = 2

// An opening is what can be done for a pod that fits nowhere: to keep room for it on a node, and to
// evict some pods so that the room comes free. One without a node ends a nomination that has lapsed.
type opening struct {
	node    *cluster.Node
	victims []*pod
	reason  model.EvictionReason
}

// findOpening returns nil if the pod can only wait.
func (s *Scheduler) findOpening(p *pod, request *search.Request) *opening {
	switch nomination := p.Record.Nomination; {
	case nomination != nil && !s.nominationStands(p, request):
		return &opening{}
	case nomination != nil && nomination.SetAside:
		return s.openingByEviction(p.Record, request)
	case nomination != nil:
		return nil
	}
	found := s.openingByEviction(p.Record, request)
	// A node that will take the pod in a moment is better than any eviction. And a pod that was just
	// rejected must not lose its room to a lesser one while it backs off.
	if found != nil && s.settings.MaxUnconfirmed > 0 || isBackingOff(request) {
		if n := s.best(request.Patiently()); n != nil {
			return &opening{node: n}
		}
	}
	return found
}

func isBackingOff(request *search.Request) bool {
	return request.Avoid != nil && len(request.Avoid.Rejecting) > 0
}

func (s *Scheduler) openingByEviction(record *model.Pod, request *search.Request) *opening {
	if old := s.replaced(record); old != nil {
		found, _ := s.openingInPlaceOf(old, record, request)
		return found
	}
	if !s.mayPreempt(record) || shortage(request.Class) != nil {
		return nil
	}
	plan := s.searcher.Preemption(request)
	if plan.Node == nil {
		return nil
	}
	found := &opening{node: plan.Node, reason: model.Preempted}
	for _, victim := range plan.Victims {
		found.victims = append(found.victims, s.pods.Get(victim.Record.Key))
	}
	return found
}

// mayPreempt is false for a pod that has another's room to wait for, or enough victims already. Among
// several queues priority is not all, so there preemption is left to reviews.
func (s *Scheduler) mayPreempt(record *model.Pod) bool {
	return !record.Spec.NeverPreempts && !s.settings.PauseEvictions && !s.books.Contested() &&
		s.replaced(record) == nil && len(s.stalledOn(record.StalledOn)) < maxStalled
}

// stalledOn returns those of the nodes on which an eviction is overdue.
func (s *Scheduler) stalledOn(nodes []string) (stalled []string) {
	isOverdue := func(p *cluster.Pod) bool { return p.Is(cluster.Leaving) && !p.Is(cluster.Vacating) }
	for _, name := range nodes {
		if n := s.cluster.Node(name); n != nil && slices.ContainsFunc(n.Pods, isOverdue) && !slices.Contains(stalled, name) {
			stalled = append(stalled, name)
		}
	}
	return stalled
}

// replaced returns the pod that this one replaces, if that holds room on a node.
func (s *Scheduler) replaced(record *model.Pod) *pod {
	if record.Replaces == "" {
		return nil
	}
	if old := s.pods.Get(model.Key{Namespace: record.Namespace, Name: record.Replaces}); old != nil && old.isCounted() {
		return old
	}
	return nil
}

// openingInPlaceOf returns the opening that an old pod's room makes. If the new pod would fit there but
// the old one cannot be evicted, it returns why not.
func (s *Scheduler) openingInPlaceOf(old *pod, record *model.Pod, request *search.Request) (_ *opening, obstacle string) {
	putBack := s.without(old)
	n := s.best(request.Patiently())
	putBack()
	switch {
	case n == nil:
		return nil, ""
	case old.Is(cluster.Vacating):
		return &opening{node: n}, ""
	case s.settings.PauseEvictions:
		return nil, evictionsPaused
	case old.Priority() > record.Spec.Priority && record.Sequence != 0 && old.Record.AssignedAt > record.SubmittedAt:
		// If it is only ever reported stopped, the two would take the room from each other for ever.
		return nil, "it has the higher priority, and would take its room back; release it"
	}
	if obstacle = cmp.Or(whyNotEvictable(old), whyBudgetForbids(old)); obstacle != "" {
		return nil, obstacle
	}
	return &opening{n, []*pod{old}, model.Replaced}, ""
}

// nominationStands reports whether a nominee that does not fit its node yet still has reason to wait for it.
func (s *Scheduler) nominationStands(p *pod, request *search.Request) bool {
	n := s.nominatedNode(p)
	prospect := s.searcher.Prospect(request, n)
	if nomination := p.Record.Nomination; nomination.Until != 0 && nomination.Hold != model.HeldForMove {
		return prospect != search.Hopeless
	}
	return prospect == search.Unready || prospect == search.Crowded && len(s.makingWayFor(p, n)) > 0
}

// makingWayFor returns the vacating pods whose room a pod may count on, if it goes to a node.
func (s *Scheduler) makingWayFor(p *pod, n *cluster.Node) (pods []*pod) {
	old := s.replaced(p.Record)
	if old != nil && old.Is(cluster.Vacating) {
		pods = append(pods, old)
	}
	held := p.Record.Nomination != nil && p.Record.Nomination.Hold != 0
	for _, leaving := range s.cluster.Ladder(n.Slot).Vacating {
		if other := s.pods.Get(leaving.Record.Key); other != old && (other.Priority() < p.Priority() || s.books.Contested() || p.Record.Spec.Group != nil || held) {
			pods = append(pods, other)
		}
	}
	return pods
}

// makeRoom acts on an opening.
func (s *Scheduler) makeRoom(p *pod, o *opening) {
	if o.node == nil {
		s.lapse(p)
		return
	}
	if p.Record.Nomination != nil {
		s.cancelNomination(p) // the room that was set aside
	}
	for _, victim := range o.victims {
		s.evict(victim, o.reason, p.Record.NamedTo(victim.Record.Namespace)+" needs its room")
	}
	s.displaceNominees(o.node, s.viewerOf(p.Class))

	nomination := &model.Nomination{Node: o.node.Name}
	if spec := p.Record.Spec; len(spec.Devices)+len(spec.Ports) > 0 {
		var putBack []func()
		for _, leaving := range s.makingWayFor(p, o.node) {
			putBack = append(putBack, s.without(leaving))
		}
		nomination.Grants = rules.GrantDevices(spec.Devices, o.node)
		nomination.DynamicPorts = rules.GrantPorts(spec.Ports, o.node, s.head.LastAssignment)
		undo(putBack)
	}
	s.move(p, func(record *model.Pod) { record.Nomination = nomination })
}

func undo(steps []func()) {
	for _, step := range slices.Backward(steps) {
		step()
	}
}

// blockage returns what must change before a pod that has no node and no opening can get either.
func (s *Scheduler) blockage(p *pod, request *search.Request) rules.Blockage {
	record, old := p.Record, s.replaced(p.Record)
	var signals []rules.Signal
	cause, short := model.WaitNoNodeFits, shortage(p.Class)
	if short != nil {
		cause = model.WaitQuota
	}
	if short != nil && record.Nomination == nil && record.Replaces == "" {
		return rules.Blockage{Cause: cause, Nodes: rules.NoNode, Peers: []rules.Interest{{Signals: []rules.Signal{short.Ledger}}}}
	}
	if short != nil || mayOverspend(p.Class) {
		signals = limitSignals(p.Class)
	}
	if record.Nomination != nil {
		cause, signals = model.WaitNominated, append(signals, s.nominatedNode(p))
	} else if isBackingOff(request) || old != nil {
		request = request.Patiently()
	}
	for _, name := range s.stalledOn(record.StalledOn) {
		signals = append(signals, s.cluster.Node(name))
	}
	if record.Replaces != "" {
		signals = append(signals, model.Key{Namespace: record.Namespace, Name: record.Replaces})
	}
	if old != nil {
		signals = append(signals, old.Node)
		for _, budget := range old.Class.Budgets {
			signals = append(signals, budget)
		}
	}
	if signals == nil {
		if b, found := s.searcher.Impasse(request); found {
			b.Cause = cause
			return b
		}
	}
	mayPreempt := (record.Nomination == nil || record.Nomination.SetAside) && s.mayPreempt(record)
	b := s.searcher.Blockage(request, old != nil || mayPreempt && s.cluster.AnyYieldsTo(p.Priority()))
	if p.Class.Account.Varies() && limitSignals(p.Class) != nil {
		b.Nodes = rules.AnyNode // which ones it can afford depends on more than they do
	}
	if b.Cause, b.MayPreempt = cause, mayPreempt; signals != nil {
		b.Peers = append(b.Peers, rules.Interest{Signals: signals})
	}
	return b
}
