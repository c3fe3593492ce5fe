package core

import (
	"cmp"
	"maps"
	"slices"
)

// podIndex files pods under keys.
type podIndex[K comparable] map[K]map[*pod]struct{}

// put files a pod under a key (+1), or takes it out (-1).
func (x podIndex[K]) put(key K, p *pod, sign int) {
	if sign < 0 {
		if delete(x[key], p); len(x[key]) == 0 {
			delete(x, key)
		}
		return
	}
	pods := x[key]
	if pods == nil {
		pods = map[*pod]struct{}{}
		x[key] = pods
	}
	pods[p] = struct{}{}
}

// sorted returns the pods under a key, in an order that does not depend on how they got there.
func (x podIndex[K]) sorted(key K) []*pod {
	if pods := x[key]; len(pods) > 0 {
		return slices.SortedFunc(maps.Keys(pods), byAssignment)
	}
	return nil
}

// byAssignment orders pods by when they were placed. Pending ones come first, by age.
func byAssignment(a, b *pod) int {
	return cmp.Or(cmp.Compare(a.Record.Assignment, b.Record.Assignment), bySequence(a, b))
}

func bySequence(a, b *pod) int { return cmp.Compare(a.Record.Sequence, b.Record.Sequence) }

// include puts a pod in a set (+1), or takes it out (-1).
func include(set map[*pod]struct{}, p *pod, sign int) {
	if sign > 0 {
		set[p] = struct{}{}
	} else {
		delete(set, p)
	}
}
