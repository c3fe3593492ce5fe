package preempt

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/core/internal/cluster"
	"github.com/berth-scheduler/berth/internal/core/internal/rules"
)

// Trial is all of a pod's trials, taken together on one node at a time.
type Trial struct {
	all, open []rules.Trial
	fragile   bool
}

// NewTrial returns the trial that passes when all of these do.
func NewTrial(all []rules.Trial) *Trial { return &Trial{all: all} }

// Begin starts on a node. It leaves out the trials that pass already, and will whatever is taken away.
func (t *Trial) Begin(n *cluster.Node) {
	t.open, t.fragile = t.open[:0], false
	for _, filter := range t.all {
		filter.Begin(n)
		if fragile := rules.IsFragile(filter); fragile || !filter.Passes() {
			t.open, t.fragile = append(t.open, filter), t.fragile || fragile
		}
	}
}

// Shift takes one of the node's pods away (-1), or puts it back (+1).
func (t *Trial) Shift(p *cluster.Pod, sign int) {
	for _, filter := range t.open {
		filter.Shift(p, sign)
	}
}

// Passes reports whether the pod would fit the node now.
func (t *Trial) Passes() bool {
	return !slices.ContainsFunc(t.open, func(filter rules.Trial) bool { return !filter.Passes() })
}
