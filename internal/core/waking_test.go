package core_test

import (
	"testing"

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
