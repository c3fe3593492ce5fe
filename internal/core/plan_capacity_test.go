package core_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// TestCapacityIsExact counts on a copy, and then submits to the cluster itself, where the pods may preempt:
// that many are placed, where the count said and evicting nothing, and one more has to wait, evict,
// or take what was kept for a lesser pod.
func TestCapacityIsExact(t *testing.T) {
	var mu sync.Mutex
	limits := map[string]int{}
	t.Cleanup(func() {
		if *seeds < 24 {
			return
		}
		for _, limit := range []string{
			"NodeResourcesFit", "DynamicResources", "NodePorts", "TaintToleration", "NodeAffinity", "InterPodAffinity", "PodTopologySpread", "quota", "group",
		} {
			if limits[limit] == 0 {
				t.Errorf("no count above zero was ended by %s, only by %v", limit, limits)
			}
		}
	})
	forEachSeed(t, func(t *testing.T, seed uint64) {
		d := dice{Rand: rand.New(rand.NewPCG(seed, 7))}
		for range 25 {
			d.nodes = pick(d, 3, 6, 12, 30)
			s, state := d.busyCluster(t)
			originals := d.subjectToCount()
			capacity := checkCapacity(t, s, state, originals)
			if capacity.Copies == 0 || capacity.Limit.Cause == 0 {
				continue
			}
			mu.Lock()
			for _, obstacle := range capacity.Obstacles {
				limits[obstacle.Rule]++
			}
			if capacity.Limit.Cause == model.WaitQuota {
				limits["quota"]++
			}
			if len(originals) > 1 {
				limits["group"]++
			}
			mu.Unlock()
		}
	})
}

const countingTime = model.Time(time.Hour)

func checkCapacity(t *testing.T, s *core.Scheduler, state *ledger, originals []*model.Pod) *model.Capacity {
	t.Helper()
	const most = 150
	double, err := core.Restore(state.snapshot())
	if err != nil {
		t.Fatal(err)
	}
	double.Advance(countingTime)
	capacity, refusal := double.CountCapacity(originals, most, func() bool { return false })
	if refusal != nil {
		t.Fatal(refusal)
	}
	if (capacity.Limit.Cause == 0) != (capacity.Copies == most) || capacity.Limit.Cause == model.WaitTurn {
		t.Fatalf("%d of at most %d fit, and the limit is %+v", capacity.Copies, most, capacity.Limit)
	}

	// submit returns how many of some copies' pods each node got, and how many got none.
	// They are submitted at one go, unless pods are waiting that they might let in.
	oneByOne := s.Counts().Pending > 0
	submit := func(from, to int) (byNode map[string]int, unplaced int) {
		var keys []model.Key
		for number := from; number < to; number++ {
			for _, original := range originals {
				pod, spec := *original, *original.Spec
				if pod.Name, pod.Spec = fmt.Sprint(pod.Name, "-", number), &spec; spec.Group != nil {
					spec.Group = new(*spec.Group)
					spec.Group.Name = fmt.Sprint("job-", number)
				}
				if refusal := s.Submit(&pod).Err; refusal != nil {
					t.Fatal(refusal)
				}
				keys = append(keys, pod.Key)
			}
			for oneByOne && s.Schedule(100) {
			}
		}
		for s.Schedule(100) {
		}
		byNode = map[string]int{}
		for _, key := range keys {
			if pod := s.Pod(key); pod.State == model.Pending {
				unplaced++
			} else {
				byNode[pod.Node]++
			}
		}
		return byNode, unplaced
	}
	evicting := double.Counts().Evicting // those pods may preempt
	if byNode, unplaced := submit(0, capacity.Copies); unplaced > 0 || !maps.Equal(byNode, capacity.ByNode) || s.Counts().Evicting != evicting {
		t.Fatalf("%d copies of %+v were to go to %v; they went to %v, %d wait, and %d were evicted",
			capacity.Copies, originals[0].Spec, capacity.ByNode, byNode, unplaced, s.Counts().Evicting-evicting)
	}
	nominations := func() map[model.Key]*model.Nomination {
		kept := map[model.Key]*model.Nomination{}
		for _, pod := range s.PodsInState(model.Pending) {
			kept[pod.Key] = pod.Nomination
		}
		maps.DeleteFunc(kept, func(_ model.Key, n *model.Nomination) bool { return n == nil })
		return kept
	}
	before := nominations()
	if _, unplaced := submit(most, most+1); unplaced == 0 && s.Counts().Evicting == evicting &&
		maps.Equal(before, nominations()) && capacity.Copies < most {
		t.Fatalf("more than %d copies of %+v fit, although %s", capacity.Copies, originals[0].Spec, capacity.Limit.Reason)
	}
	return capacity
}

// busyCluster returns one that has settled with pods placed, waiting, nominated and being evicted.
func (d dice) busyCluster(t *testing.T) (*core.Scheduler, *ledger) {
	t.Helper()
	s, state := core.New(), newLedger()
	s.Advance(countingTime)
	s.SetProfile(d.profile())
	s.SetBudget(d.budget())
	if refusal := s.UpdateSettings(core.SettingsUpdate{AutoConfirm: new(d.chance(50)), Resources: &model.Resources{{Name: "seats", Amount: 9}}}); refusal != nil {
		t.Fatal(refusal)
	}
	if d.chance(30) {
		s.SetNamespace(&model.Namespace{Name: "team", Quota: model.Resources{{Name: model.CPU, Amount: 9000}}})
	}
	if d.chance(30) {
		queues := []*model.Queue{{Name: model.DefaultQueue, Weight: 1, Limit: model.Resources{{Name: model.Pods, Amount: int64(4 * d.nodes)}}}, {Name: "other", Weight: 2}}
		if _, refusal := s.SetQueues(queues); refusal != nil {
			t.Fatal(refusal)
		}
	}
	for i := range d.nodes {
		s.RegisterNode(d.node(fmt.Sprint("n", i)))
	}
	for i := range d.IntN(3 * d.nodes) {
		s.Submit(&model.Pod{Key: model.Key{Namespace: d.namespace(), Name: fmt.Sprint("p", i)}, Spec: d.spec()})
		for s.Schedule(100) {
		}
	}
	state.apply(t, s.Commit())
	return s, state
}

// subjectToCount returns a pod, or a group of one or two shapes.
func (d dice) subjectToCount() []*model.Pod {
	namespace, spec := d.namespace(), d.spec()
	if d.chance(10) {
		spec.ClusterRequests = model.Resources{{Name: "seats", Amount: 2}}
	}
	pods := []*model.Pod{{Key: model.Key{Namespace: namespace, Name: "more"}, Spec: spec}}
	if d.chance(10) {
		pods[0].AvoidNodes, pods[0].PreferredNodes = []string{d.nodeName()}, []string{d.nodeName()}
	}
	if d.chance(70) {
		return pods
	}
	spec.Group = &model.GroupSpec{Name: "job", MinSize: 2 + d.Int32N(3), RequiredTopology: pick(d, "", "", "rack")}
	other := *spec
	other.Requests = d.requests()
	for i := 1; i < int(spec.Group.MinSize); i++ {
		pods = append(pods, &model.Pod{Key: model.Key{Namespace: namespace, Name: fmt.Sprint("member", i)}, Spec: pick(d, spec, spec, &other)})
	}
	return pods
}

func TestCountingCapacityStopsOnceCancelled(t *testing.T) {
	s := core.New()
	s.RegisterNode(&model.NodeSpec{Name: "n", Allocatable: model.Resources{{Name: model.Pods, Amount: 1000}}})
	pods := []*model.Pod{{Key: model.Key{Namespace: "default", Name: "more"}, Spec: &model.PodSpec{}}}
	if _, refusal := s.CountCapacity(pods, 1000, func() bool { return s.Usage("n").Pods >= 10 }); refusal != nil {
		t.Fatal(refusal)
	}
	if placed := s.Usage("n").Pods; placed != 10 {
		t.Errorf("it placed %d pods, though it was cancelled after 10", placed)
	}
}

func TestACopyDoesNotWaitForItsNextReview(t *testing.T) {
	s, one := core.New(), model.Resources{{Name: model.CPU, Amount: 1000}}
	submit := func(name, queue string) {
		s.Submit(&model.Pod{Key: model.Key{Namespace: "default", Name: name}, Spec: &model.PodSpec{Requests: one, Queue: queue}})
		for s.Schedule(100) {
		}
	}
	if _, refusal := s.SetQueues([]*model.Queue{{Name: "owner", Weight: 1, Guarantee: one}}); refusal != nil {
		t.Fatal(refusal)
	}
	s.Advance(countingTime)
	s.RegisterNode(&model.NodeSpec{Name: "n", Allocatable: one})
	submit("borrower", "")
	s.Advance(countingTime.Add(time.Hour))
	submit("hopeful", "") // a review is held, and achieves nothing
	s.Advance(countingTime.Add(time.Hour + time.Millisecond))
	if submit("owed", "owner"); s.Counts().Evicting != 0 {
		t.Fatal("there was no pause between the reviews")
	}
	for s.StopWaiting(); s.Schedule(100); {
	}
	if s.Counts().Evicting != 1 {
		t.Error("the borrower was not evicted")
	}
}
