package search

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/core/internal/cluster"
	"github.com/berth-scheduler/berth/internal/core/internal/nodeset"
	"github.com/berth-scheduler/berth/internal/core/internal/rules"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// Scan judges the pod against every node, without any index.
func (s *Searcher) Scan(r *Request) *model.Explanation {
	// The plan is its own, since surveys leave large counts in the filters.
	s.cluster.TrimCaches()
	plan := rules.NewPlan(s.cluster, r.Class, r.Profile)
	d := &Diagnosis{cluster: s.cluster, filters: r.filters(plan)}
	feasible := slices.Collect(s.cluster.Nodes())
	var rejected []model.Verdict
	for _, filter := range d.filters {
		if peer, ok := filter.(rules.PeerFilter); ok {
			peer.Survey()
		}
		var refused []*cluster.Node
		feasible = slices.DeleteFunc(feasible, func(n *cluster.Node) bool {
			if filter.Admits(n) {
				return false
			}
			refused = append(refused, n)
			reason := filter.Explain([]*cluster.Node{n})[0].Predicate()
			rejected = append(rejected, model.Verdict{Node: n.Name, RejectedBy: filter.Rule(), Reason: reason})
			return true
		})
		d.blame(filter, refused)
	}
	slices.SortFunc(rejected, func(a, b model.Verdict) int { return strings.Compare(a.Node, b.Node) })

	e := &model.Explanation{Feasible: len(feasible), Obstacles: d.obstacles}
	if len(feasible) == 0 {
		e.NeverFits, e.Summary, e.Verdicts = d.neverFits(), d.String(), rejected
		return e
	}
	verdicts := score(plan, feasible)
	var why string
	e.Chosen, why = s.choose(r, plan, feasible, verdicts)
	e.Summary = fmt.Sprintf("%d of %d nodes fit; %s %s", len(feasible), s.cluster.Size(), e.Chosen, why)
	slices.SortStableFunc(verdicts, func(a, b model.Verdict) int {
		return cmp.Or(cmp.Compare(b.Score, a.Score), isFirst(a.Node == e.Chosen, b.Node == e.Chosen))
	})
	e.Verdicts = append(verdicts, rejected...)
	return e
}

func isFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return +1
}

// score returns a verdict for each of the nodes, which must be all the feasible ones.
func score(plan *rules.Plan, nodes []*cluster.Node) []model.Verdict {
	verdicts := make([]model.Verdict, len(nodes))
	add := func(v *model.Verdict, s model.RuleScore) {
		if s.Score != 0 {
			v.Score, v.Scores = v.Score+s.Score, append(v.Scores, s)
		}
	}
	for _, scorer := range plan.Scorers {
		raw := scorer.Raw(nodes)
		scorer.Normalize(raw)
		for i := range nodes {
			add(&verdicts[i], model.RuleScore{Rule: scorer.Rule(), Score: scorer.Weight * int64(raw[i])})
		}
	}
	for i, n := range nodes {
		verdicts[i].Node = n.Name
		for _, s := range plan.Room.Scores(n) {
			add(&verdicts[i], s)
		}
	}
	return verdicts
}

// choose returns the winner among the feasible nodes, and the end of a sentence that says why.
func (s *Searcher) choose(r *Request, plan *rules.Plan, feasible []*cluster.Node, verdicts []model.Verdict) (node, why string) {
	set := make(nodeset.Set, len(s.cluster.Live()))
	for _, n := range feasible {
		set.Put(n.Slot, true)
	}
	s.cluster.All(&s.feasible)
	s.feasible.Keep(set)
	if n := s.shortlist(r, &s.feasible); n != nil {
		return n.Name, "is the first of the pod's preferred nodes that does"
	}
	set = s.list()
	why = "scores best"
	if set.Count() < len(feasible) {
		feasible = slices.DeleteFunc(slices.Clone(feasible), func(n *cluster.Node) bool { return !set.Has(n.Slot) })
		verdicts, why = score(plan, feasible), "scores best of those that have not rejected the pod"
		if len(r.Near) > 0 {
			why = "scores best of those nearest to the pod's group"
		}
	}
	best := slices.MaxFunc(verdicts, func(a, b model.Verdict) int { return cmp.Compare(a.Score, b.Score) }).Score
	var winner *cluster.Node
	turn, ties := s.cluster.TurnAfter(r.LastZone), 0
	for i, n := range feasible {
		if verdicts[i].Score != best {
			continue
		}
		if ties++; winner == nil || turn.Before(n, winner) {
			winner = n
		}
	}
	if ties > 1 {
		why = fmt.Sprintf("is next in turn of the %d that score best", ties)
	}
	return winner.Name, why
}
