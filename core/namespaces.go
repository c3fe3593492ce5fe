package core

import (
	"slices"

	"github.com/berth-scheduler/berth/core/model"
)

// SetNamespace gives a namespace its labels.
func (s *Scheduler) SetNamespace(ns *model.Namespace) Result[model.Namespace] {
	before := s.namespaces[ns.Name]
	switch {
	case before != nil && slices.Equal(before.Labels, ns.Labels):
		return Result[model.Namespace]{Object: before}
	case before == nil && len(s.namespaces) >= maxNamespaces:
		return Result[model.Namespace]{Err: refuse(LimitReached, "the cluster holds %d namespaces, which is its limit; remove some", maxNamespaces)}
	}
	s.namespaces[ns.Name] = ns
	s.relabelNamespace(ns.Name, ns.Labels, Change[model.Namespace]{before, ns})
	return Result[model.Namespace]{Object: ns, Changed: true, Created: before == nil}
}

// RemoveNamespace forgets a namespace's labels. Its pods stay.
func (s *Scheduler) RemoveNamespace(name string) Result[model.Namespace] {
	before := s.namespaces[name]
	if before != nil {
		delete(s.namespaces, name)
		s.relabelNamespace(name, nil, Change[model.Namespace]{Before: before})
	}
	return Result[model.Namespace]{Changed: before != nil}
}

func (s *Scheduler) relabelNamespace(name string, labels model.Labels, change Change[model.Namespace]) {
	s.edit()
	s.open.Namespaces = append(s.open.Namespaces, change)
	s.cluster.SetNamespace(name, labels)
	s.queue.FactsChanged()
}
