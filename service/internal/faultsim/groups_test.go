package faultsim

import (
	"slices"
	"time"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// addGroup orders about as many members as a new group needs. They reach berth one by one.
func (o *orchestrator) addGroup() {
	w := o.world
	group := &model.GroupSpec{Name: w.unique("group-"), MinSize: pick[int32](w, 2, 2, 3), StopOnLoss: w.chance(40)}
	group.MaxSize = pick(w, 0, group.MinSize, group.MinSize+1)
	if !group.StopOnLoss {
		group.ReplaceTimeout = pick(w, 20*time.Second, 2*time.Minute)
	}
	if w.chance(60) {
		group.RequiredTopology = model.LabelZone
	}
	if w.chance(40) {
		group.PreferredTopology = []string{model.LabelHostname}
	}
	o.member = o.newSpec()
	o.member.Group = group
	twins := w.chance(50)
	for wanted, tries := group.MinSize+pick[int32](w, 0, 0, 1, 2), 0; wanted > 0 && tries < o.names; tries++ {
		j := o.addJob()
		if j == nil {
			continue
		}
		if wanted--; twins {
			j.Spec = o.member
		} else {
			j.Spec.Queue, j.Spec.Group = o.member.Queue, group
		}
	}
}

// placedMembers returns, by group, the members that have a node.
func (b *books) placedMembers() map[string][]*model.Pod {
	members := map[string][]*model.Pod{}
	for _, pod := range inOrder(b.pods) {
		if group := pod.Spec.Group; group != nil && pod.State != model.Pending && pod.CopyOf == "" {
			members[group.Name] = append(members[group.Name], pod)
		}
	}
	return members
}

// minimum is lowered by the members that have finished.
func (b *books) minimum(group *model.GroupSpec) int {
	if stored := b.groups[group.Name]; stored != nil {
		return int(group.MinSize - stored.Finished)
	}
	return int(group.MinSize)
}

func (v *audit) checkGroups() {
	for _, change := range v.round.changes.Pods {
		if pod := change.After; change.Removal != 0 && pod.Spec.Group != nil && pod.State != model.Pending {
			v.departed[pod.Spec.Group.Name]++
		}
	}
	for _, group := range inOrder(v.after.groups) {
		if group.Finished > v.departed[group.Name] {
			v.failf("group %s counts %d members as finished, and only %d have gone", group.Name, group.Finished, v.departed[group.Name])
		}
	}
	for _, members := range inOrder(v.after.placedMembers()) {
		if slices.ContainsFunc(members, v.decidedFor) {
			v.checkGroupDecision(members[0].Spec.Group, members)
		}
	}
}

// checkGroupDecision checks that a revision which places any member leaves the group its minimum, no more
// than its maximum, and in one domain.
func (v *audit) checkGroupDecision(group *model.GroupSpec, members []*model.Pod) {
	var fresh, staying int
	zones := map[string]bool{}
	for _, pod := range members {
		if pod.State == model.Assigned || pod.State == model.Running {
			staying++
		}
		if v.decidedFor(pod) {
			zone, _ := v.after.nodes[pod.Node].Labels.Get(model.LabelZone)
			fresh, zones[zone] = fresh+1, true
		}
	}
	if stored := v.after.groups[group.Name]; stored != nil {
		if zone, known := stored.Domain.Get(model.LabelZone); known {
			zones[zone] = true
		}
	}
	switch {
	case len(members) < v.after.minimum(group):
		v.failf("group %s was placed with %d members, and needs %d", group.Name, len(members), v.after.minimum(group))
	case group.MaxSize != 0 && staying > int(group.MaxSize):
		v.failf("group %s was placed with %d members, and may have %d", group.Name, staying, group.MaxSize)
	case group.RequiredTopology != "" && len(zones) > 1:
		v.failf("group %s was placed across the zones %v", group.Name, zones)
	}
	v.countIf(fresh == len(members), "group placed")
	v.countIf(fresh == len(members) && group.RequiredTopology != "", "group placed in one zone")
	v.countIf(fresh < len(members), "group joined")
}

// checkNoGroupIsBroken is for when every timeout has long passed. Members that were only adopted are
// left alone: berth never saw their group whole, and the others may have finished.
func (w *world) checkNoGroupIsBroken(b *books) {
	for _, members := range inOrder(b.placedMembers()) {
		group := members[0].Spec.Group
		stored := b.groups[group.Name]
		adopted := (stored == nil || !stored.Formed) && !slices.ContainsFunc(members, func(pod *model.Pod) bool {
			return !w.fleet.machines[pod.Node].copyOf(pod.UID).adopted
		})
		if len(members) < b.minimum(group) && !adopted {
			w.failf("group %s holds room for good with %d members, and needs %d", group.Name, len(members), b.minimum(group))
		}
	}
}
