package core

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/internal/cluster"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// criticalPriority is where Kubernetes' system priorities begin. The kubelet never evicts such pods.
const criticalPriority = 2_000_000_000

// Pressure says that a node is short of something.
type Pressure struct {
	Kind  model.PressureKind
	Usage []PodUsage // each pod once
	// Excess is how much must be freed. Zero means one pod at a time.
	Excess int64
}

// PodUsage is how much one pod uses.
type PodUsage struct {
	PodRef
	Amount int64
}

// A consumer is a pod with what it uses, and how far that is over its request.
type consumer struct {
	*pod
	used, over int64
}

// relieve evicts enough pods to end a pressure, and returns those that are to stop. The ones that are
// stopping or have just stopped count, so that a late heartbeat takes no more. Budgets do not bind, as otherwise
// the kernel would choose.
func (s *Scheduler) relieve(n *cluster.Node, pressure *Pressure) (stopping []*pod) {
	consumers := s.consumers(n, pressure)
	excess := max(pressure.Excess, 1)
	free := func(amount int64) {
		if excess = max(excess-amount, 0); pressure.Excess == 0 {
			excess = 0
		}
	}
	take := func(c consumer) {
		stopping = append(stopping, c.pod)
		free(c.used)
	}
	for _, amount := range s.justFreed(n, pressure.Usage) {
		free(amount)
	}
	for _, c := range consumers {
		if c.Is(cluster.Vacating) {
			take(c)
		}
	}
	for _, c := range consumers {
		if excess > 0 && c.used > 0 && c.Is(cluster.Evictable) && c.Priority() < criticalPriority && !s.settings.PauseEvictions {
			s.evict(c.pod, model.NodePressure, fmt.Sprintf("node %s is under %s pressure", n.Name, pressure.Kind))
			take(c)
		}
	}
	return stopping
}

// justFreed returns the usage that is listed for pods which have left the node since about the last heartbeat.
func (s *Scheduler) justFreed(n *cluster.Node, usage []PodUsage) (amounts []int64) {
	lately := s.now.Add(-s.settings.HeartbeatTimeout)
	var gone map[model.Key]bool
	for _, u := range usage {
		p, err := s.find(u.PodRef)
		if err != nil && gone == nil {
			gone = s.tombstones.latest(func(t *model.Tombstone) bool { return t.At > lately })
		}
		if err != nil && gone[u.Key] || err == nil && p.Record.Node != n.Name && p.Record.WaitingSince > max(lately, p.Record.SubmittedAt) {
			amounts = append(amounts, u.Amount)
		}
	}
	return amounts
}

// consumers returns the listed pods that are on the node, in the order in which the kubelet evicts:
// those that use more than they requested first, then by priority, then by how much more.
func (s *Scheduler) consumers(n *cluster.Node, pressure *Pressure) (consumers []consumer) {
	resource := map[model.PressureKind]string{model.MemoryPressure: model.Memory, model.DiskPressure: model.EphemeralStorage}[pressure.Kind]
	for _, usage := range pressure.Usage {
		if p, err := s.find(usage.PodRef); err == nil && p.isCounted() && p.Node == n {
			requested, _ := p.Record.Spec.Requests.Get(resource)
			consumers = append(consumers, consumer{p, usage.Amount, usage.Amount - requested})
		}
	}
	slices.SortFunc(consumers, func(a, b consumer) int {
		return cmp.Or(
			cmp.Compare(min(max(b.over, 0), 1), min(max(a.over, 0), 1)),
			cmp.Compare(a.Priority(), b.Priority()),
			cmp.Compare(b.over, a.over),
			byAssignment(b.pod, a.pod),
		)
	})
	return consumers
}
