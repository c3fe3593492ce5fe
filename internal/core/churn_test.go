package core_test

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/core/model"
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
//   - it is for the first pod in the queue that anything can be done for, so none was left asleep;
//   - the indexed search chose the node that the plain scan does, and preemption the plain victims;
//   - it over-assigns nothing, and takes no room that is kept for another;
//   - a second scheduler, which keeps being restored and has next to no cache, does just the same.
func TestChurn(t *testing.T) {
	var decisions, preemptions atomic.Int64
	t.Cleanup(func() {
		if few := int64(*seeds); decisions.Load() < 20*few || preemptions.Load() < few-1 {
			t.Errorf("only %d decisions and %d preemptions were checked", decisions.Load(), preemptions.Load())
		}
	})
	forEachSeed(t, func(t *testing.T, seed uint64) {
		h := newHistory(t, seed)
		for range 250 {
			h.round()
		}
		decisions.Add(h.decisions)
		preemptions.Add(h.preemptions)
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

	decisions, preemptions int64
}

func newEmptyHistory(t *testing.T, seed uint64) *history {
	h := &history{T: t, dice: dice{Rand: rand.New(rand.NewPCG(seed, 0))}, ledger: newLedger()}
	h.ledger.head.LastAssignment = 1 << 62 // a server's ids start from its clock, and are about so large
	h.main, _ = core.Restore(h.ledger.snapshot())
	h.other, _ = core.Restore(h.ledger.snapshot())
	h.advance(time.Hour)
	// When nodes were last heard from is not stored, so none may fall silent.
	h.set(core.SettingsUpdate{HeartbeatTimeout: new(1000 * time.Hour)})
	return h
}

func newHistory(t *testing.T, seed uint64) *history {
	h := newEmptyHistory(t, seed)
	h.nodes = pick(h.dice, 3, 4, 6, 8, 12, 20, 70, 150)
	for range 12 {
		h.specs = append(h.specs, h.spec())
	}
	profile := h.profile()
	h.both(func(s *core.Scheduler) any { return s.SetProfile(profile) })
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
		h.Fatalf("the restored scheduler's changes differ:\n%s\n%s", describeChanges(changes), describeChanges(other))
	}
	h.ledger.apply(h, changes)
	return changes
}

func (h *history) round() {
	if h.chance(25) {
		var err error
		if h.other, err = core.RestoreWithLimits(h.ledger.snapshot(), pick(h.dice, 0, 8<<10, 1<<20), h.IntN(2)); err != nil {
			h.Fatal(err)
		}
	}
	h.advance(pick(h.dice, 0, 0, 0, time.Second, time.Minute))
	for range 1 + h.IntN(4) {
		h.command()
	}
	h.commit()
	h.checkPodsNaming()
	for h.chance(85) && h.decide() {
	}
}

// decide lets the schedulers make one decision, checks it, and reports whether there was one.
func (h *history) decide() bool {
	// Timers, drains and pods that give up go first, so that the next step is all that changes.
	for settled := false; !settled; settled = h.commit() == nil {
		h.both(func(s *core.Scheduler) any { return s.Schedule(0) })
	}
	for _, budget := range h.ledger.budgets {
		if got, want := h.main.BudgetStatus(budget.Key), h.ledger.budgetStatus(budget); got != want {
			h.Fatalf("budget %s stands at %+v, not %+v", budget.Key, got, want)
		}
	}
	h.ledger.checkUnhealthyAreLeft(h)
	next, want := h.expected()
	before := *h.ledger
	before.pods = maps.Clone(before.pods)
	h.both(func(s *core.Scheduler) any { return s.Schedule(1) })
	changes := h.commit()
	if changes == nil {
		if next != nil {
			h.Fatalf("nothing was done for %+v: %s; preemption: %+v", next, want.Summary, want.Preemption)
		}
		return false
	}

	// A pod's own change comes after those of its victims and of the nominees that it displaces.
	at := slices.IndexFunc(changes.Pods, func(c core.PodChange) bool {
		return c.Before.State == model.Pending && (c.After.State != model.Pending || c.Before.Nomination == nil && c.After.Nomination != nil)
	})
	if at < 0 {
		return true // a nomination has lapsed
	}
	if nomination := changes.Pods[at].After.Nomination; nomination != nil && nomination.SetAside && next == nil {
		return true
	}
	switch pod := changes.Pods[at].After; {
	case pod.Nomination != nil && !slices.ContainsFunc(changes.Pods[:at], isEviction) && (len(pod.Rejections) > 0 || before.settings.MaxUnconfirmed > 0):
		// It waits for a node that is not ready for it.
	case next == nil || pod.Key != next.Key:
		h.Fatalf("%s was decided for out of turn; next was %+v", pod.Key, next)
	case want.Chosen != pod.Node || pod.Nomination != nil && want.Preemption.Node != pod.Nomination.Node:
		h.Fatalf("%s became %+v, but: %s\nspec: %+v", pod.Key, pod.Status, want.Summary, *pod.Spec)
	case pod.Nomination != nil:
		for _, victim := range want.Preemption.Victims {
			if h.ledger.pods[victim.Key].State != model.Evicting {
				h.Fatalf("%s was not evicted for %s", victim.Key, pod.Key)
			}
		}
	default:
		before.pods[pod.Key] = pod
		before.checkRoom(h, pod)
		h.decisions++
	}
	return true
}

func isEviction(c core.PodChange) bool { return c.After.State == model.Evicting }

// expected returns the first waiting pod that the plain scan finds a node for, or that can preempt.
func (h *history) expected() (*model.Pod, *model.Explanation) {
	if h.ledger.settings.PausePlacements {
		return nil, nil
	}
	waiting := h.podsWhere(func(p *model.Pod) bool { return p.State == model.Pending && len(p.Gates) == 0 })
	slices.SortStableFunc(waiting, func(a, b *model.Pod) int { return cmp.Compare(b.Spec.Priority, a.Spec.Priority) })
	for _, p := range waiting {
		e, err := h.main.Explain(core.PodRef{Key: p.Key})
		if err != nil {
			h.Fatal(err)
		}
		if e.Chosen != "" {
			return p, e
		}
		if p.Nomination != nil {
			continue
		}
		if reason := h.main.WhyPending(p.Key).Reason; !strings.HasPrefix(reason, e.Summary) {
			h.Fatalf("%s: the indexes say %q, the scan %q", p.Key, reason, e.Summary)
		}
		if h.checkPreemption(p, e.Preemption); e.Preemption != nil {
			return p, e
		}
	}
	return nil, nil
}

func (h *history) checkPreemption(p *model.Pod, got *model.Preemption) {
	// The plain way is slow, and the answer is mostly that there is none.
	if p.Replaces != "" || len(p.StalledOn) > 0 || p.Spec.NeverPreempts || h.ledger.settings.PauseEvictions || h.nodes > 20 || got == nil && h.chance(95) {
		return
	}
	var want *model.Preemption
	if node, victims := h.plainPreemption(p); node != "" {
		want = &model.Preemption{Node: node, Victims: victims}
		h.preemptions++
	}
	if !reflect.DeepEqual(got, want) {
		h.Fatalf("%s would preempt %+v, but the plain way gives %+v\nspec: %+v", p.Key, got, want, *p.Spec)
	}
}

func (h *history) checkPodsNaming() {
	byNode := map[string][]*model.Pod{}
	for name := range h.ledger.nodes {
		byNode[name] = nil
	}
	for _, p := range h.podsWhere(func(p *model.Pod) bool { return p.Node != "" }) {
		byNode[p.Node] = append(byNode[p.Node], p)
	}
	for node, want := range byNode {
		got := h.main.PodsNaming(node)
		if slices.SortFunc(got, func(a, b *model.Pod) int { return cmp.Compare(a.Sequence, b.Sequence) }); !slices.Equal(got, want) {
			h.Fatalf("%d pods are listed for %s, but %d name it", len(got), node, len(want))
		}
	}
}

// podsWhere returns committed pods, oldest first.
func (h *history) podsWhere(keep func(*model.Pod) bool) []*model.Pod {
	pods := slices.DeleteFunc(slices.Collect(maps.Values(h.ledger.pods)), func(p *model.Pod) bool { return !keep(p) })
	slices.SortFunc(pods, func(a, b *model.Pod) int { return cmp.Compare(a.Sequence, b.Sequence) })
	return pods
}
