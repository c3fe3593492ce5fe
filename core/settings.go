package core

import (
	"cmp"
	"slices"

	"github.com/berth-scheduler/berth/core/internal/rules"
	"github.com/berth-scheduler/berth/core/model"
)

// Settings returns how the cluster behaves.
func (s *Scheduler) Settings() model.Settings { return s.settings }

// UpdateSettings changes how the cluster behaves from now on. Placements that were made stand.
func (s *Scheduler) UpdateSettings(update SettingsUpdate) *Error {
	if err := checkVersion("the cluster", update.ExpectedVersion, s.settings.Version); err != nil {
		return err
	}
	before, after := s.settings, s.settings
	setIfGiven(&after.Profile, update.Profile)
	setIfGiven(&after.AutoConfirm, update.AutoConfirm)
	setIfGiven(&after.ConfirmTimeout, update.ConfirmTimeout)
	setIfGiven(&after.MaxAttempts, update.MaxAttempts)
	if rules.BuiltInProfile(after.Profile) == nil {
		return s.unknownProfile("settings.profile", after.Profile)
	}
	if after == before {
		return nil
	}
	after.Version = s.edit()
	s.settings, s.open.Settings = after, &after
	if after.ConfirmTimeout != before.ConfirmTimeout {
		for _, p := range s.pods {
			if p.Record.State == model.Assigned {
				s.setTimer(p)
			}
		}
	}
	return nil
}

func setIfGiven[T any](field, value *T) {
	if value != nil {
		*field = *value
	}
}

// profile returns the named profile, or the cluster's if the name is empty. It returns nil for an unknown one.
func (s *Scheduler) profile(name string) *rules.Profile {
	return rules.BuiltInProfile(cmp.Or(name, s.settings.Profile))
}

func (s *Scheduler) unknownProfile(field, name string) *Error {
	return invalid(field, "there is no profile %q; write %s or %s", name, model.ProfileSpread, model.ProfilePack)
}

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
	s.queue.NamespaceChanged()
}
