package core

import (
	"cmp"
	"iter"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/internal/cluster"
	"github.com/berth-scheduler/berth/internal/core/internal/search"
	"github.com/berth-scheduler/berth/internal/core/internal/share"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// maxSetAside returns for how many pods room may be set aside before no further party gets any. It is idle
// meanwhile, and in a full cluster every pod has waited long.
func (s *Scheduler) maxSetAside() int { return max(s.cluster.Size()/20, 2) }

// A waiter is the judge that evicts nobody, and prices each pod by when it is expected to end.
type waiter struct {
	*review
	// kept is the nodes on which the party has room set aside already.
	kept map[*cluster.Node]bool
}

func (w waiter) candidates(*share.Shortage) iter.Seq[*pod] {
	return func(yield func(*pod) bool) {
		for n := range w.cluster.Nodes() {
			for _, held := range n.Pods {
				if p := w.podOf(held); p != nil && !yield(p) {
					return
				}
			}
		}
	}
}

// price expects a pod that does not say, or has overrun, to go on for as long again. One that never ends
// thus grows ever dearer to wait for. Room that has been gathered is given up only for half the wait.
func (w waiter) price(p *cluster.Pod) (price, bool) {
	end := statedEnd(p.Record)
	if end <= w.now {
		end = w.now + max(w.now-cmp.Or(end, p.Record.StartedAt, p.Record.AssignedAt), 0)
	}
	if w.kept[p.Node] {
		end -= (end - w.now) / 2
	}
	return price{2: int64(end)}, (p.Record.State == model.Assigned || p.Record.State == model.Running) && !p.Class.BelongsToNode
}

func (waiter) admit(*pod, loss) (ok bool, whole share.Charge) { return true, nil }
func (waiter) mayRelieve(*share.Shortage) bool                { return true }

// statedEnd returns zero for a placed pod that does not say how long it runs.
func statedEnd(record *model.Pod) model.Time {
	if record.Spec.ExpectedDuration == 0 {
		return 0
	}
	return cmp.Or(record.StartedAt, record.AssignedAt).Add(record.Spec.ExpectedDuration)
}

// setAsideFor sets room aside for a party that has waited too long, or chooses that room again. It reports
// whether it changed anything.
func (r *review) setAsideFor(party *party) bool {
	since, timeout := party.lead.Record.WaitingSince, r.settings.StarvationTimeout
	nominees := party.nominees()
	switch renewing := len(nominees) > 0; {
	case renewing && timeout > 0 && r.setAsideStands(nominees):
		return false
	case !renewing && !r.maySetAside(since):
		r.awaitStarvation(since)
		return false
	}
	var room clearance
	if timeout > 0 && !r.isAtImpasse(party) {
		w := waiter{r, map[*cluster.Node]bool{}}
		for _, p := range nominees {
			w.kept[r.nominatedNode(p)] = true
		}
		room = r.clearFor(party, func() judge { return w }, shortlists{}, r.forecastFor(party))
	}
	if len(nominees) == 0 {
		// A pod that takes only one departure from a node, and one from under a limit, gets that room in its
		// turn: nothing smaller can nibble at it.
		if r.tried += len(room.seats); len(room.seats) <= 1 && room.forLimits <= 1 && len(room.leavers)-room.forLimits <= 1 {
			return false
		}
	}
	// Each choice stands for as long as the party has waited, so one will outlast the pods that it waits for.
	nomination := model.Nomination{SetAside: true, Until: r.now + max(r.now-since, model.Time(timeout))}
	for _, p := range room.leavers {
		if end := statedEnd(p.Record); end > r.now {
			nomination.ReadyAt = max(nomination.ReadyAt, end)
		}
	}
	r.nominate(party, room.seats, nomination)
	return true
}

// forecastFor returns nil for a party that clears node after node, or that has prices of its own.
func (r *review) forecastFor(party *party) *forecast {
	if party.gang != nil || party.lead.Record.Nomination != nil {
		return nil
	}
	if r.forecast == nil {
		r.forecast = r.newForecast()
	}
	return r.forecast
}

// maySetAside reports whether a party that has waited since some time may have room set aside.
func (r *review) maySetAside(since model.Time) bool {
	timeout := r.settings.StarvationTimeout
	return timeout > 0 && since.Add(timeout) <= r.now && r.tried < r.places
}

func (r *review) awaitStarvation(since model.Time) {
	if timeout := r.settings.StarvationTimeout; timeout > 0 {
		r.lookAgainAt(since.Add(timeout))
	}
}

func (r *review) setAsideStands(nominees []*pod) bool {
	r.lookAgainAt(nominees[0].Record.Nomination.Until)
	return !slices.ContainsFunc(nominees, func(p *pod) bool {
		request := r.request(p.Record, p.Class)
		r.effort += effortOfSearch
		return p.Record.Nomination.Until <= r.now || r.searcher.Prospect(&request, r.nominatedNode(p)) == search.Hopeless
	})
}

func (s *Scheduler) nominatedNode(p *pod) *cluster.Node {
	return s.cluster.Node(p.Record.Nomination.Node)
}
