package core

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/core/internal/rules"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// Profiles returns every profile by name, the built-in ones too, each with the weight of every rule.
func (s *Scheduler) Profiles() []model.Profile {
	all := slices.SortedFunc(slices.Values(append(rules.BuiltInProfiles(), s.settings.Profiles...)), byProfileName)
	for i := range all {
		all[i].Weights = s.profiles[all[i].Name].Weights()
	}
	return all
}

func byProfileName(a, b model.Profile) int { return strings.Compare(a.Name, b.Name) }

// SetProfile adds or replaces one of the cluster's own profiles.
func (s *Scheduler) SetProfile(profile *model.Profile) Result[model.Profile] {
	own := s.settings.Profiles
	at, exists := slices.BinarySearchFunc(own, *profile, byProfileName)
	compiled, err := rules.NewProfile(profile)
	switch {
	case !exists && s.profiles[profile.Name] != nil:
		return Result[model.Profile]{Err: invalid("name", "profile %s is built in; choose another name, with %[1]s as its base", profile.Name)}
	case err != nil:
		return Result[model.Profile]{Err: invalid("weights", "%v", err)}
	case exists && reflect.DeepEqual(&own[at], profile):
		return Result[model.Profile]{Object: profile}
	case !exists && len(own) >= maxProfiles:
		return Result[model.Profile]{Err: refuse(LimitReached, "the cluster has %d profiles of its own, which is its limit; remove some", maxProfiles)}
	}
	settings := s.settings
	if settings.Profiles = slices.Clone(own); exists {
		settings.Profiles[at] = *profile
	} else {
		settings.Profiles = slices.Insert(settings.Profiles, at, *profile)
	}
	s.putSettings(settings)
	s.profiles[profile.Name] = compiled
	return Result[model.Profile]{Object: profile, Changed: true, Created: !exists}
}

// RemoveProfile removes one of the cluster's own profiles, unless it is in use.
func (s *Scheduler) RemoveProfile(name string) Result[model.Profile] {
	at, exists := slices.BinarySearchFunc(s.settings.Profiles, model.Profile{Name: name}, byProfileName)
	switch {
	case s.profiles[name] == nil:
		return Result[model.Profile]{}
	case !exists:
		return Result[model.Profile]{Err: refuse(InUse, "profile %s is built in, and cannot be removed", name)}
	case s.settings.Profile == name:
		return Result[model.Profile]{Err: refuse(InUse, "profile %s is the cluster's; set another first", name)}
	}
	for class := range s.cluster.Classes() {
		if class.Spec.Profile == name {
			return Result[model.Profile]{Err: refuse(InUse, "some pods name profile %s; release them first", name)}
		}
	}
	settings := s.settings
	settings.Profiles = slices.Concat(settings.Profiles[:at], settings.Profiles[at+1:])
	s.putSettings(settings)
	delete(s.profiles, name)
	return Result[model.Profile]{Changed: true}
}

func compileProfiles(own []model.Profile) (map[string]*rules.Profile, error) {
	profiles := map[string]*rules.Profile{}
	for _, described := range append(rules.BuiltInProfiles(), own...) {
		profile, err := rules.NewProfile(&described)
		if err != nil {
			return nil, fmt.Errorf("profile %q: %w", described.Name, err)
		}
		profiles[described.Name] = profile
	}
	return profiles, nil
}

// profile returns the named profile, or the cluster's if the name is empty. It returns nil for an unknown one.
func (s *Scheduler) profile(name string) *rules.Profile {
	return s.profiles[cmp.Or(name, s.settings.Profile)]
}

func (s *Scheduler) unknownProfile(field, name string) *Error {
	names := slices.Sorted(maps.Keys(s.profiles))
	return invalid(field, "there is no profile %q; write %s or %s", name, strings.Join(names[:len(names)-1], ", "), names[len(names)-1])
}
