package core_test

import (
	"slices"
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
		spec := sized(milliCPU, 1)
		spec.Requests = slices.Insert(spec.Requests, 1, model.Resource{Name: model.EphemeralStorage, Amount: bytes})
		return spec
	}
	settle := func() {
		for f.Schedule(10) {
		}
		f.Commit()
	}
	f.RegisterNode(&model.NodeSpec{Name: "n", Allocatable: model.Resources{
		{Name: model.CPU, Amount: 8000}, {Name: model.EphemeralStorage, Amount: 2000}, {Name: model.Memory, Amount: 1 << 30},
	}})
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
