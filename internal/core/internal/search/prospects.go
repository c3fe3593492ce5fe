package search

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/core/internal/cluster"
	"github.com/berth-scheduler/berth/internal/core/internal/nodeset"
	"github.com/berth-scheduler/berth/internal/core/internal/preempt"
	"github.com/berth-scheduler/berth/internal/core/internal/rules"
)

// Preemption returns the cheapest way to make room for a pod that fits nowhere. It has no Node if
// there is none.
func (s *Searcher) Preemption(r *Request) preempt.Plan {
	if !s.cluster.AnyYieldsTo(r.Class.Spec.Priority) {
		return preempt.Plan{}
	}
	if _, hopeless := s.Impasse(r); hopeless {
		return preempt.Plan{}
	}
	trials, sizeOnly := s.trials(r)
	return s.preempter.Find(s.cluster, r.Class, s.list(), trials, sizeOnly)
}

// Trials returns the nodes that a pod might fit if other pods left, and the trial that tells. Both are
// good until the next search or change.
func (s *Searcher) Trials(r *Request) (nodeset.Set, *preempt.Trial) {
	trials, _ := s.trials(r)
	return s.list(), preempt.NewTrial(trials)
}

// trials leaves in s.feasible the nodes that pass the filters which have none.
func (s *Searcher) trials(r *Request) (trials []rules.Trial, sizeOnly bool) {
	filters := r.Patiently().filters(s.plan(r))
	s.cluster.All(&s.feasible)
	sizeOnly = len(r.Class.Need.Others) == 0
	for _, filter := range filters {
		if yielder, ok := filter.(rules.Yielder); ok {
			own := yielder.Trials()
			trials, sizeOnly = append(trials, own...), sizeOnly && (len(own) == 0 || filter.Rule() == rules.NodeResourcesFit)
		} else {
			filter.Narrow(&s.feasible)
		}
	}
	return trials, sizeOnly
}

// Roomy returns the nodes that pass the filters which look at no other node. Unlike the feasible ones,
// they can only become fewer as pods are placed. The set is good until the next search.
func (s *Searcher) Roomy(r *Request) nodeset.Set {
	filters := r.filters(s.plan(r))
	s.cluster.All(&s.feasible)
	for _, filter := range filters {
		if _, ok := filter.(rules.PeerFilter); !ok {
			filter.Narrow(&s.feasible)
		}
	}
	return s.list()
}

// GoesByOutline reports whether a pod's outline and size are all that decide which nodes it fits.
func (s *Searcher) GoesByOutline(r *Request) bool {
	return len(r.own()) == 0 && !slices.ContainsFunc(s.plan(r).Filters, isInterested)
}

// Prospect is how a node stands for a pod that does not fit it now.
type Prospect uint8

// The prospects.
const (
	Hopeless Prospect = iota
	// Crowded means that the pod might fit if other pods left.
	Crowded
	// Unready means that besides, or instead, the node is busy or has just rejected the pod.
	Unready
)

// Prospect returns how a node stands for a pod that does not fit it now.
func (s *Searcher) Prospect(r *Request, n *cluster.Node) Prospect {
	plan, lasting := s.plan(r), r.Patiently()
	lasting.Own = nil // no signal tells when those turn against a node
	for _, filter := range lasting.filters(plan) {
		if _, yields := filter.(rules.Yielder); yields && !filter.Possible(n) || !yields && !filter.Admits(n) {
			return Hopeless
		}
	}
	if r.Avoid != nil && !r.Avoid.Admits(n) || !plan.Filters[slices.IndexFunc(plan.Filters, isBusy)].Admits(n) {
		return Unready
	}
	return Crowded
}

// Blockage returns what must change before a pod that fits nowhere can fit. If it may come to have
// other pods' room, the filters behind those that refused it matter too, and it must be thorough.
func (s *Searcher) Blockage(r *Request, thorough bool) (b rules.Blockage) {
	shared, own := r.shared(s.plan(r)), r.own()
	filters := append(slices.Clip(shared), own...)
	heed := func(filter rules.Filter, _ nodeset.Set) {
		if isInterested(filter) {
			b.Peers = append(b.Peers, filter.(rules.PeerFilter).Interest())
		}
	}
	b.Local, b.Own, b.Patient = rules.LocalOf(shared), own, r.Patient
	if thorough {
		for _, filter := range filters {
			heed(filter, nil)
		}
	} else if slices.ContainsFunc(filters, isInterested) {
		s.eachRefusal(filters, heed)
	}
	return b
}

// Impasse is the plan's, for a pod that fits nowhere.
func (s *Searcher) Impasse(r *Request) (rules.Blockage, bool) { return s.plan(r).Impasse(&s.feasible) }

// isInterested reports whether any change to pods elsewhere could make a filter admit more nodes.
func isInterested(filter rules.Filter) bool {
	peer, ok := filter.(rules.PeerFilter)
	if !ok {
		return false
	}
	interest := peer.Interest()
	return len(interest.Arrivals)+len(interest.Departures)+len(interest.Signals) > 0
}
