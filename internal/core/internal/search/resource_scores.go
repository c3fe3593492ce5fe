package search

import "github.com/berth-scheduler/berth/internal/core/internal/cluster"

// ResourceScores returns the scores, from 0 to 100, that depend on one node alone.
func (s *Searcher) ResourceScores(r *Request, n *cluster.Node) (fit, balance int64) {
	return s.plan(r).Room.Unweighted(n)
}
