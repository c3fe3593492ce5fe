package rules

import "github.com/berth-scheduler/berth/internal/core/internal/cluster"

// Unweighted returns the two parts of Scores before their weights.
func (r *Room) Unweighted(n *cluster.Node) (fit, balance int64) {
	room := &r.cluster.Rooms()[n.Slot]
	return min(max(r.fitScore(room, n), 0), maxScore), min(max(r.balanceScore(room), 0), maxScore)
}
