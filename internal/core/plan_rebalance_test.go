package core_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"sync"
	"testing"

	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/core/model"
)

func neverCancelled() bool { return false }

// TestRebalancePlansCanBeCarriedOut makes plans for random clusters, and carries each out three times: a
// move at a time, a wave at a time, and with other pods competing for the room across restarts.
func TestRebalancePlansCanBeCarriedOut(t *testing.T) {
	var mu sync.Mutex
	moves := map[string]int{}
	t.Cleanup(func() {
		for _, goal := range []string{"empty", "consolidate", "spread", "room", "contested"} {
			if moves[goal] < int(*seeds) {
				t.Errorf("too few moves were checked for %s: %v", goal, moves)
			}
		}
	})
	forEachSeed(t, func(t *testing.T, seed uint64) {
		d := dice{Rand: rand.New(rand.NewPCG(seed, 11))}
		for range 8 {
			d.nodes = pick(d, 4, 8, 20)
			for _, goal := range []string{"empty", "consolidate", "spread", "room"} {
				m := d.driftedCluster(t)
				plan := m.plan(goal)
				m.fork().carryOut(plan, func(i int) int { return i }, false)
				m.fork().carryOut(plan, func(i int) int { return plan.Moves[i].Wave }, false)
				landed := m.fork().carryOut(plan, func(i int) int { return plan.Moves[i].Wave }, true)
				mu.Lock()
				moves[goal], moves["contested"] = moves[goal]+len(plan.Moves), moves["contested"]+landed
				mu.Unlock()
			}
		}
	})
}

// A mover is a cluster, with the operator and the orchestrator that rebalance it.
type mover struct {
	*testing.T
	dice
	s     *core.Scheduler
	store *ledger
	heir  core.PodRef
}

// driftedCluster returns one whose pods were placed before half of its nodes came, and has none waiting.
func (d dice) driftedCluster(t *testing.T) *mover {
	m := &mover{T: t, dice: d, s: core.New(), store: newLedger()}
	m.s.Advance(countingTime)
	m.s.SetProfile(d.profile())
	m.s.SetBudget(d.budget())
	m.s.SetBudget(d.budget())
	if err := m.s.UpdateSettings(core.SettingsUpdate{AutoConfirm: new(true)}); err != nil {
		t.Fatal(err)
	}
	if d.chance(30) {
		m.s.SetNamespace(&model.Namespace{Name: "team", Quota: model.Resources{{Name: model.CPU, Amount: 4000}}})
	}
	for i := range d.nodes / 2 {
		m.s.RegisterNode(d.node(fmt.Sprint("n", i)))
	}
	for i := range d.nodes {
		spec, namespace := d.spec(), d.namespace()
		if spec.NeverPreempts = true; d.chance(15) {
			spec.Group = &model.GroupSpec{Name: fmt.Sprint("job", i), MinSize: 2, RequiredTopology: pick(d, "", "rack")}
		}
		for replica := range 1 + d.IntN(5) {
			m.s.Submit(&model.Pod{Key: model.Key{Namespace: namespace, Name: fmt.Sprint("p", i, "-", replica)}, Spec: spec, DoNotEvict: d.chance(3)})
		}
		m.settle()
		for _, p := range m.store.pods {
			if p.State != model.Running {
				m.s.Release(core.PodRef{Key: p.Key})
			}
		}
	}
	for i := d.nodes / 2; i < d.nodes; i++ {
		m.s.RegisterNode(d.node(fmt.Sprint("n", i)))
	}
	m.settle()
	return m
}

func (m *mover) settle() {
	for m.s.Schedule(100) {
	}
	m.store.apply(m, m.s.Commit())
}

func (m *mover) restart() {
	var err error
	if m.s, err = core.Restore(m.store.snapshot()); err != nil {
		m.Fatal(err)
	}
	m.s.Advance(countingTime)
}

func (m *mover) fork() *mover {
	fork, store := *m, *m.store
	store.pods, store.nodes, store.groups = maps.Clone(store.pods), maps.Clone(store.nodes), maps.Clone(store.groups)
	store.tombstones = slices.Clone(store.tombstones)
	fork.store = &store
	fork.restart()
	return &fork
}

// awaitRoom submits pods until one has to wait, and makes that the heir.
func (m *mover) awaitRoom() {
	for i := 0; ; i++ {
		spec := m.spec()
		spec.NeverPreempts, spec.Requests = true, model.Resources{{Name: model.CPU, Amount: 2000 << (i / 8)}}
		m.heir.Key = model.Key{Namespace: "default", Name: fmt.Sprint("big", i)}
		m.s.Submit(&model.Pod{Key: m.heir.Key, Spec: spec})
		if m.settle(); m.s.Pod(m.heir.Key).State != model.Pending {
			continue
		}
		if plan, _ := m.s.PlanRoom(m.heir, 20, neverCancelled); len(plan.Moves) > 0 || i > 20 {
			return
		}
		m.s.Release(m.heir)
	}
}

func (m *mover) plan(goal string) *model.Rebalance {
	if goal == "room" {
		m.awaitRoom()
	}
	most, names := pick(m.dice, 3, 20, 20), []string{m.nodeName(), m.nodeName(), "n0"}
	ask := func(s *core.Scheduler) (plan *model.Rebalance) {
		switch goal {
		case "empty":
			plan, _ = s.PlanEmptying(names, false, most, neverCancelled)
		case "consolidate":
			plan, _ = s.PlanEmptying(slices.Collect(maps.Keys(m.store.nodes)), true, most, neverCancelled)
		case "spread":
			plan = s.PlanSpreading(func(string, model.Labels) bool { return true }, most, neverCancelled)
		default:
			plan, _ = s.PlanRoom(m.heir, most, neverCancelled)
		}
		return plan
	}
	plan := ask(m.s)
	switch {
	case len(plan.Moves) > most:
		m.Fatalf("%s: %d moves, where %d were allowed", goal, len(plan.Moves), most)
	case goal == "room" && plan.RoomOn == "" && len(plan.Shortfalls) == 0:
		m.Fatal("no room was made, and no reason given")
	case !reflect.DeepEqual(plan, ask(m.s)) || !reflect.DeepEqual(plan, ask(m.fork().s)) || m.s.Commit() != nil:
		m.Fatalf("%s: the plan is not the same again, or after a restart", goal)
	}
	for i, move := range plan.Moves {
		if slices.ContainsFunc(plan.Moves[:i], func(o model.PlannedMove) bool { return o.Wave == move.Wave && o.Pod.Node == move.To }) {
			m.Fatalf("%s: %s may need room that its own wave has yet to free: %+v", goal, move.Pod.Key, plan.Moves)
		}
	}
	return plan
}

// carryOut makes the moves of each batch together, and returns how many pods landed on their destinations.
func (m *mover) carryOut(plan *model.Rebalance, batchOf func(move int) int, contested bool) (landed int) {
	for start, end := 0, 0; start < len(plan.Moves); start = end {
		for end < len(plan.Moves) && batchOf(end) == batchOf(start) {
			end++
		}
		batch := slices.Clone(plan.Moves[start:end])
		for _, move := range batch {
			if m.heir.Name != "" && m.s.Pod(m.heir.Key).State != model.Pending {
				return landed
			}
			if err := m.begin(move); err != nil && contested && start > 0 {
				return landed // nothing was held for it yet
			} else if err != nil {
				m.Fatalf("a move of wave %d in %+v is refused: %v", move.Wave, plan.Moves, err)
			}
		}
		m.Shuffle(len(batch), func(i, j int) { batch[i], batch[j] = batch[j], batch[i] })
		for _, move := range batch {
			if m.land(move, contested) {
				landed++
			}
		}
	}
	if m.heir.Name != "" && len(plan.Moves) > 0 && m.s.Pod(m.heir.Key).State == model.Pending && (!contested || !m.isCrowdedOut(m.heir.Key, plan.RoomOn)) {
		m.Fatalf("room was made on %s, but %s", plan.RoomOn, m.s.WhyPending(m.heir.Key).Reason)
	}
	for _, name := range plan.Emptied {
		stays := func(p *model.Pod) bool { return !p.Spec.BelongsToNode() && p.State != model.Evicting }
		if !contested && slices.ContainsFunc(m.store.holders(m.store.nodes[name]), stays) {
			m.Fatalf("%s was not emptied", name)
		}
	}
	return landed
}

// begin asks for a move, and checks by its own arithmetic that the pod could be spared.
func (m *mover) begin(move model.PlannedMove) *core.Error {
	p := move.Pod
	result := m.s.MovePod(core.PodMove{PodRef: core.PodRef{Key: p.Key}, Assignment: p.Assignment, Destination: move.To, For: m.heir})
	if result.Err != nil {
		return result.Err
	}
	if m.settle(); p.DoNotEvict || p.Spec.BelongsToNode() || !result.Changed {
		m.Fatalf("%s should not have been moved", p.Key)
	}
	for _, budget := range m.store.budgets {
		if status := m.store.budgetStatus(budget); budget.Namespace == p.Namespace && budget.Selector.Matches(p.Spec.Labels) && status.Available < status.Required {
			m.Fatalf("moving %s leaves budget %s at %+v", p.Key, budget.Key, status)
		}
	}
	if group := p.Spec.Group; group != nil {
		members := m.s.GroupMembers(model.Key{Namespace: p.Namespace, Name: group.Name})
		if running := slices.DeleteFunc(members, func(p *model.Pod) bool { return p.State != model.Running }); len(running) < int(group.MinSize) {
			m.Fatalf("moving %s leaves its group with %d", p.Key, len(running))
		}
	}
	return nil
}

// land stops a pod, and reports whether it started on its destination. Only its own rules may prevent that.
func (m *mover) land(move model.PlannedMove, contested bool) bool {
	key := move.Pod.Key
	if contested {
		m.compete(move)
	}
	excused := contested && m.isCrowdedOut(key, move.To)
	if err := m.s.Report(core.Report{PodRef: core.PodRef{Key: key}, Assignment: move.Pod.Assignment, Outcome: core.Stopped}).Err; err != nil {
		m.Fatal(err)
	}
	if contested {
		m.store.apply(m, m.s.Commit())
		m.restart()
	}
	m.settle()
	p := m.store.pods[key]
	if p.Node != move.To && !excused && (!contested || !m.isCrowdedOut(key, move.To)) {
		m.Fatalf("%s was moved to %s, and is %+v\nspec: %+v", key, move.To, p.Status, *p.Spec)
	} else if p.Node == move.To && !contested {
		m.store.checkRoom(m, p)
	}
	return p.Node == move.To
}

// compete fills both nodes of a move with pods that outrank it, and leaves more of them waiting.
func (m *mover) compete(move model.PlannedMove) {
	for i := range 8 {
		like := move.Pod.Spec
		if m.heir.Name != "" && i%2 == 1 {
			like = m.s.Pod(m.heir.Key).Spec
		}
		spec := &model.PodSpec{
			Labels: model.Labels{{Key: "app", Value: "rival"}}, Priority: 1000, NeverPreempts: true, Tolerations: model.Tolerations{{AnyValue: true}},
			Requests: pick(m.dice, like.Requests, m.requests()), Devices: like.Devices, Ports: like.Ports, NodeName: []string{move.To, move.Pod.Node}[i%2],
		}
		m.s.Submit(&model.Pod{Key: model.Key{Namespace: "rivals", Name: fmt.Sprint(move.Pod.Name, "-", i)}, Spec: spec})
	}
	m.settle()
	m.restart()
}

// isCrowdedOut reports whether a pod's own spread, limits or affinity keep it off a node. Those bind only
// the pod that has them, so no hold can keep others from upsetting them.
func (m *mover) isCrowdedOut(key model.Key, node string) bool {
	e, err := m.s.Explain(core.PodRef{Key: key})
	if err != nil {
		m.Fatal(err)
	}
	spec := m.s.Pod(key).Spec
	return slices.ContainsFunc(e.Verdicts, func(v model.Verdict) bool {
		return v.Node == node && (v.RejectedBy == "PodTopologySpread" || v.RejectedBy == "PodLimits" ||
			v.RejectedBy == "InterPodAffinity" && len(spec.PodAffinity.Required) > 0)
	})
}

// moveCommand moves a pod anywhere, or makes a plan, which must leave no trace.
func (h *history) moveCommand(placed, waiting []*model.Pod) {
	p := pick(h.dice, placed...)
	move := core.PodMove{PodRef: core.PodRef{Key: p.Key}, Assignment: p.Assignment}
	if len(waiting) > 0 && h.chance(30) {
		move.For.Key = pick(h.dice, waiting...).Key
	}
	switch h.IntN(12) {
	case 0:
		_, _ = h.main.PlanEmptying([]string{h.nodeName(), p.Node}, h.chance(50), 10, neverCancelled)
	case 1:
		h.main.PlanSpreading(func(string, model.Labels) bool { return true }, 10, neverCancelled)
	case 2, 3:
		_, _ = h.main.PlanRoom(move.For, 10, neverCancelled)
	default:
		for range 3 {
			move.Destination = h.nodeName()
			h.both(func(s *core.Scheduler) any { return s.MovePod(move) })
		}
	}
}
