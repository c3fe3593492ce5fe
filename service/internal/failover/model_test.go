//go:build etcd && unix

package failover

import (
	"fmt"
	"slices"
	"time"

	"github.com/anishathalye/porcupine"
)

// nodeCount is how many nodes a cluster has. Each has one label that is written, and room for one pod.
const nodeCount = 3

type label struct {
	value   string // no two writes have the same
	version int64
}

// A holder is the pod on a node. The zero one is none.
type holder struct {
	pod        string // no two pods have the same
	assignment int64
}

// A state is a cluster, as a single machine would keep it. A pod without a node is not in it.
type state struct {
	labels         [nodeCount]label
	holders        [nodeCount]holder
	lastAssignment int64
}

// nodeOf returns -1 for a pod that has none.
func (s *state) nodeOf(pod string) int {
	return slices.IndexFunc(s.holders[:], func(h holder) bool { return h.pod == pod })
}

// An outcome is a call with its answer.
type outcome interface {
	// apply makes the call, and reports whether that is how it would be answered.
	apply(*state) bool
}

type labelWritten struct {
	node     int
	expected int64
	label    label
}

func (o labelWritten) apply(s *state) bool {
	before := s.labels[o.node]
	s.labels[o.node] = o.label
	return before.version == o.expected && o.label.version > before.version
}

type labelRefused struct {
	node            int
	expected, found int64
}

func (o labelRefused) apply(s *state) bool {
	return s.labels[o.node].version == o.found && o.found != o.expected
}

type nodeRead struct {
	node  int
	label label
}

func (o nodeRead) apply(s *state) bool { return s.labels[o.node] == o.label }

type nodesListed struct{ labels [nodeCount]label }

func (o nodesListed) apply(s *state) bool { return s.labels == o.labels }

type podPlaced struct {
	node   int
	holder holder
}

func (o podPlaced) apply(s *state) bool {
	allowed := s.holders[o.node] == holder{} && s.nodeOf(o.holder.pod) < 0 && o.holder.assignment > s.lastAssignment
	s.holders[o.node], s.lastAssignment = o.holder, o.holder.assignment
	return allowed
}

type podRefused struct{ pod string }

func (o podRefused) apply(s *state) bool {
	return !slices.Contains(s.holders[:], holder{}) && s.nodeOf(o.pod) < 0
}

type podReleased struct{ pod string }

func (o podReleased) apply(s *state) bool {
	if node := s.nodeOf(o.pod); node >= 0 {
		s.holders[node] = holder{}
	}
	return true
}

type podRead struct {
	node   int // -1 if it has none
	holder holder
}

func (o podRead) apply(s *state) bool {
	return s.nodeOf(o.holder.pod) == o.node && (o.node < 0 || s.holders[o.node] == o.holder)
}

type podsListed struct{ holders [nodeCount]holder }

func (o podsListed) apply(s *state) bool { return s.holders == o.holders }

// linearize returns an error unless the calls could have been made one at a time, each at some
// instant between its start and its answer.
func linearize(initial state, calls []porcupine.Operation) error {
	model := porcupine.Model{
		Init: func() any { return initial },
		Step: func(before, call, _ any) (bool, any) {
			s := before.(state)
			ok := call.(outcome).apply(&s)
			return ok, s
		},
	}
	switch porcupine.CheckOperationsTimeout(model, calls, 2*patience) {
	case porcupine.Ok:
		return nil
	case porcupine.Unknown:
		return fmt.Errorf("ran out of time to check %d calls", len(calls))
	}
	_, attempts := porcupine.CheckOperationsVerbose(model, calls, patience)
	var longest []int
	for _, order := range attempts.PartialLinearizations()[0] {
		if len(order) > len(longest) {
			longest = order
		}
	}
	reached, ordered := initial, map[int]bool{}
	for _, i := range longest {
		calls[i].Input.(outcome).apply(&reached)
		ordered[i] = true
	}
	var stuck porcupine.Operation
	for i, call := range calls {
		if !ordered[i] && (stuck.Input == nil || call.Return < stuck.Return) {
			stuck = call
		}
	}
	return fmt.Errorf("not linearizable: %d of %d calls lead to %+v, which cannot explain %T%+[4]v, called at %v and answered at %v",
		len(longest), len(calls), reached, stuck.Input, time.Duration(stuck.Call), time.Duration(stuck.Return))
}
