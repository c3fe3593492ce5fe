package core_test

import (
	"fmt"
	"testing"

	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// Trying a pod again allocates, so allocations show whether any that wait were disturbed.
func TestPodsThatFitNowhereAreLeftAlone(t *testing.T) {
	const misfits = 1000
	m := newMixed(60)
	for range 10 { // none of the largest nodes may come to be nearly empty
		for _, node := range m.nodes {
			filler := sized(node.Allocatable[0].Amount/20, 1)
			filler.NodeName, filler.Tolerations = node.Name, model.Tolerations{{AnyValue: true}}
			m.submit(filler)
		}
	}
	m.place(0)
	m.running = nil
	turn := 0
	churn := func() {
		for len(m.running) > 0 {
			m.releaseOne()
		}
		m.changeNode(turn)
		m.place(5)
		turn++
	}
	alone := testing.AllocsPerRun(200, churn)
	for i := range misfits {
		m.submitShared(m.misfit(i, i%reasons))
	}
	crowded := testing.AllocsPerRun(200, churn)
	if waiting := m.Counts().Pending; waiting != misfits {
		t.Fatalf("%d pods wait, want %d", waiting, misfits)
	}
	if crowded > alone+misfits/20 {
		t.Errorf("a revision allocates %.0f times with pods that fit nowhere, and %.0f without", crowded, alone)
	}
}

func TestAPodIsWokenThoughASmallerOneNeedsALittleMoreOfSomethingElse(t *testing.T) {
	f := emptyFleet()
	withDisk := func(milliCPU, bytes int64) model.PodSpec {
		return model.PodSpec{Requests: andDisk(sized(milliCPU, 1), bytes)}
	}
	settle := func() {
		for f.Schedule(10) {
		}
		f.Commit()
	}
	f.RegisterNode(&model.NodeSpec{Name: "n", Allocatable: andDisk(sized(8000, 1024), 2000)})
	f.submit(withDisk(100, 1000))
	leaver := f.submit(withDisk(100, 1000))
	greedy, modest := f.submit(withDisk(100, 1001)), f.submit(withDisk(200, 1000))
	settle()
	f.Release(core.PodRef{Key: leaver.Key})
	settle()
	if got := [2]string{f.Pod(greedy.Key).Node, f.Pod(modest.Key).Node}; got != [2]string{"", "n"} {
		t.Errorf("the two are on %q, want only the second placed", got)
	}
}

// TestChurn's checks, on a long backlog of pods that differ only in size, priority and volume, and so share shelves.
func TestABacklogOfUnlikePodsIsServedInOrder(t *testing.T) {
	forEachSeed(t, func(t *testing.T, seed uint64) {
		h := newEmptyHistory(t, seed)
		h.nodes = 3
		disk, volumes := pick[int64](h.dice, 80, 1000), pick(h.dice, 0, 12, 12)
		h.commit()
		h.other, _ = core.RestoreWithLimits(h.ledger.snapshot(), 1<<20, 0)
		h.advance(0)
		for i := range h.nodes {
			node := &model.NodeSpec{Name: fmt.Sprint("n", i), Allocatable: andDisk(sized(4000, 4000), disk), VolumeLimits: model.Resources{{Name: "disk", Amount: 1 + h.Int64N(2)}}}
			h.both(func(s *core.Scheduler) any { return s.RegisterNode(node) })
		}
		for i := range 100 {
			placed := h.podsWhere(func(p *model.Pod) bool { return p.State != model.Pending })
			if len(placed) > 0 && h.chance(40) {
				ref := core.PodRef{Key: pick(h.dice, placed...).Key}
				h.both(func(s *core.Scheduler) any { return s.Release(ref) })
			} else {
				pod := model.Pod{Key: model.Key{Namespace: "default", Name: fmt.Sprint("p", i)}, Spec: &model.PodSpec{
					Requests: andDisk(sized(h.Int64N(3000), h.Int64N(3000)), 32+h.Int64N(16)), Priority: h.Int32N(40), NeverPreempts: h.chance(20),
				}}
				if volumes > 0 {
					pod.Spec.Volumes = []model.Volume{diskNamed(h.IntN(volumes))}
				}
				h.both(func(s *core.Scheduler) any { return s.Submit(new(pod)) })
			}
			for h.commit(); h.chance(90) && h.decide(); {
			}
		}
	})
}
