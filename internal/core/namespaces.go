package core

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// SetNamespace gives a namespace its labels and its quota.
func (s *Scheduler) SetNamespace(ns *model.Namespace) Result[model.Namespace] {
	before := s.namespaces[ns.Name]
	switch {
	case before != nil && slices.Equal(before.Labels, ns.Labels) && slices.Equal(before.Quota, ns.Quota):
		return Result[model.Namespace]{Object: before}
	case before == nil && len(s.namespaces) >= maxNamespaces:
		return Result[model.Namespace]{Err: refuse(LimitReached, "the cluster holds %d namespaces, which is its limit; remove some", maxNamespaces)}
	}
	s.namespaces[ns.Name] = ns
	s.putNamespace(ns, Change[model.Namespace]{before, ns})
	return Result[model.Namespace]{Object: ns, Changed: true, Created: before == nil}
}

// RemoveNamespace forgets a namespace's labels and quota. Its pods stay.
func (s *Scheduler) RemoveNamespace(name string) Result[model.Namespace] {
	before := s.namespaces[name]
	if before != nil {
		delete(s.namespaces, name)
		s.putNamespace(&model.Namespace{Name: name}, Change[model.Namespace]{Before: before})
	}
	return Result[model.Namespace]{Changed: before != nil}
}

func (s *Scheduler) putNamespace(ns *model.Namespace, change Change[model.Namespace]) {
	s.edit()
	s.open.Namespaces = append(s.open.Namespaces, change)
	s.cluster.SetNamespace(ns.Name, ns.Labels)
	s.books.SetQuota(ns.Name, ns.Quota)
	if s.queue.FactsChanged(); len(ns.Quota) > 0 || change.Before != nil && len(change.Before.Quota) > 0 {
		s.queue.WakeAll()
	}
}
