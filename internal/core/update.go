package core

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// UpdatePod changes a pod. A placed one stays where it is.
func (s *Scheduler) UpdatePod(update PodUpdate) Result[model.Pod] {
	p, err := s.find(update.PodRef)
	if err != nil {
		return p.unchanged(err)
	}
	before := p.Record
	if limit := update.MaxPriority; limit != nil && before.Spec.Priority > *limit {
		return p.unchanged(refuse(WrongState, "pod %s has priority %d, and this update is for pods of at most %d (max_priority); have its priority lowered first",
			before.Key, before.Spec.Priority, *limit))
	}
	after, spec := *before, *before.Spec
	after.Spec = &spec
	spec.Labels = spec.Labels.Without(update.RemoveLabels...).With(update.SetLabels...)
	setIfGiven(&spec.Priority, update.Priority)
	setIfGiven(&after.DoNotEvict, update.DoNotEvict)
	after.Gates = editGates(before.Gates, update.RemoveGates, update.AddGates)
	switch {
	case len(spec.Labels) > maxLabels:
		return p.unchanged(invalid("set_labels", "the pod would have %d labels, and may have %d; remove some", len(spec.Labels), maxLabels))
	case len(after.Gates) > maxGates:
		return p.unchanged(invalid("add_gates", "the pod would have %d gates, and may have %d; remove some", len(after.Gates), maxGates))
	case len(after.Gates) > 0 && before.State != model.Pending:
		return p.unchanged(refuse(WrongState, "pod %s has been placed, so a gate can no longer hold it", before.Key))
	}
	if err := s.resize(p, &after, update.SetRequests); err != nil {
		return p.unchanged(err)
	}
	if reflect.DeepEqual(before, &after) {
		return p.unchanged(nil)
	}
	s.move(p, func(record *model.Pod) {
		record.Original, record.Nomination = cmp.Or(record.Original, digestUpdatable(record)), nil
		record.Spec, record.Gates, record.DoNotEvict, record.Resize = after.Spec, after.Gates, after.DoNotEvict, after.Resize
	})
	return p.changed()
}

func editGates(gates, remove, add []string) []string {
	kept := slices.DeleteFunc(slices.Clone(gates), func(gate string) bool { return slices.Contains(remove, gate) })
	return slices.Compact(slices.Sorted(slices.Values(append(kept, add...))))
}

// resize gives a pod's next record new requests. A placed pod holds the larger of its sizes until the
// orchestrator confirms, as either may be the real one meanwhile.
func (s *Scheduler) resize(p *pod, after *model.Pod, set model.Resources) *Error {
	spec := after.Spec
	present := spec.Requests
	if after.Resize != nil {
		present = after.Resize.Requests
	}
	wanted := mergeResources(present, set, func(_, amount int64) int64 { return amount })
	held := mergeResources(spec.Requests, wanted, larger)
	switch {
	case slices.Equal(wanted, present):
		return nil
	case len(wanted) > maxResources:
		return invalid("set_requests", "the pod would request %d resources, and may request %d; give fewer", len(wanted), maxResources)
	case after.State == model.Pending:
		held = wanted
	case after.State != model.Assigned && after.State != model.Running:
		return refuse(WrongState, "pod %s is %s, so it cannot be resized; resize it once it waits or runs", after.Key, after.State)
	default:
		if err := s.checkGrowth(p, held, spec.Priority); err != nil {
			return err
		}
		after.Resize = &model.Resize{ID: s.nextID(), Requests: wanted}
	}
	spec.Requests = held
	// What was scored in place of a request that has changed is out of date.
	var scored model.Resources
	for _, r := range spec.ScoringRequests {
		if _, changed := set.Get(r.Name); !changed {
			scored = append(scored, r)
		}
	}
	spec.ScoringRequests = scored
	return nil
}

func (s *Scheduler) checkGrowth(p *pod, to model.Resources, priority int32) *Error {
	s.lookAs(viewer{queue: p.Class.Account.Queue, priority: priority, neverPreempts: p.Class.Spec.NeverPreempts})
	grows := false
	for _, r := range to {
		has, _ := p.Record.Spec.Requests.Get(r.Name)
		var free int64
		if p.Node != nil {
			free = max(p.Node.Stock(r.Name).Free(), 0)
		}
		if grows = grows || r.Amount > has; r.Amount-has > free {
			return refuse(NoRoom, "pod %s needs %s more %s, and node %s has %s free; try again later, or report it stopped and resize it then",
				p.Record.Key, model.FormatAmount(r.Name, r.Amount-has), r.Name, p.Record.Node, model.FormatAmount(r.Name, free))
		}
	}
	if grows {
		return s.checkLimits(p, to)
	}
	return nil
}

func larger(a, b int64) int64 { return max(a, b) }

// mergeResources returns the resources that either list has. Where both have one, choose gives its amount.
func mergeResources(a, b model.Resources, choose func(a, b int64) int64) model.Resources {
	merged := slices.Clone(a)
	for _, r := range b {
		at, found := slices.BinarySearchFunc(merged, r.Name, func(have model.Resource, name string) int { return strings.Compare(have.Name, name) })
		if found {
			merged[at].Amount = choose(merged[at].Amount, r.Amount)
		} else {
			merged = slices.Insert(merged, at, r)
		}
	}
	return merged
}

func (s *Scheduler) confirmResize(p *pod, id int64) Result[model.Pod] {
	switch resize := p.Record.Resize; {
	case resize == nil:
		return p.unchanged(nil) // a retry
	case resize.ID != id:
		return p.unchanged(refuse(WrongState, "resize %d of pod %s no longer stands; carry out the present one, %d", id, p.Record.Key, resize.ID))
	}
	s.move(p, finishResize)
	return p.changed()
}

func finishResize(record *model.Pod) {
	if record.Resize != nil {
		spec := *record.Spec
		spec.Requests = record.Resize.Requests
		record.Spec, record.Resize = &spec, nil
	}
}
