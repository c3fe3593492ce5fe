package simulation

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/berth-scheduler/berth/clients/cli/internal/files"
	"github.com/berth-scheduler/berth/clients/cli/internal/files/intake"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/wire"
)

// Load returns a scheduler that holds the bundle, but for the pending pods that no dump lists, and its
// time. That is start, unless start is zero. It uses the bundle's pods up.
func Load(bundle *files.Bundle, profile string, start model.Time) (*core.Scheduler, model.Time, error) {
	now := cmp.Or(start, clockFor(bundle))
	scheduler, err := load(bundle, profile, now)
	return scheduler, now, err
}

// resume gives a scheduler that has just been loaded the memory of the one that was dumped. The files
// may have been edited since, so what no longer applies is passed over.
func resume(loaded *core.Scheduler, bundle *files.Bundle, now model.Time) (*core.Scheduler, error) {
	state := bundle.State
	remembered := make(map[model.Key]*intake.PodState, len(state.Pods))
	for i, pod := range state.Pods {
		remembered[model.Key{Namespace: pod.Namespace, Name: pod.Name}] = &state.Pods[i]
	}
	for _, item := range bundle.Pods {
		if item.Model.State == model.Pending && remembered[item.Model.Key] != nil {
			if err := loaded.Submit(new(*item.Model)).Err; err != nil {
				return nil, refusal(item.Place, "pod", item.Model.Name, err)
			}
		}
	}
	s := snapshotOf(loaded)
	s.Head.LastZone = model.Zone{Region: state.Region, Name: state.Zone}
	s.Head.LastAssignment, s.Head.LastSequence = state.Assignment, state.Sequence
	for _, node := range state.Nodes {
		if record := loaded.Node(node.Name); record != nil {
			remindNode(record, node)
		}
	}
	for _, pod := range s.Pods {
		if was := remembered[pod.Key]; was != nil {
			remindPod(pod, was, loaded)
		} else {
			s.Head.LastSequence++
			pod.Sequence, pod.Assignment = s.Head.LastSequence, 0
		}
		if pod.State != model.Pending && pod.Assignment == 0 {
			s.Head.LastAssignment++
			pod.Assignment = s.Head.LastAssignment
		}
	}
	s.Groups = remindGroups(s.Groups, state.Groups, loaded)

	var scheduler *core.Scheduler
	err := wire.CheckSnapshot(&s)
	if err == nil {
		scheduler, err = core.Restore(s)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: state: %w; dump again, or remove the section", state.Place, err)
	}
	scheduler.Advance(now)
	return scheduler, nil
}

// snapshotOf takes the records of a scheduler that has never committed, and that is of no further use.
func snapshotOf(scheduler *core.Scheduler) core.Snapshot {
	changes := scheduler.Commit()
	s := core.Snapshot{
		Head: changes.Head, Settings: scheduler.Settings(),
		Namespaces: created(changes.Namespaces), Budgets: created(changes.Budgets), Queues: created(changes.Queues),
		Groups: created(changes.Groups), Nodes: created(changes.Nodes),
	}
	for _, change := range changes.Pods {
		s.Pods = append(s.Pods, change.After)
	}
	return s
}

func created[T any](changes []core.Change[T]) (records []*T) {
	for _, change := range changes {
		if change.After != nil {
			records = append(records, change.After)
		}
	}
	return records
}

func remindNode(node *model.Node, was intake.NodeState) {
	if was.Draining != 0 && node.Unschedulable {
		node.Overrides.Cordoned, node.Overrides.Drain = true, &model.Drain{Since: model.Time(was.Draining), Force: was.Force}
	}
	if node.Health.SetAsideUntil = model.Time(was.AsideUntil); node.Heartbeats {
		node.Health.SilentSince, node.Health.UnreachableSince = model.Time(was.Silent), model.Time(was.Unreachable)
	}
	for _, evictor := range was.Evictors {
		if i := slices.IndexFunc(node.Evictors, func(t model.DatedTaint) bool { return t.Key == evictor.Key }); i >= 0 {
			node.Evictors[i].Since = model.Time(evictor.Since)
		}
	}
}

func remindPod(pod *model.Pod, was *intake.PodState, loaded *core.Scheduler) {
	if pod.Sequence = was.Sequence; pod.State == model.Pending {
		pod.WaitingSince = cmp.Or(model.Time(was.Waiting), pod.WaitingSince)
		pod.Nomination = nominationOf(was.Nomination, loaded)
		return
	}
	pod.Assignment, pod.SparedUntil = was.Assignment, model.Time(was.SparedUntil)
	switch e := was.Eviction; {
	case e != nil:
		reason := model.EvictionReason(pb.EvictionReason_value[e.Reason])
		pod.State, pod.Eviction = model.Evicting, &model.Eviction{ID: e.ID, Reason: reason, Message: e.Message, Deadline: model.Time(e.Deadline)}
		pod.Eviction.Destination = nominationOf(e.Destination, loaded)
	case was.Lost:
		pod.State, pod.NodeUID = model.Lost, was.LostWith
	case was.Unconfirmed != 0:
		pod.State, pod.Confirmed, pod.AssignedAt, pod.StartedAt = model.Assigned, false, model.Time(was.Unconfirmed), 0
	}
}

func nominationOf(n *intake.Nomination, loaded *core.Scheduler) *model.Nomination {
	if n == nil || loaded.Node(n.Node) == nil {
		return nil
	}
	nomination := &model.Nomination{Node: n.Node, Until: model.Time(n.Until), SetAside: n.Aside, ReadyAt: model.Time(n.Ready), Hold: model.Hold(n.Hold)}
	for _, grant := range n.Devices {
		nomination.Grants = append(nomination.Grants, model.Grant(grant))
	}
	for _, port := range n.Ports {
		nomination.DynamicPorts = append(nomination.DynamicPorts, uint16(port))
	}
	return nomination
}

func remindGroups(fresh []*model.Group, remembered []intake.GroupState, loaded *core.Scheduler) []*model.Group {
	groups := map[model.Key]*model.Group{}
	for _, group := range fresh {
		groups[group.Key] = group
	}
	for _, g := range remembered {
		if key := (model.Key{Namespace: g.Namespace, Name: g.Name}); len(loaded.GroupMembers(key)) > 0 {
			groups[key] = &model.Group{
				Key: key, Formed: g.Formed, Stopping: g.Stopping, Stumped: g.Stumped, Finished: g.Finished,
				BrokenAt: model.Time(g.Broken), Domain: model.NewLabels(g.Domain),
			}
		}
	}
	return slices.SortedFunc(maps.Values(groups), func(a, b *model.Group) int { return a.Key.Compare(b.Key) })
}
