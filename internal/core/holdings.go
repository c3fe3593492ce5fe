package core

import (
	"maps"
	"math"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/internal/cluster"
	"github.com/berth-scheduler/berth/internal/core/internal/share"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// A holding is the classes of one queue that have evictable pods, and are charged for the same resources.
// Most claims can be judged against it as a whole.
type holding struct {
	queue   *share.Queue
	classes []*cluster.Class
	// lowest and least are no more than any class's priority and charge. A claim that may not take those may take no pod.
	lowest int32
	least  share.Charge
	// ripe is the classes with a pod that another queue may reclaim. The next will have one when it ripens.
	ripe   []*cluster.Class
	ripens model.Time
}

// holdings lists them in an order that a restore keeps. Evictions leave the list too full, which does no harm.
func (s *Scheduler) holdings() []*holding {
	byKey, key := map[string]*holding{}, []byte(nil)
	for class := range s.cluster.Classes() {
		ripens := s.ripening(class)
		if ripens == 0 {
			continue
		}
		queue, charge := class.Account.Queue, class.Account.Least()
		key = charge.AppendNames(append(key[:0], queue.Record.Name...))
		h := byKey[string(key)]
		if h == nil {
			h = &holding{queue: queue, lowest: math.MaxInt32, least: slices.Clone(charge)}
			byKey[string(key)] = h
		}
		h.classes, h.lowest = append(h.classes, class), min(h.lowest, class.Spec.Priority)
		h.least.LowerTo(charge)
		switch {
		case class.BelongsToNode:
		case ripens <= s.now:
			h.ripe = append(h.ripe, class)
		default:
			h.ripens = earliest(h.ripens, ripens)
		}
	}
	list := make([]*holding, 0, len(byKey))
	for _, key := range slices.Sorted(maps.Keys(byKey)) {
		list = append(list, byKey[key])
	}
	return list
}

// ripening returns when the first of a class's evictable pods is ripe, or zero if it has none.
// If some are ripe already, the time may be that of any of those.
func (s *Scheduler) ripening(class *cluster.Class) (first model.Time) {
	for _, p := range class.Pods {
		if !p.Is(cluster.Evictable) {
			continue
		}
		if first = earliest(first, ripeAt(p)); first <= s.now {
			break
		}
	}
	return first
}

// ripeAt returns when a pod has run for its queue's minimum. Even with no minimum it runs for an instant,
// or on a clock that stands still evictions could go round for ever.
func ripeAt(p *cluster.Pod) model.Time {
	since := p.Started
	if since == math.MaxInt64 {
		since = p.Record.AssignedAt
	}
	return since.Add(max(p.Class.Account.Queue.Record.MinRunTime, 1))
}
