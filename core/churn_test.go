package core_test

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/berth-scheduler/berth/core"
	"github.com/berth-scheduler/berth/core/model"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first seed of the property tests")
	seeds     = flag.Uint64("seeds", 24, "how many seeds the property tests try")
)

func forEachSeed(t *testing.T, test func(t *testing.T, seed uint64)) {
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			t.Parallel()
			test(t, seed)
		})
	}
}

// TestChurn runs random histories, and checks at each decision that:
//   - it goes to the first pod in the queue that fits, so no parked pod was left asleep;
//   - the indexed search chose the node that the plain scan does;
//   - it over-assigns nothing;
//   - a second scheduler, which keeps being restored and has next to no cache, does just the same.
func TestChurn(t *testing.T) {
	forEachSeed(t, func(t *testing.T, seed uint64) {
		h := newHistory(t, seed)
		for range 250 {
			h.round()
		}
		if h.decisions < 10 {
			t.Errorf("only %d decisions were checked", h.decisions)
		}
	})
}

type history struct {
	*testing.T
	dice
	ledger      *ledger
	main, other *core.Scheduler
	now         model.Time
	specs       []*model.PodSpec
	submitted   int
	decisions   int
}

func newHistory(t *testing.T, seed uint64) *history {
	h := &history{T: t, dice: dice{Rand: rand.New(rand.NewPCG(seed, 0))}, ledger: newLedger(), main: core.New(0), other: core.New(0)}
	h.nodes = pick(h.dice, 4, 8, 20, 70, 150)
	for range 12 {
		h.specs = append(h.specs, h.spec())
	}
	h.advance(time.Hour)
	for i := range h.nodes * 4 / 5 {
		node := h.node(fmt.Sprint("n", i))
		h.both(func(s *core.Scheduler) any { return s.RegisterNode(node) })
	}
	h.commit()
	return h
}

// both gives the two schedulers the same command, which must have the same result.
func (h *history) both(command func(*core.Scheduler) any) {
	h.Helper()
	if a, b := command(h.main), command(h.other); !reflect.DeepEqual(a, b) {
		h.Fatalf("the restored scheduler differs:\n%+v\n%+v", a, b)
	}
}

func (h *history) advance(d time.Duration) {
	h.now = h.now.Add(d)
	h.main.Advance(h.now)
	h.other.Advance(h.now)
}

func (h *history) commit() *core.Changes {
	h.Helper()
	changes := h.main.Commit()
	if other := h.other.Commit(); !reflect.DeepEqual(changes, other) {
		h.Fatalf("the restored scheduler's changes differ:\n%+v\n%+v", changes, other)
	}
	h.ledger.apply(h, changes)
	return changes
}

func (h *history) round() {
	if h.chance(10) {
		var err error
		if h.other, err = core.RestoreWithCache(h.ledger.snapshot(), pick(h.dice, 0, 8<<10, 1<<20)); err != nil {
			h.Fatal(err)
		}
	}
	h.advance(pick(h.dice, 0, 0, 0, time.Second, time.Minute))
	for range 1 + h.IntN(4) {
		h.command()
	}
	h.commit()
	for h.chance(85) && h.decide() {
	}
}

// decide lets the schedulers make one decision, checks it, and reports whether there was one.
func (h *history) decide() bool {
	next, node := h.expected()
	last := h.ledger.head.LastAssignment
	h.both(func(s *core.Scheduler) any { return s.Schedule(1) })
	h.commit()
	if next == nil {
		if h.ledger.head.LastAssignment != last {
			h.Fatal("a pod was placed, though the scan finds no node for any")
		}
		return false
	}
	placed := h.ledger.pods[next.Key]
	if placed == nil || placed.Node != node {
		h.Fatalf("the scan puts %s on %s, but it became %+v\nspec: %+v", next.Key, node, placed, *next.Spec)
	}
	h.ledger.checkRoom(h, placed)
	h.decisions++
	return true
}

// expected returns the first waiting pod that the plain scan finds a node for.
func (h *history) expected() (*model.Pod, string) {
	waiting := h.podsWhere(func(p *model.Pod) bool { return p.State == model.Pending })
	slices.SortStableFunc(waiting, func(a, b *model.Pod) int { return cmp.Compare(b.Spec.Priority, a.Spec.Priority) })
	for _, p := range waiting {
		e, err := h.main.Explain(core.PodRef{Key: p.Key})
		if err != nil {
			h.Fatal(err)
		}
		if e.Chosen != "" {
			return p, e.Chosen
		}
		if reason := h.main.WhyPending(p.Key).Reason; reason != e.Summary {
			h.Fatalf("%s: the indexes say %q, the scan %q", p.Key, reason, e.Summary)
		}
	}
	return nil, ""
}

// podsWhere returns committed pods, oldest first.
func (h *history) podsWhere(keep func(*model.Pod) bool) []*model.Pod {
	pods := slices.DeleteFunc(slices.Collect(maps.Values(h.ledger.pods)), func(p *model.Pod) bool { return !keep(p) })
	slices.SortFunc(pods, func(a, b *model.Pod) int { return cmp.Compare(a.Sequence, b.Sequence) })
	return pods
}

func (h *history) command() {
	waiting := h.podsWhere(func(p *model.Pod) bool { return p.State == model.Pending })
	placed := h.podsWhere(func(p *model.Pod) bool { return p.State != model.Pending })
	switch roll := h.IntN(100); {
	case roll < 50 && len(waiting) > 8:
		ref := core.PodRef{Key: pick(h.dice, waiting...).Key}
		h.both(func(s *core.Scheduler) any { return s.Release(ref) })
	case roll < 50:
		h.submit()
	case roll < 85 && len(placed) > 0:
		h.podCommand(pick(h.dice, placed...))
	case roll < 87 && len(waiting) > 0:
		h.podCommand(pick(h.dice, waiting...))
	case roll < 97:
		h.nodeCommand(h.nodeName())
	case roll < 99:
		ns := &model.Namespace{Name: h.namespace(), Labels: model.Labels{{Key: "env", Value: pick(h.dice, "prod", "dev")}}}
		h.both(func(s *core.Scheduler) any { return s.SetNamespace(ns) })
	default:
		update := core.SettingsUpdate{Profile: new(pick(h.dice, model.ProfileSpread, model.ProfilePack)), AutoConfirm: new(h.chance(30))}
		h.both(func(s *core.Scheduler) any { return s.UpdateSettings(update) })
	}
}

func (h *history) submit() {
	h.submitted++
	pod := model.Pod{
		Key: model.Key{Namespace: h.namespace(), Name: fmt.Sprint("p", h.submitted)}, UID: fmt.Sprint("u", h.submitted),
		Spec: pick(h.dice, h.specs...), Requeue: h.chance(80),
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
	if h.chance(10) {
		wait := pick(h.dice, 0, 2*time.Second)
		h.both(func(s *core.Scheduler) any { return s.Place(core.PlaceRequest{Pod: new(pod), Wait: wait}) })
		return
	}
	if h.chance(10) {
		pod.State, pod.Node = model.Running, h.nodeName()
	}
	h.both(func(s *core.Scheduler) any { return s.Submit(new(pod)) })
}

func (h *history) podCommand(p *model.Pod) {
	ref := core.PodRef{Key: p.Key, UID: p.UID}
	switch roll := h.IntN(10); {
	case roll < 3:
		h.both(func(s *core.Scheduler) any { return s.Release(ref) })
	case roll < 5:
		update := core.PodUpdate{PodRef: ref, SetLabels: h.podLabels()}
		h.both(func(s *core.Scheduler) any { return s.UpdatePod(update) })
	case roll < 6:
		fact := *p
		fact.Status = model.Status{State: model.Running, Node: cmp.Or(p.Node, h.nodeName())}
		h.both(func(s *core.Scheduler) any { return s.Submit(new(fact)) })
	default:
		report := core.Report{PodRef: ref, Assignment: p.Assignment, Outcome: pick(h.dice, core.Started, core.Rejected, core.Stopped)}
		h.both(func(s *core.Scheduler) any { return s.Report(report) })
	}
}

func (h *history) nodeCommand(name string) {
	switch roll := h.IntN(10); {
	case roll < 5:
		node := h.node(name)
		node.UID = pick(h.dice, "", "a", "a", "b", "c")
		h.both(func(s *core.Scheduler) any { return s.RegisterNode(node) })
	case roll < 7:
		h.both(func(s *core.Scheduler) any { return s.RemoveNode(core.NodeRef{Name: name}) })
	default:
		update := core.NodeUpdate{NodeRef: core.NodeRef{Name: name}, Cordoned: new(h.chance(30)), RemoveTaints: []model.Taint{h.taint()}}
		if h.chance(40) {
			update.SetLabels, update.SetTaints = h.nodeLabels(), []model.Taint{h.taint()}
		}
		h.both(func(s *core.Scheduler) any { return s.UpdateNode(update) })
	}
}
