package core

import (
	"time"

	"github.com/berth-scheduler/berth/internal/core/internal/cluster"
)

// A node that rejects this many pods in a row through its own fault is set aside. Each further fault,
// once it is back, sets it aside for twice as long. A pod that starts clears its record, as does time.
const (
	faultsToSetAside = 3
	firstSetAside    = 10 * time.Second
	maxSetAside      = 10 * time.Minute
	faultMemory      = time.Hour
)

// blameNode counts a fault against a node. While it is set aside, its pods are from before that, and
// say nothing new.
func (s *Scheduler) blameNode(n *cluster.Node, message string) {
	health := n.Record.Health
	if health.SetAsideUntil != 0 {
		return
	}
	if health.LastFaultAt.Add(faultMemory) < s.now {
		health.Faults = 0
	}
	health.Faults, health.LastFault, health.LastFaultAt = health.Faults+1, message, s.now
	if beyond := health.Faults - faultsToSetAside; beyond >= 0 {
		health.SetAsideUntil = s.now.Add(min(firstSetAside<<min(beyond, 8), maxSetAside))
	}
	s.putHealth(n, health)
}

// creditNode notes that a pod has started on a node.
func (s *Scheduler) creditNode(n *cluster.Node) {
	if health := n.Record.Health; health.Faults > 0 && health.SetAsideUntil == 0 {
		health.Faults, health.LastFault, health.LastFaultAt = 0, "", 0
		s.putHealth(n, health)
	}
}
