package core_test

import (
	"cmp"
	"fmt"
	"net/netip"
	"time"

	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/core/model"
)

func (h *history) command() {
	waiting := h.podsWhere(func(p *model.Pod) bool { return p.State == model.Pending })
	placed := h.podsWhere(func(p *model.Pod) bool { return p.State != model.Pending })
	evicting := h.podsWhere(func(p *model.Pod) bool { return p.State == model.Evicting })
	switch roll := h.IntN(100); {
	case roll < 48 && len(waiting) > 8:
		ref := core.PodRef{Key: pick(h.dice, waiting...).Key}
		h.both(func(s *core.Scheduler) any { return s.Release(ref) })
	case roll < 48:
		h.submit(placed)
	case roll < 58 && len(evicting) > 0:
		h.podCommand(pick(h.dice, evicting...))
	case roll < 64 && len(placed) > 0:
		h.moveCommand(placed, waiting)
	case roll < 80 && len(placed) > 0:
		h.podCommand(pick(h.dice, placed...))
	case roll < 83 && len(waiting) > 0:
		h.podCommand(pick(h.dice, waiting...))
	case roll < 94:
		h.nodeCommand(h.nodeName(), placed)
	default:
		h.clusterCommand()
	}
}

func (h *history) submit(placed []*model.Pod) {
	h.submitted++
	pod := model.Pod{
		Key: model.Key{Namespace: h.namespace(), Name: fmt.Sprint("p", h.submitted)}, UID: fmt.Sprint("u", h.submitted),
		Spec: pick(h.dice, h.specs...), Requeue: h.chance(80), DoNotEvict: h.chance(8), Owners: []string{h.app()},
		WaitDeadline: pick(h.dice, 0, 0, 0, 0, 3*time.Minute), GracePeriod: pick(h.dice, 0, 10*time.Minute),
	}
	if h.chance(30) {
		pod.Spec = h.spec()
	}
	if h.chance(10) {
		pod.PreferredNodes = []string{h.nodeName(), h.nodeName()}
	}
	if h.chance(10) {
		pod.AvoidNodes = []string{h.nodeName(), h.nodeName()}
	}
	if h.chance(3) {
		pod.Gates = []string{"approval"}
	}
	if h.chance(12) && len(placed) > 0 {
		old := pick(h.dice, placed...)
		pod.Namespace, pod.Replaces, pod.Spec = old.Namespace, old.Name, old.Spec
	}
	if h.chance(10) {
		wait := pick(h.dice, 0, 2*time.Second)
		h.both(func(s *core.Scheduler) any { return s.Place(core.PlaceRequest{Pod: new(pod), Wait: wait}) })
		return
	}
	if h.chance(10) {
		pod.Status, pod.Gates = h.runningOn(h.nodeName(), pod.Spec), nil
	}
	h.both(func(s *core.Scheduler) any { return s.Submit(new(pod)) })
}

func (d dice) runningOn(node string, spec *model.PodSpec) model.Status {
	status := model.Status{State: model.Running, Node: node}
	for _, port := range spec.Ports {
		if port.Port == 0 {
			status.DynamicPorts = append(status.DynamicPorts, uint16(79+len(status.DynamicPorts)))
		}
	}
	return status
}

func (h *history) podCommand(p *model.Pod) {
	ref := core.PodRef{Key: p.Key, UID: p.UID}
	switch roll := h.IntN(20); {
	case roll < 4:
		h.both(func(s *core.Scheduler) any { return s.Release(ref) })
	case roll < 8:
		update := pick(h.dice,
			core.PodUpdate{SetLabels: h.podLabels()}, core.PodUpdate{Priority: new(h.priority())}, core.PodUpdate{SetRequests: h.requests()},
			core.PodUpdate{DoNotEvict: new(h.chance(30))})
		update.PodRef, update.RemoveGates = ref, p.Gates
		h.both(func(s *core.Scheduler) any { return s.UpdatePod(update) })
	case roll < 9:
		fact := *p
		fact.Status, fact.Gates = h.runningOn(cmp.Or(pick(h.dice, p.Node, ""), h.nodeName()), p.Spec), nil
		h.both(func(s *core.Scheduler) any { return s.Submit(new(fact)) })
	default:
		report := core.Report{
			PodRef: ref, Assignment: p.Assignment, Outcome: pick(h.dice, core.Started, core.Started, core.Rejected, core.Stopped),
			Cause: pick(h.dice, model.NodeBusy, model.NodeFault), NotReady: h.chance(10),
		}
		if p.Eviction != nil && h.chance(30) {
			report.Outcome, report.Eviction = core.Refused, p.Eviction.ID
		} else if p.Resize != nil && h.chance(60) {
			report.Outcome, report.Resize = core.Resized, p.Resize.ID
		}
		h.both(func(s *core.Scheduler) any { return s.Report(report) })
	}
}

func (h *history) nodeCommand(name string, placed []*model.Pod) {
	ref := core.NodeRef{Name: name}
	switch roll := h.IntN(16); {
	case roll < 2 && h.ledger.nodes[name] != nil:
		node := h.withOtherHealth(h.ledger.nodes[name].NodeSpec)
		h.both(func(s *core.Scheduler) any { return s.RegisterNode(node) })
	case roll < 6:
		node := h.node(name)
		node.UID = pick(h.dice, "", "a", "a", "b", "c")
		h.both(func(s *core.Scheduler) any { return s.RegisterNode(node) })
	case roll < 8:
		h.both(func(s *core.Scheduler) any { return s.RemoveNode(ref) })
	case roll < 9:
		force := h.chance(30)
		h.both(func(s *core.Scheduler) any { return s.Drain(ref, force) })
	case roll < 10:
		// Only one of the two makes the plan, so that any trace which it leaves will show.
		h.main.PlanDrains([]core.NodeRef{ref, {Name: h.nodeName()}}, h.chance(30))
	case roll < 11:
		beat := core.Heartbeat{NodeRef: ref}
		if h.chance(40) {
			beat.Pressures = []core.Pressure{{Kind: model.MemoryPressure}}
			for _, p := range placed {
				beat.Pressures[0].Usage = append(beat.Pressures[0].Usage, core.PodUsage{PodRef: core.PodRef{Key: p.Key}, Amount: h.Int64N(1 << 30)})
			}
		}
		h.both(func(s *core.Scheduler) any { return s.Heartbeat(beat) })
	default:
		update := core.NodeUpdate{NodeRef: ref, Cordoned: new(h.chance(20)), RemoveTaints: []model.Taint{h.taint()}}
		if h.chance(40) {
			update.SetLabels, update.SetTaints = h.nodeLabels(), []model.Taint{h.taint()}
		}
		h.both(func(s *core.Scheduler) any { return s.UpdateNode(update) })
	}
}

func (h *history) clusterCommand() {
	switch roll := h.IntN(14); {
	case roll < 2:
		ns := &model.Namespace{Name: h.namespace(), Labels: model.Labels{{Key: "env", Value: pick(h.dice, "prod", "dev")}}}
		h.both(func(s *core.Scheduler) any { return s.SetNamespace(ns) })
	case roll < 6:
		budget := h.budget()
		h.both(func(s *core.Scheduler) any { return s.SetBudget(budget) })
	case roll < 7:
		key := h.budget().Key
		h.both(func(s *core.Scheduler) any { return s.RemoveBudget(key) })
	case roll < 8:
		profile := h.profile()
		h.both(func(s *core.Scheduler) any { return s.SetProfile(profile) })
	case roll < 9:
		owner := model.Key{Namespace: "team", Name: h.app()}
		h.both(func(s *core.Scheduler) any { return s.ReleaseOwner(owner) })
	default:
		h.set(core.SettingsUpdate{
			Profile: new(pick(h.dice, model.ProfileSpread, model.ProfilePack, model.ProfilePackGPU)), AutoConfirm: new(h.chance(40)),
			PausePlacements: new(h.chance(5)), PauseEvictions: new(h.chance(10)), MaxUnconfirmed: new(pick[int32](h.dice, 0, 0, 0, 2)),
			Overcommit: new(pick(h.dice, nil, nil, model.Resources{{Name: model.CPU, Amount: 1500}})),
			PodRanges:  new(pick(h.dice, nil, []model.PodRange{{Prefix: netip.MustParsePrefix("10.0.0.0/16"), NodeBits: 24}})),
		})
	}
}

func (h *history) set(update core.SettingsUpdate) {
	h.both(func(s *core.Scheduler) any { return s.UpdateSettings(update) })
}
