package faultsim

import (
	"fmt"

	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// noteChanges counts the kinds of thing that a revision did, and narrates it.
func (v *audit) noteChanges() {
	changes := v.round.changes
	v.countIf(changes.ExpiredTombstones > 0, "tombstone expired")
	v.countIf(changes.Settings != nil && changes.Settings.PauseEvictions, "evictions paused")
	if changes.Settings != nil {
		v.narratef("r%d settings %+v", v.round.revision, *changes.Settings)
	}
	v.countIf(changes.Settings == nil && len(changes.Namespaces)+len(changes.Budgets)+len(changes.Queues)+len(changes.Groups)+
		len(changes.Nodes)+len(changes.Pods)+len(changes.Tombstones)+changes.ExpiredTombstones == 0, "revision of a review alone")
	for _, change := range changes.Queues {
		v.narratef("r%d queue %+v", v.round.revision, change.After)
	}
	for _, change := range changes.Namespaces {
		v.narratef("r%d namespace %+v", v.round.revision, change.After)
	}
	for _, change := range changes.Groups {
		if g := change.After; g == nil {
			v.narratef("r%d group %s is forgotten", v.round.revision, change.Before.Name)
		} else {
			v.narratef("r%d group %s formed=%t stopping=%t stumped=%t finished=%d", v.round.revision, g.Name, g.Formed, g.Stopping, g.Stumped, g.Finished)
			v.countIf(g.BrokenAt != 0, "group broken")
		}
	}
	for _, change := range changes.Nodes {
		node := change.After
		if node == nil {
			v.narratef("r%d node %s is gone", v.round.revision, change.Before.Name)
			continue
		}
		v.narratef("r%d node %s %s %+v %+v", v.round.revision, node.Name, node.UID, node.Overrides, node.Health)
		v.countIf(node.Health.SilentSince != 0, "node silent")
		v.countIf(node.Health.SetAsideUntil != 0, "node set aside")
	}
	for _, change := range changes.Pods {
		v.notePod(change)
	}
}

func (v *audit) notePod(change core.PodChange) {
	var was model.Status
	if change.Before != nil {
		was = change.Before.Status
	}
	is := change.After
	if change.Removal != 0 {
		v.narratef("r%d pod %s %s is gone (%d) %s", v.round.revision, is.Name, is.UID, change.Removal, change.Message)
	} else if *narrate {
		v.narratef("r%d pod %s %s", v.round.revision, is.Name, describe(is))
	}
	assigned := is.State == model.Assigned && is.Assignment != was.Assignment
	v.countIf(assigned, "assigned")
	v.countIf(assigned && len(is.Grants) > 0, "assigned a device")
	v.countIf(assigned && len(is.DynamicPorts) > 0, "assigned a port")
	v.countIf(assigned && len(is.Spec.Volumes) > 0, "assigned a volume")
	v.countIf(is.Confirmed && is.Assignment != was.Assignment && is.CopyOf == "", "adopted")
	v.countIf(is.Nomination != nil && was.Nomination == nil, "nominated")
	v.countIf(is.Nomination != nil && was.Nomination == nil && is.Nomination.SetAside, "room set aside")
	v.countIf(assigned && len(is.Spec.ClusterRequests) > 0, "assigned a licence")
	v.countIf(is.Overdue && !was.Overdue, "overdue")
	v.countIf(is.State == model.Lost && was.State != model.Lost, "lost")
	v.countIf(is.State == model.Running && was.State == model.Lost, "found again")
	v.countIf(change.Removal == core.RemovalRejected && is.Requeue, "out of attempts")
	v.countIf(change.Removal == core.RemovalWaitDeadline, "out of time")
	v.countIf(change.Removal == core.RemovalReleased && v.round.letGo[is.Owners[0]], "released with its owner")
}

func (w *world) countIf(happened bool, event string) {
	if happened {
		w.events[event]++
	}
}

func describe(pod *model.Pod) string {
	c := claimOf(pod)
	text := fmt.Sprintf("%s %s %s id=%d priority=%d cpu=%dm", pod.UID, pod.State, pod.Node, pod.Assignment, pod.Spec.Priority, c.cpu())
	add := func(applies bool, name string, value any) {
		if applies {
			text += fmt.Sprintf(" %s=%v", name, value)
		}
	}
	add(pod.Confirmed, "ready", !pod.NotReady)
	add(pod.Overdue, "overdue", true)
	add(pod.DoNotEvict, "do_not_evict", true)
	add(pod.Spec.Exclusive, "exclusive", true)
	add(len(pod.Spec.Devices) > 0, "devices", pod.Grants)
	add(len(pod.Spec.Ports) > 0, "port", c.port())
	add(len(pod.Spec.Volumes) > 0, "volumes", pod.Spec.Volumes)
	add(pod.Spec.Queue != "", "queue", pod.Spec.Queue)
	add(pod.Spec.Group != nil, "group", pod.Spec.Group)
	add(len(pod.Spec.ClusterRequests) > 0, "licensed", true)
	add(pod.Spec.ExpectedDuration != 0, "expected", pod.Spec.ExpectedDuration)
	add(pod.Replaces != "", "replaces", pod.Replaces)
	add(pod.Nomination != nil, "nomination", pod.Nomination)
	add(pod.Eviction != nil, "eviction", pod.Eviction)
	add(pod.Resize != nil, "resize", pod.Resize)
	return text
}
