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

// maxObstaclesInSummary keeps a summary to one short sentence.
const maxObstaclesInSummary = 6

// Diagnosis is why nodes were ruled out. Each node is put down to the first filter that refused it.
type Diagnosis struct {
	cluster   *cluster.Cluster
	filters   []rules.Filter
	obstacles []model.Obstacle
}

// Diagnose returns, from the indexes, why no node is feasible. It returns nil if one is.
func (s *Searcher) Diagnose(r *Request) *Diagnosis {
	d := &Diagnosis{cluster: s.cluster, filters: r.filters(s.plan(r))}
	s.eachRefusal(d.filters, func(filter rules.Filter, refused nodeset.Set) {
		nodes := make([]*cluster.Node, 0, refused.Count())
		for slot := range refused.All() {
			nodes = append(nodes, s.cluster.At(slot))
		}
		d.blame(filter, nodes)
	})
	if !s.feasible.Empty() {
		return nil
	}
	return d
}

// eachRefusal narrows s.feasible by each filter in turn, and reports those that refuse any node.
func (s *Searcher) eachRefusal(filters []rules.Filter, report func(filter rules.Filter, refused nodeset.Set)) {
	s.cluster.All(&s.feasible)
	for _, filter := range filters {
		s.before.Assign(s.feasible.Dense())
		filter.Narrow(&s.feasible)
		if s.before.Drop(s.feasible.Dense()); !s.before.Empty() {
			report(filter, s.before)
		}
	}
}

func (d *Diagnosis) blame(filter rules.Filter, refused []*cluster.Node) {
	if len(refused) == 0 {
		return
	}
	for _, c := range filter.Explain(refused) {
		d.obstacles = append(d.obstacles, model.Obstacle{Rule: filter.Rule(), Nodes: c.Nodes, Message: fmt.Sprint(c.Nodes, " ", c.Predicate())})
	}
	slices.SortStableFunc(d.obstacles, func(a, b model.Obstacle) int { return cmp.Compare(b.Nodes, a.Nodes) })
}

// neverFits reports whether no coming and going of pods could make a node feasible.
func (d *Diagnosis) neverFits() bool {
	for n := range d.cluster.Nodes() {
		if rules.AllPossible(d.filters, n) {
			return false
		}
	}
	return true
}

// String returns one sentence, whose counts add up to the number of nodes.
func (d *Diagnosis) String() string {
	left := d.cluster.Size()
	if left == 0 {
		return "the cluster has no nodes; register one"
	}
	var parts []string
	for i, obstacle := range d.obstacles {
		if i == maxObstaclesInSummary-1 && i < len(d.obstacles)-1 {
			parts = append(parts, fmt.Sprintf("%d fail for other reasons", left))
			break
		}
		parts, left = append(parts, obstacle.Message), left-obstacle.Nodes
	}
	sentence := fmt.Sprintf("0 of %d nodes fit: %s", d.cluster.Size(), strings.Join(parts, ", "))
	if d.neverFits() {
		sentence += "; it can never fit these nodes as they are, even if they were empty"
	}
	return sentence
}
