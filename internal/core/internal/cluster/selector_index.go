package cluster

import (
	"iter"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// SelectorIndex finds, by a pod's labels, the items whose selectors might pick it. It files each item
// under its anchors: labels of which a pod must have one. The zero value is empty.
type SelectorIndex[T comparable] struct {
	anchored map[model.Label]*bag[T]
	loose    bag[T]              // those without anchors, which might pick any pod
	anchors  map[T][]model.Label // nil for a loose item
	version  int
}

// Version changes whenever an item is added or removed.
func (x *SelectorIndex[T]) Version() int { return x.version }

// Empty reports whether it has no item.
func (x *SelectorIndex[T]) Empty() bool { return len(x.anchors) == 0 }

// ReadsLabels reports whether the candidates depend on the labels at all.
func (x *SelectorIndex[T]) ReadsLabels() bool { return len(x.anchored) > 0 }

// Add files an item that is not in the index.
func (x *SelectorIndex[T]) Add(selector *model.Selector, item T) {
	if x.anchors == nil {
		x.anchored, x.anchors = map[model.Label]*bag[T]{}, map[T][]model.Label{}
	}
	anchors, ok := cheapestAnchors(selector, x.anchored)
	if !ok {
		x.loose.add(item)
	}
	for _, label := range anchors {
		addTo(x.anchored, label, item)
	}
	x.anchors[item] = anchors
	x.version++
}

// Remove takes an item out, if it is there.
func (x *SelectorIndex[T]) Remove(item T) {
	anchors, ok := x.anchors[item]
	if ok && anchors == nil {
		x.loose.remove(item)
	}
	for _, label := range anchors {
		removeFrom(x.anchored, label, item)
	}
	delete(x.anchors, item)
	x.version++
}

// Candidates yields, once each, every item whose selector picks these labels, and a few others. The
// index must not be changed meanwhile.
func (x *SelectorIndex[T]) Candidates(labels model.Labels) iter.Seq[T] {
	return func(yield func(T) bool) {
		items := x.loose.items
		for next := 0; ; next++ {
			for _, item := range items {
				if !yield(item) {
					return
				}
			}
			if next == len(labels) || !x.ReadsLabels() {
				return
			}
			items = x.anchored[labels[next]].all()
		}
	}
}

// cheapestAnchors returns labels, all of one key, of which whatever the selector picks has one. Of
// several such lists it takes the one with the least filed under it. It reports false if there is none.
func cheapestAnchors[T comparable](selector *model.Selector, filed map[model.Label]*bag[T]) (best []model.Label, ok bool) {
	if selector == nil {
		return []model.Label{}, true
	}
	least := 0
	consider := func(anchors []model.Label) {
		cost := 0
		for _, label := range anchors {
			cost += 1 + len(filed[label].all())
		}
		if !ok || cost < least {
			best, least, ok = anchors, cost, true
		}
	}
	for i := range selector.Labels {
		consider(selector.Labels[i : i+1])
	}
	for _, r := range selector.Requirements {
		if r.Operator == model.In {
			anchors := []model.Label{}
			for _, value := range slices.Compact(slices.Sorted(slices.Values(r.Values))) {
				anchors = append(anchors, model.Label{Key: r.Key, Value: value})
			}
			consider(anchors)
		}
	}
	return best, ok
}
