package search

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/core/internal/cluster"
	"github.com/berth-scheduler/berth/internal/core/internal/nodeset"
	"github.com/berth-scheduler/berth/internal/core/internal/preempt"
	"github.com/berth-scheduler/berth/internal/core/internal/rules"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// maxPlans bounds the plans that are kept. One is cheap to make again, as its indexes outlive it.
const maxPlans = 1 << 14

// Request is a pod to find a node for.
type Request struct {
	Class   *cluster.Class
	Profile *rules.Profile
	// Avoid, if not nil, is the nodes that this one pod must keep off.
	Avoid *rules.Avoid
	// Own is its other filters that are in no plan, since they depend on the time or on other pods' lives.
	Own []rules.Filter
	// Only the nodes that pass the first of Near that passes any are scored.
	Near []rules.Filter
	// The first of Preferred that is feasible wins.
	Preferred []string
	// LastResorts win only if no other node is feasible.
	LastResorts []string
	// Ties go to the next zone after LastZone.
	LastZone model.Zone
	// Patient overlooks what will pass by itself: a node that is busy, or has just rejected the pod.
	Patient bool
}

// Searcher searches one cluster.
type Searcher struct {
	cluster    *cluster.Cluster
	plans      map[planKey]*rules.Plan
	generation int
	// latest is the plan that was last used, which is often wanted next.
	latest    *rules.Plan
	latestKey planKey
	uses      int

	// Scratch space, kept to spare each search its allocations.
	feasible       nodeset.Meet
	listed, before nodeset.Set
	contest        contest
	preempter      preempt.Finder
}

// A planKey has a class or, if that has any, its kin.
type planKey struct {
	class   *cluster.Class
	kin     *cluster.Kin
	profile *rules.Profile
}

// New returns a searcher of the cluster.
func New(c *cluster.Cluster) *Searcher {
	return &Searcher{cluster: c, plans: map[planKey]*rules.Plan{}}
}

func (s *Searcher) plan(r *Request) *rules.Plan {
	s.cluster.TrimCaches()
	if generation := s.cluster.Generation(); generation != s.generation || len(s.plans) >= maxPlans {
		s.generation, s.latest = generation, nil
		clear(s.plans)
	}
	key := planKey{r.Class, r.Class.Kin, r.Profile}
	if key.kin != nil {
		key.class = nil
	}
	if s.latest == nil || s.latestKey != key {
		s.latestKey, s.latest, s.uses = key, s.plans[key], 0
	}
	// A lone pod's plan is not worth keeping, unless it proves to be used for more than one decision.
	const usesForDecision = 8
	if s.uses++; s.latest == nil || s.uses == usesForDecision && s.plans[key] == nil {
		if s.latest = rules.NewPlan(s.cluster, r.Class, r.Profile); !r.Class.IsLone() || s.uses > 1 {
			s.plans[key] = s.latest
		}
	}
	return s.latest
}

// Patiently returns the same request, but Patient.
func (r *Request) Patiently() *Request {
	patient := *r
	patient.Patient = true
	return &patient
}

func (r *Request) filters(plan *rules.Plan) []rules.Filter {
	return append(r.shared(plan), r.own()...)
}

// shared returns the plan's filters that apply.
func (r *Request) shared(plan *rules.Plan) []rules.Filter {
	if r.Patient {
		return slices.DeleteFunc(slices.Clone(plan.Filters), isBusy)
	}
	return slices.Clip(plan.Filters)
}

// own returns the filters that are in no plan.
func (r *Request) own() []rules.Filter {
	avoid := r.Avoid
	if avoid == nil {
		return r.Own
	}
	if r.Patient {
		avoid = &rules.Avoid{Cluster: avoid.Cluster, Named: avoid.Named}
	}
	return append([]rules.Filter{avoid}, r.Own...)
}

func isBusy(f rules.Filter) bool {
	_, busy := f.(rules.Busy)
	return busy
}

// Best returns the node that the pod should get, or nil if none is feasible.
func (s *Searcher) Best(r *Request) *cluster.Node {
	plan, feasible := s.plan(r), &s.feasible
	s.cluster.All(feasible)
	for _, filter := range r.filters(plan) {
		filter.Narrow(feasible)
	}
	if feasible.Empty() {
		return nil
	}
	if n := s.shortlist(r, feasible); n != nil {
		return n
	}
	return s.contest.hold(plan, feasible, s.cluster.TurnAfter(r.LastZone))
}

// ResourceScores returns the scores, from 0 to 100, that depend on one node alone.
func (s *Searcher) ResourceScores(r *Request, n *cluster.Node) (fit, balance int64) {
	return s.plan(r).Room.Unweighted(n)
}

// shortlist takes the last resorts and those that are not near out of the feasible nodes, unless that would
// leave none. It returns the preferred node that then wins without any scoring, or nil.
func (s *Searcher) shortlist(r *Request, feasible *nodeset.Meet) *cluster.Node {
	if len(r.LastResorts) > 0 {
		feasible.Into(&s.before)
		if (&rules.Avoid{Cluster: s.cluster, Named: r.LastResorts}).Narrow(feasible); feasible.Empty() {
			copy(feasible.Dense(), s.before)
		}
	}
	for _, name := range r.Preferred {
		if n := s.cluster.Node(name); n != nil && feasible.Has(n.Slot) {
			return n
		}
	}
	for _, near := range r.Near {
		all := feasible.Mark()
		if near.Narrow(feasible); !feasible.Empty() {
			break
		}
		feasible.Rewind(all)
	}
	return nil
}

// list returns the feasible nodes as a set, which is good until the next search.
func (s *Searcher) list() nodeset.Set {
	s.feasible.Into(&s.listed)
	return s.listed
}
