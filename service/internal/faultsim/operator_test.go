package faultsim

import (
	"net/netip"
	"time"

	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// maintenance is the key of the one taint.
const maintenance = "maintenance"

// The operator drains, taints, pauses, sets budgets and makes mistakes, all behind the orchestrator's back.
type operator struct{ *world }

func newOperator(w *world) *operator {
	o := &operator{w}
	setup := core.SettingsUpdate{
		ConfirmTimeout: new(40 * time.Second), HeartbeatTimeout: new(30 * time.Second), SilenceToleration: new(40 * time.Second),
		MaxAttempts: new(pick[int32](w, 3, 5)), MaxUnconfirmed: new(pick[int32](w, 0, 0, 2)),
		Profile: new(pick(w, model.ProfileSpread, model.ProfilePack)), RequireSync: new(pick(w, nil, []string{source})),
		PodRanges: &[]model.PodRange{{Prefix: netip.MustParsePrefix("10.0.0.0/18"), NodeBits: 24}},
	}
	w.server.receive(func(r *round) {
		if err := r.UpdateSettings(setup); err != nil {
			w.failf("settings: %v", err)
		}
	})
	w.disturb(time.Minute, o.setBudget)
	w.disturb(5*time.Minute, func() { o.pause(w.chance(50), w.chance(60)) })
	if w.shared {
		o.share()
	}
	o.onAnyNode(3*time.Minute, o.drain)
	o.onAnyNode(6*time.Minute, o.taint)
	o.onAnyNode(5*time.Minute, o.remove)
	return o
}

// onAnyNode gives each command the version that the operator read, so that a late one undoes nothing.
func (o *operator) onAnyNode(mean time.Duration, do func(core.NodeRef)) {
	o.disturb(mean, func() {
		if node := pick(o.world, inOrder(o.server.books.nodes)...); node != nil {
			do(core.NodeRef{Name: node.Name, UID: node.UID, ExpectedVersion: node.Version})
		}
	})
}

func (o *operator) drain(ref core.NodeRef) {
	force := o.chance(30)
	call(o.world, func(r *round) *core.Error {
		r.PlanDrains([]core.NodeRef{ref}, force) // which must leave no trace
		return r.Drain(ref, force).Err
	}, nil)
	o.reopenLater(ref.Name)
}

func (o *operator) taint(ref core.NodeRef) {
	update := core.NodeUpdate{NodeRef: ref, SetTaints: []model.Taint{{Key: maintenance, Effect: model.NoExecute}}}
	call(o.world, func(r *round) *core.Error { return r.UpdateNode(update).Err }, nil)
	o.reopenLater(ref.Name)
}

// reopenLater leaves the node as it is if the faults have stopped by then, so that some drains must
// run to their end.
func (o *operator) reopenLater(name string) {
	update := core.NodeUpdate{NodeRef: core.NodeRef{Name: name}, Cordoned: new(false), RemoveTaints: []model.Taint{{Key: maintenance}}}
	o.after(o.upTo(4*time.Minute), func() {
		if !o.calm {
			call(o.world, func(r *round) *core.Error { return r.UpdateNode(update).Err }, nil)
		}
	})
}

func (o *operator) remove(ref core.NodeRef) {
	o.note("node removed by mistake", ref.Name)
	call(o.world, func(r *round) *core.Error {
		r.letGo[ref.Name] = true
		return r.RemoveNode(ref).Err
	}, nil)
}

func (o *operator) setBudget() {
	app, expected := pick(o.world, apps...), pick[int32](o.world, 3, 5, 8)
	budget := pick(o.world,
		nil,
		&model.Budget{Limit: expected - 2},
		&model.Budget{Limit: 1, CapsUnavailable: true, Expected: expected},
		&model.Budget{Limit: 50, Percent: true, Expected: expected},
	)
	if budget == nil {
		call(o.world, func(r *round) *core.Error { return r.RemoveBudget(keyOf(app)).Err }, nil)
		return
	}
	budget.Key, budget.Selector = keyOf(app), &model.Selector{Labels: model.Labels{{Key: "app", Value: app}}}
	call(o.world, func(r *round) *core.Error { return r.SetBudget(budget).Err }, nil)
}

func (o *operator) pause(placements, evictions bool) {
	o.setPauses(placements, evictions)
	o.after(o.upTo(90*time.Second), o.resume)
}

func (o *operator) setPauses(placements, evictions bool) {
	update := core.SettingsUpdate{ExpectedVersion: o.server.books.settings.Version, PausePlacements: &placements, PauseEvictions: &evictions}
	call(o.world, func(r *round) *core.Error { return r.UpdateSettings(update) }, nil)
}

// tidyUp lifts the pauses and, once nothing more can be on its way, the taints. As in Kubernetes, a pod
// that tolerates a taint for a while may be placed under it again and again, and so never comes to rest.
func (o *operator) tidyUp() {
	o.resume()
	o.after(maxDelay+2*time.Minute, func() {
		for _, node := range inOrder(o.server.books.nodes) {
			update := core.NodeUpdate{NodeRef: core.NodeRef{Name: node.Name}, RemoveTaints: []model.Taint{{Key: maintenance}}}
			call(o.world, func(r *round) *core.Error { return r.UpdateNode(update).Err }, nil)
		}
	})
}

// resume keeps trying for as long as a pause may yet be on its way.
func (o *operator) resume() {
	for wait := time.Duration(0); wait <= maxDelay+2*time.Minute; wait += 20 * time.Second {
		o.after(wait, func() {
			if settings := o.server.books.settings; settings.PausePlacements || settings.PauseEvictions {
				o.setPauses(false, false)
			}
		})
	}
}
