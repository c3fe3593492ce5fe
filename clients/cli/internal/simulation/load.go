package simulation

import (
	"fmt"
	"slices"
	"time"

	"github.com/berth-scheduler/berth/clients/cli/internal/files"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/wire"
)

// frozenClock is the time throughout. Any instant would do; a fixed one makes runs repeat.
var frozenClock = model.Time(time.Date(2100, time.January, 1, 0, 0, 0, 0, time.UTC).UnixNano())

// clockFor returns frozenClock, unless the files say when a node goes away: that means something only now.
// A dump has a time of its own.
func clockFor(bundle *files.Bundle) model.Time {
	if bundle.State != nil {
		return model.Time(bundle.State.Time)
	}
	for _, node := range bundle.Nodes {
		if node.Model.AvailableUntil != 0 {
			return model.Time(time.Now().UnixNano())
		}
	}
	return frozenClock
}

// load returns a scheduler that holds everything in the bundle but its pending pods.
func load(bundle *files.Bundle, profile string, now model.Time) (*core.Scheduler, error) {
	scheduler := core.New()
	scheduler.Advance(now)

	if err := configure(scheduler, bundle, profile); err != nil {
		return nil, err
	}
	if err := setQueues(scheduler, bundle); err != nil {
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
	if err := adopt(scheduler, bundle, now); err != nil || bundle.State == nil {
		return scheduler, err
	}
	return resume(scheduler, bundle, now)
}

// adopt submits the running pods. The clock stands still, so those that do not say when they started
// are taken to have had their queues' minimum run time, or none could ever be reclaimed.
func adopt(scheduler *core.Scheduler, bundle *files.Bundle, now model.Time) error {
	longest := model.DefaultMinRunTime
	for _, queue := range bundle.Queues {
		longest = max(longest, queue.Model.MinRunTime)
	}
	for i := range bundle.Pods {
		item := &bundle.Pods[i]
		if item.Model.State == model.Pending {
			continue
		}
		if len(bundle.Queues) > 0 && item.Model.StartedAt == 0 {
			item.Model.StartedAt = now - model.Time(longest)
		}
		if err := scheduler.Submit(item.Model).Err; err != nil {
			return refusal(item.Place, "pod", item.Model.Name, err)
		}
	}
	return nil
}

// submit submits those of the pods that are pending, and judges their groups first, as a server does.
func submit(scheduler *core.Scheduler, pods []files.Item[pb.PodSpec, model.Pod]) error {
	var members []*model.Pod
	for _, item := range pods {
		if item.Model.Spec.Group != nil {
			members = append(members, item.Model)
		}
	}
	refused := scheduler.CheckGroups(members)
	scheduler.Expect(len(pods))
	for i := range pods {
		item := &pods[i]
		if item.Model.State != model.Pending {
			continue
		}
		err := refused[GroupOf(item.Model)]
		if err == nil {
			err = scheduler.Submit(item.Model).Err
		}
		if err != nil {
			return refusal(item.Place, "pod", item.Model.Name, err)
		}
	}
	return nil
}

// GroupOf returns the key of a pod's group, or the zero key.
func GroupOf(pod *model.Pod) model.Key {
	if pod.Spec.Group == nil {
		return model.Key{}
	}
	return model.Key{Namespace: pod.Namespace, Name: pod.Spec.Group.Name}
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

// Explain judges one of the bundle's pods against its nodes and running pods, together with the
// rest of its group. It uses the bundle up.
func Explain(bundle *files.Bundle, pod *model.Pod, profile string) (*model.Explanation, error) {
	now := clockFor(bundle)
	scheduler, err := load(bundle, profile, now)
	if err != nil {
		return nil, err
	}
	if group := GroupOf(pod); group.Name != "" {
		members := slices.DeleteFunc(bundle.Pods, func(item files.Item[pb.PodSpec, model.Pod]) bool { return GroupOf(item.Model) != group })
		if err := submit(scheduler, members); err != nil {
			return nil, err
		}
		scheduler.Advance(now)
	}
	var explanation *model.Explanation
	var refused *core.Error
	if scheduler.Pod(pod.Key) == nil {
		explanation, refused = scheduler.ExplainNew(pod)
	} else {
		explanation, refused = scheduler.Explain(core.PodRef{Key: pod.Key})
	}
	if refused != nil {
		return nil, fmt.Errorf("pod %s: %w", pod.Key, refused)
	}
	return explanation, nil
}
