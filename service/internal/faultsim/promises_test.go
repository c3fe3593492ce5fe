package faultsim

import (
	"net/netip"
	"slices"
	"time"

	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/service/internal/watch"
)

// The auditor sees everything, and holds berth to its promises.
type auditor struct {
	*world
	releasedAt map[string]model.Time // by uid
	// departed counts, by group, the members that were removed while they had a node.
	departed map[string]int32
	// idleCheckedAt is the latest revision in which berth was found to have left nothing undone.
	idleCheckedAt int64
}

func newAuditor(w *world) *auditor {
	// Watchers check themselves.
	newWatcher(w, watch.Filter{Node: machineName(0)}, 10*time.Second, func() {})
	newWatcher(w, watch.Filter{Selector: model.Selector{Labels: labels("web", "stable")}}, 10*time.Second, func() {})
	newWatcher(w, watch.Filter{Queue: "vision"}, 10*time.Second, func() {})
	return &auditor{world: w, releasedAt: map[string]model.Time{}, departed: map[string]int32{}}
}

// An audit is of one revision. Its round applied commands first, and decided afterwards. Deciding frees
// no room, so whatever held room when a decision was made still does in the books after it.
type audit struct {
	*auditor
	round         *round
	before, after *books
}

func (a *auditor) checkRevision(r *round, before, after *books) {
	v := &audit{a, r, before, after}
	if after.head.Revision != before.head.Revision+1 || after.head.LastAssignment < before.head.LastAssignment {
		a.failf("the head went from %+v to %+v", before.head, after.head)
	}
	v.noteChanges()
	ids := map[int64]bool{}
	for _, change := range r.changes.Pods {
		was, is := change.Before, change.After
		if was == nil {
			was = &model.Pod{Spec: is.Spec}
		}
		v.checkIDs(was, is, ids)
		v.checkReleaseIsFinal(change)
		v.checkRoomIsKept(was, change)
		if change.Removal != 0 {
			continue
		}
		if v.decidedFor(is) {
			v.checkAssignment(is)
			v.checkBounds(is)
		}
		if is.Resize != nil && is.Assignment == was.Assignment && amount(is.Spec.Requests, model.CPU) > amount(was.Spec.Requests, model.CPU) {
			v.checkGrowth(is)
			v.checkGrowthIsBounded(is)
		}
		if is.Eviction != nil && is.Eviction.ID > before.head.LastAssignment {
			v.checkEviction(was, is)
		}
	}
	for _, uid := range r.released {
		a.noteRelease(uid, r.at)
	}
	v.checkGroups()
	v.checkTaintsAreEnforced()
	v.checkAddresses()
	v.checkProcessesAreCounted()
	a.checkIdleRound(r)
}

// decidedFor reports whether berth chose the pod's node in this revision.
func (v *audit) decidedFor(pod *model.Pod) bool {
	return pod.State != model.Pending && !pod.Confirmed && pod.Assignment > v.before.head.LastAssignment
}

// checkIDs checks that ids only grow, across crashes too, and that none is given twice.
func (v *audit) checkIDs(was, is *model.Pod, given map[int64]bool) {
	idsOf := func(pod *model.Pod) (ids [3]int64) {
		if ids[0] = pod.Assignment; pod.Eviction != nil {
			ids[1] = pod.Eviction.ID
		}
		if pod.Resize != nil {
			ids[2] = pod.Resize.ID
		}
		return ids
	}
	for i, id := range idsOf(is) {
		if id == 0 || id == idsOf(was)[i] {
			continue
		}
		if given[id] || id <= v.before.head.LastAssignment || id > v.after.head.LastAssignment {
			v.failf("pod %s got the id %d, which is not new", is.Name, id)
		}
		given[id] = true
	}
	if is.Node != was.Node && is.Node != "" && is.Assignment == was.Assignment {
		v.failf("pod %s moved to %s under its old assignment", is.Name, is.Node)
	}
}

func (a *auditor) noteRelease(uid string, at model.Time) {
	if a.releasedAt[uid] == 0 {
		a.releasedAt[uid] = at
	}
}

func (v *audit) checkReleaseIsFinal(change core.PodChange) {
	switch pod, at := change.After, v.releasedAt[change.After.UID]; {
	case pod.CopyOf != "":
	case at != 0 && v.round.at <= at.Add(core.ReleaseMemoryAge):
		v.failf("pod %s is back with the released uid %s", pod.Name, pod.UID)
	case change.Removal != 0 && change.Removal != core.RemovalNotListed:
		v.noteRelease(pod.UID, v.round.at)
	}
}

// checkRoomIsKept checks that room is freed by a command about it, and never by a timer or a decision.
func (v *audit) checkRoomIsKept(was *model.Pod, change core.PodChange) {
	is, letGo := change.After, v.round.letGo
	if was.State == model.Pending || letGo[was.Name] || letGo[was.Owners[0]] && was.CopyOf == "" {
		return
	}
	held, holds := claimOf(was), claimOf(is)
	if change.Removal != 0 || is.Assignment != was.Assignment || !holds.covers(&held) {
		v.failf("pod %s gave up room on %s that nobody had let go", was.Name, was.Node)
	}
	if is.State == model.Lost && was.State != model.Lost && !letGo[was.Node] {
		v.failf("pod %s is lost, though nobody removed or replaced %s", was.Name, was.Node)
	}
}

func (c *claim) covers(other *claim) bool {
	return c.node == other.node && c.cpu() >= other.cpu() && slices.Equal(c.grants, other.grants) && c.port() == other.port()
}

func (v *audit) checkAssignment(pod *model.Pod) {
	node, c := v.after.nodes[pod.Node], claimOf(pod)
	limit := v.after.settings.MaxUnconfirmed
	for _, other := range v.after.pods {
		if other.Spec.Group != nil && other.Node == pod.Node && v.decidedFor(other) {
			limit = 0 // a group may pass it, or it could be kept out for ever
		}
	}
	switch {
	case v.after.holdsPlacements() || len(pod.Gates) > 0:
		v.failf("pod %s was placed despite a pause, a gate or a source that has yet to resync", pod.Name)
	case node == nil || !isOpenTo(node, pod) || limit > 0 && v.after.unconfirmed(node) > limit:
		v.failf("pod %s was placed on %s, which is closed to it: %+v", pod.Name, pod.Node, node)
	case !c.isWhole(&node.NodeSpec):
		v.failf("pod %s got the devices %v and the ports %v, which are not what it asked for", pod.Name, c.grants, c.ports)
	}
	held := v.after.claims()
	if what := held.clash(&c, &node.NodeSpec); what != "" {
		v.failf("pod %s was placed on %s, and takes what is held: %s", pod.Name, pod.Node, what)
	}
	// Pods that were placed after it may have had a right to a nominee's room.
	held = slices.DeleteFunc(held, func(other claim) bool {
		later := v.after.pods[other.pod]
		return v.decidedFor(later) && later.Assignment > pod.Assignment
	})
	for _, nominee := range v.after.pods {
		if nominee.Nomination != nil && nominee.Version < v.round.revision && nominee.Spec.Priority >= pod.Spec.Priority && !mayTake(pod, nominee, v.round.at) {
			held = append(held, reservationOf(nominee))
		}
	}
	if what := held.clash(&c, &node.NodeSpec); what != "" {
		v.failf("pod %s was placed on %s, and takes what is kept for a nominee: %s", pod.Name, pod.Node, what)
	}
}

// mayTake reports whether a nominee's room is kept for the pod's own group, or is set aside for after the
// pod is expected to be gone.
func mayTake(pod, nominee *model.Pod, now model.Time) bool {
	if ours, theirs := pod.Spec.Group, nominee.Spec.Group; ours != nil && theirs != nil && ours.Name == theirs.Name {
		return true
	}
	room := nominee.Nomination
	return room.SetAside && pod.Spec.ExpectedDuration != 0 && now.Add(pod.Spec.ExpectedDuration) <= room.ReadyAt
}

func reservationOf(nominee *model.Pod) claim {
	n := nominee.Nomination
	return claim{nominee.Name, n.Node, nominee.Spec, n.Grants, n.DynamicPorts}
}

// checkGrowth counts only the pods that stayed as they were, since a command may come before or after another.
func (v *audit) checkGrowth(pod *model.Pod) {
	v.note("grown", pod.Name)
	steady := v.after.claims().without(func(c claim) bool { return v.after.pods[c.pod].Version == v.round.revision })
	if c, node := claimOf(pod), v.after.home(pod); node != nil && !steady.hasRoom(&c, &node.NodeSpec, model.CPU) {
		v.failf("pod %s has grown into room on %s that is held", pod.Name, pod.Node)
	}
}

func (v *audit) checkEviction(was, is *model.Pod) {
	reason := is.Eviction.Reason
	v.note("evicted: "+[]string{"", "preempted", "replaced", "drained", "tainted", "silent", "pressure", "stray", "reclaimed", "group broken", "device unhealthy"}[reason], is.Name)
	// Timers and heartbeats may evict before the round's other commands, so for them only what held throughout binds.
	decided := reason == model.Preempted || reason == model.Replaced || reason == model.Drained || reason == model.Reclaimed
	binds := func(before, after bool) bool { return after && (before || decided) }
	switch {
	case binds(v.before.settings.PauseEvictions, v.after.settings.PauseEvictions):
		v.failf("pod %s was evicted during a pause: %s", is.Name, is.Eviction.Message)
	case binds(was.DoNotEvict, is.DoNotEvict) && reason != model.Tainted && reason != model.GroupBroke:
		v.failf("pod %s was evicted despite do_not_evict: %s", is.Name, is.Eviction.Message)
	case was.Assignment == is.Assignment && was.SparedUntil > v.round.at:
		v.failf("pod %s was evicted again just after a refusal: %s", is.Name, is.Eviction.Message)
	case reason == model.Tainted && was.Assignment == is.Assignment && v.before.noticeEnd(was) > v.round.at:
		v.failf("pod %s was evicted before its toleration ran out", is.Name)
	case reason == model.Reclaimed && is.Spec.Group == nil && v.round.at < is.AssignedAt.Add(v.after.queueOf(is).MinRunTime):
		v.failf("pod %s was reclaimed before its minimum run time was over", is.Name)
	case reason == model.Drained && v.after.nodes[is.Node].Overrides.Drain == nil:
		v.failf("pod %s was drained from %s, which has no drain", is.Name, is.Node)
	}
	for _, budget := range v.after.budgets {
		if (reason == model.Drained || reason == model.Replaced) && v.after.drawsOn(budget, is) {
			if v.events["eviction drew on a budget"]++; v.after.spare(budget, is.Eviction.ID) < 0 {
				v.failf("evicting pod %s overdrew the budget %s: %s", is.Name, budget.Name, is.Eviction.Message)
			}
		}
	}
}

func (v *audit) checkTaintsAreEnforced() {
	for _, pod := range v.after.pods {
		end := v.after.noticeEnd(pod)
		if end != 0 && end <= v.round.at && mayBeAsked(pod) && !v.after.settings.PauseEvictions {
			v.failf("pod %s has outstayed the taint on %s", pod.Name, pod.Node)
		}
	}
}

// checkAddresses checks that no pod CIDR is had by two nodes, or by one while another's lost pods may use it.
func (v *audit) checkAddresses() {
	if len(v.round.changes.Nodes) == 0 {
		return
	}
	holders := map[netip.Prefix]string{}
	hold := func(uid string, cidrs []netip.Prefix) {
		for _, cidr := range cidrs {
			if other := holders[cidr]; other != "" && other != uid {
				v.failf("both %s and %s have the addresses %s", other, uid, cidr)
			}
			holders[cidr] = uid
		}
	}
	for _, node := range v.after.nodes {
		hold(node.UID, node.PodCIDRs)
	}
	for _, pod := range v.after.pods {
		hold(pod.NodeUID, pod.NodeCIDRs)
	}
}

// checkProcessesAreCounted checks that berth's books cover all that really runs, orphans aside: until a
// resync lists one of those, the protocol gives berth no way to know of it.
func (v *audit) checkProcessesAreCounted() {
	for _, m := range v.fleet.machines {
		if node := v.after.nodes[m.Name]; node != nil {
			m.usurped = m.usurped || m.admitted && node.UID != m.UID
			m.admitted = m.admitted || node.UID == m.UID
		}
	}
	for _, p := range v.fleet.processes() {
		if p.isOrphan() {
			continue
		}
		pod := v.after.pods[p.pod]
		if pod == nil || pod.Assignment != p.assignment {
			v.failf("pod %s runs on %s as assignment %d, which berth has dropped", p.pod, p.node, p.assignment)
		}
		if c := claimOf(pod); !c.covers(&p.claim) {
			v.failf("pod %s really holds %dm, %v and port %d; berth counts %dm, %v and port %d",
				p.pod, p.cpu(), p.grants, p.port(), c.cpu(), c.grants, c.port())
		}
	}
}

// checkOnMachine checks that a process which starts or grows as berth decided takes nothing from another
// that berth knew of by then.
//
// The protocol cannot promise that on a usurped machine. Uids have no order, so a registration that comes
// very late takes the name back for a dead machine, unless berth still remembers having replaced that
// one. What berth then places there is started on the live machine, whose own pods it has written off.
func (a *auditor) checkOnMachine(p *process, as claim) {
	if p.machine.usurped || p.adopted {
		return
	}
	known := a.fleet.claims(func(other *process) bool {
		return other != p && !other.isOrphan() && !other.machine.usurped && (!other.adopted || other.assignment < p.assignment)
	})
	if what := known.clash(&as, p.machine.NodeSpec); what != "" {
		a.failf("pod %s is to run on %s, and would take what is really in use: %s", as.pod, as.node, what)
	}
}
