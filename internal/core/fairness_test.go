package core_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// A workshop is a small cluster whose orchestrator stops at once whatever it is asked to.
type workshop struct {
	*fleet
	t         *testing.T
	now       model.Time
	running   []*model.Pod // oldest first
	evictions int
}

func newWorkshop(t *testing.T, nodes int, size model.NodeSpec, queues ...*model.Queue) *workshop {
	w := &workshop{fleet: &fleet{Scheduler: core.New(), Rand: rand.New(rand.NewPCG(1, 2))}, t: t}
	if err := w.UpdateSettings(core.SettingsUpdate{AutoConfirm: new(true)}); err != nil {
		t.Fatal(err)
	}
	if _, err := w.SetQueues(queues); err != nil {
		t.Fatal(err)
	}
	for i := range nodes {
		size.Name = fmt.Sprint("n", i)
		w.RegisterNode(new(size))
	}
	w.pass(time.Hour)
	return w
}

func (w *workshop) ask(queue string, count int, spec model.PodSpec) {
	for spec.Queue = queue; count > 0; count-- {
		w.submit(spec)
	}
}

func (w *workshop) pass(d time.Duration) {
	w.now = w.now.Add(d)
	w.Advance(w.now)
	for range storyPatience {
		more, changes := w.Schedule(100), w.Commit()
		if changes == nil && !more {
			return
		} else if changes == nil {
			continue
		}
		for _, change := range changes.Pods {
			p := change.After
			w.running = slices.DeleteFunc(w.running, func(other *model.Pod) bool { return other.Key == p.Key })
			if p.State == model.Running && change.Removal == 0 {
				w.running = append(w.running, p)
			} else if p.State == model.Evicting {
				w.evictions++
				w.Report(core.Report{PodRef: core.PodRef{Key: p.Key}, Assignment: p.Assignment, Outcome: core.Stopped})
			}
		}
	}
	w.t.Fatal("scheduling does not end")
}

// churn has pods finish one at a time, each to be followed by its like.
func (w *workshop) churn(pods int) {
	for range pods {
		p := w.running[w.IntN(len(w.running))]
		w.Release(core.PodRef{Key: p.Key})
		w.submit(*p.Spec)
		w.pass(10 * time.Second)
	}
}

func (w *workshop) expect(shares map[string]float64) {
	w.t.Helper()
	for _, q := range w.Queues() {
		if want, ok := shares[q.Name]; ok && math.Abs(float64(q.PlacedPods)-want) >= 1 {
			w.t.Errorf("queue %s has %d pods, and its share is %.2f", q.Name, q.PlacedPods, want)
		}
	}
}

func weighted(name, parent string, weight int32) *model.Queue {
	return &model.Queue{Name: name, Parent: parent, Weight: weight, MinRunTime: time.Minute}
}

func TestQueuesSettleAtTheirShares(t *testing.T) {
	const room = 100
	guaranteed, limited := weighted("a", "", 1), weighted("b", "", 5)
	guaranteed.Guarantee, limited.Limit = sized(40_000, 1<<20).Requests[:1], sized(15_000, 1<<20).Requests[:1]
	for _, c := range []struct {
		name   string
		queues []*model.Queue
		shares map[string]float64
	}{
		{"flat", []*model.Queue{weighted("a", "", 1), weighted("b", "", 2), weighted("c", "", 4)},
			map[string]float64{"a": room / 7., "b": room * 2 / 7., "c": room * 4 / 7.}},
		{"lopsided", []*model.Queue{weighted("a", "", 1), weighted("b", "", 1000), weighted("c", "", 30)},
			map[string]float64{"a": room / 1031., "b": room * 1000 / 1031., "c": room * 30 / 1031.}},
		{"nested", []*model.Queue{weighted("org", "", 2), weighted("a", "org", 1), weighted("b", "org", 3), weighted("c", "", 1)},
			map[string]float64{"a": room / 6., "b": room / 2., "c": room / 3.}},
		{"bounded", []*model.Queue{guaranteed, limited, weighted("c", "", 4)}, map[string]float64{"a": 40, "b": 15, "c": 45}},
	} {
		for _, reclaim := range []model.Reclaim{model.ReclaimFairShare, model.ReclaimNever} {
			t.Run(c.name+map[model.Reclaim]string{model.ReclaimFairShare: " by reclaim", model.ReclaimNever: " by order"}[reclaim], func(t *testing.T) {
				var queues []*model.Queue
				for _, q := range c.queues {
					queues = append(queues, new(*q))
					queues[len(queues)-1].Reclaim = reclaim
				}
				w := newWorkshop(t, room/4, model.NodeSpec{Allocatable: sized(4000, 1<<20).Requests}, queues...)
				for _, name := range []string{"a", "b", "c"} { // the first fills the cluster
					w.ask(name, room+5, sized(1000, 1))
					w.pass(0)
				}
				if reclaim == model.ReclaimNever {
					w.churn(10 * room)
				}
				for range 5 {
					w.pass(time.Minute)
				}
				w.expect(c.shares)
				settled := w.evictions
				w.churn(room)
				w.pass(time.Hour)
				if w.expect(c.shares); w.evictions != settled || reclaim == model.ReclaimNever && settled > 0 {
					t.Errorf("%d pods were evicted before the queues settled, and %d after", settled, w.evictions-settled)
				}
			})
		}
	}
}

// This is the example of Ghodsi et al., "Dominant Resource Fairness" (2011), ten times over.
func TestDominantSharesAreMadeEqual(t *testing.T) {
	for name, headStart := range map[string]bool{"by order": false, "by reclaim": true} {
		t.Run(name, func(t *testing.T) {
			w := newWorkshop(t, 1, model.NodeSpec{Allocatable: sized(90_000, 180<<10).Requests}, weighted("a", "", 1), weighted("b", "", 1))
			if w.ask("a", 50, sized(1000, 4<<10)); headStart {
				w.pass(0)
			}
			w.ask("b", 50, sized(3000, 1<<10))
			for range 5 {
				w.pass(time.Minute)
			}
			w.expect(map[string]float64{"a": 30, "b": 20})
		})
	}
}

func TestWhatCannotBePlacedDoesNotHoldItsQueueBack(t *testing.T) {
	a, b := weighted("a", "", 1), weighted("b", "", 1)
	a.Reclaim = model.ReclaimNever
	w := newWorkshop(t, 5, model.NodeSpec{Allocatable: sized(4000, 1<<20).Requests}, a, b)
	member := sized(1000, 1)
	member.Group = &model.GroupSpec{Name: "vast", MinSize: 50}
	w.ask("a", 50, member)
	w.ask("a", 20, sized(1000, 1))
	w.ask("b", 20, sized(1000, 1))
	w.pass(0)
	w.churn(100)
	w.expect(map[string]float64{"a": 10, "b": 10})
}

func TestALargePodIsNotStarvedByAFlowOfSmallOnes(t *testing.T) {
	const nodes, step = 4, 30 * time.Second
	var node model.NodeSpec
	for i := range 8 {
		node.Devices = append(node.Devices, model.Device{ID: fmt.Sprint("gpu-", i), Kind: model.GPU})
	}
	gpus := func(count int32) model.PodSpec {
		return model.PodSpec{Devices: []model.DeviceRequest{{Kind: model.GPU, Count: count, Share: model.WholeDevice}}}
	}
	// waits returns for how long the large pod does, up to ten hours. The small ones finish in turn.
	waits := func(timeout time.Duration) (waited time.Duration) {
		w := newWorkshop(t, nodes, node)
		if err := w.UpdateSettings(core.SettingsUpdate{StarvationTimeout: &timeout}); err != nil {
			t.Fatal(err)
		}
		w.ask("", 8*nodes+5, gpus(1))
		w.pass(0)
		for large := w.submit(gpus(8)).Key; w.Pod(large).State == model.Pending && waited < 10*time.Hour; waited += step {
			w.Release(core.PodRef{Key: w.running[0].Key})
			w.ask("", 1, gpus(1))
			w.pass(step)
		}
		if w.evictions > 0 {
			t.Errorf("%d pods were evicted", w.evictions)
		}
		return waited
	}
	const timeout, lifetime = 5 * time.Minute, 8 * nodes * step
	if with, without := waits(timeout), waits(0); with > timeout+lifetime+step || without < 10*time.Hour {
		t.Errorf("it waited %v, and %v with no room set aside", with, without)
	}
}
