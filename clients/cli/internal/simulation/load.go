package simulation

import (
	"fmt"
	"time"

	"github.com/berth-scheduler/berth/clients/cli/internal/files"
	"github.com/berth-scheduler/berth/core"
	"github.com/berth-scheduler/berth/core/model"
	"github.com/berth-scheduler/berth/internal/wire"
)

// frozenClock is the time throughout. Any instant would do; a fixed one makes runs repeat.
var frozenClock = model.Time(time.Date(2100, time.January, 1, 0, 0, 0, 0, time.UTC).UnixNano())

// load returns a scheduler that holds everything in the bundle but its pending pods.
func load(bundle *files.Bundle, profile string) (*core.Scheduler, error) {
	scheduler := core.New()
	scheduler.Advance(frozenClock)

	if err := configure(scheduler, bundle, profile); err != nil {
		return nil, err
	}
	for _, item := range bundle.Budgets {
		if err := scheduler.SetBudget(item.Model).Err; err != nil {
			return nil, refusal(item.Place, "budget", item.Model.Name, err)
		}
	}
	for _, item := range bundle.Namespaces {
		if err := scheduler.SetNamespace(item.Model).Err; err != nil {
			return nil, refusal(item.Place, "namespace", item.Model.Name, err)
		}
	}
	for _, item := range bundle.Nodes {
		if err := scheduler.RegisterNode(item.Model).Err; err != nil {
			return nil, refusal(item.Place, "node", item.Model.Name, err)
		}
	}
	for i := range bundle.Pods {
		if item := &bundle.Pods[i]; item.Model.State != model.Pending {
			if err := scheduler.Submit(item.Model).Err; err != nil {
				return nil, refusal(item.Place, "pod", item.Model.Name, err)
			}
		}
	}
	return scheduler, nil
}

// configure gives the scheduler the bundle's profiles and settings.
func configure(scheduler *core.Scheduler, bundle *files.Bundle, profile string) error {
	for _, item := range bundle.Profiles {
		if err := scheduler.SetProfile(item.Model).Err; err != nil {
			return refusal(item.Place, "profile", item.Model.Name, err)
		}
	}
	var settings core.SettingsUpdate
	if bundle.Settings != nil {
		var err *core.Error
		if settings, err = wire.SettingsUpdateFromProto(bundle.Settings); err != nil {
			return fmt.Errorf("settings: %w", err)
		}
	}
	// There is no orchestrator to confirm anything, or to wait for.
	settings.AutoConfirm, settings.RequireSync = new(true), nil
	if err := scheduler.UpdateSettings(settings); err != nil {
		return fmt.Errorf("settings: %w", err)
	}
	if profile != "" {
		if err := scheduler.UpdateSettings(core.SettingsUpdate{Profile: &profile}); err != nil {
			return fmt.Errorf("--profile: %s", err.Message)
		}
	}
	return nil
}

// Explain judges one of the bundle's pods against its nodes and running pods. It uses the bundle up.
func Explain(bundle *files.Bundle, pod *model.Pod, profile string) (*model.Explanation, error) {
	scheduler, err := load(bundle, profile)
	if err != nil {
		return nil, err
	}
	var explanation *model.Explanation
	var refused *core.Error
	if pod.State == model.Pending {
		explanation, refused = scheduler.ExplainNew(pod)
	} else {
		explanation, refused = scheduler.Explain(core.PodRef{Key: pod.Key})
	}
	if refused != nil {
		return nil, fmt.Errorf("pod %s: %w", pod.Key, refused)
	}
	return explanation, nil
}
