package core

import (
	"reflect"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/internal/cluster"
	"github.com/berth-scheduler/berth/internal/core/model"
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
	setIfGiven(&after.MaxUnconfirmed, update.MaxUnconfirmed)
	setIfGiven(&after.PausePlacements, update.PausePlacements)
	setIfGiven(&after.PauseEvictions, update.PauseEvictions)
	setIfGiven(&after.HeartbeatTimeout, update.HeartbeatTimeout)
	setIfGiven(&after.SilenceToleration, update.SilenceToleration)
	setIfGiven(&after.RequireSync, update.RequireSync)
	setIfGiven(&after.MaxRemovalPercent, update.MaxRemovalPercent)
	setIfGiven(&after.Overcommit, update.Overcommit)
	setIfGiven(&after.Resources, update.Resources)
	setIfGiven(&after.StarvationTimeout, update.StarvationTimeout)
	setIfGiven(&after.PodRanges, update.PodRanges)
	setIfGiven(&after.MaxNodes, update.MaxNodes)
	setIfGiven(&after.MaxPods, update.MaxPods)
	setIfGiven(&after.MaxItemsPerSecond, update.MaxItemsPerSecond)
	setIfGiven(&after.MaxStreams, update.MaxStreams)
	after.Synced = nil
	for _, source := range before.Synced {
		if slices.Contains(after.RequireSync, source) {
			after.Synced = append(after.Synced, source)
		}
	}
	switch {
	case s.profiles[after.Profile] == nil:
		return s.unknownProfile("settings.profile", after.Profile)
	case reflect.DeepEqual(before, after):
		return nil
	}
	newRanges := !slices.Equal(before.PodRanges, after.PodRanges)
	if newRanges {
		if err := s.checkPodRanges(after.PodRanges); err != nil {
			return err
		}
	}
	s.putSettings(after)

	s.books.SetPool(after.Resources)
	if s.cluster.SetPolicy(policyOf(&after)) || after.PauseEvictions != before.PauseEvictions || !slices.Equal(after.Resources, before.Resources) {
		s.queue.WakeAll()
		for _, g := range s.gangs.byKey {
			s.neglect(g)
		}
	}
	if newRanges {
		s.dealPodRanges()
	}
	if after.HeartbeatTimeout != before.HeartbeatTimeout {
		for _, v := range s.lookout.vitals {
			s.setNodeTimer(v)
		}
	}
	if after.ConfirmTimeout != before.ConfirmTimeout || after.PauseEvictions != before.PauseEvictions ||
		after.SilenceToleration != before.SilenceToleration || after.HeartbeatTimeout != before.HeartbeatTimeout {
		for p := range s.pods.All() {
			s.setTimer(p)
		}
	}
	return nil
}

func (s *Scheduler) putSettings(settings model.Settings) {
	settings.Version = s.edit()
	s.settings, s.open.Settings = settings, &settings
}

func policyOf(settings *model.Settings) cluster.Policy {
	return cluster.Policy{Overcommit: settings.Overcommit, MaxUnconfirmed: int(settings.MaxUnconfirmed)}
}

func setIfGiven[T any](field, value *T) {
	if value != nil {
		*field = *value
	}
}
