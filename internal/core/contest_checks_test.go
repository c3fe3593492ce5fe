package core_test

import (
	"cmp"
	"maps"
	"slices"

	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// What a contest must have met for its checks to mean anything.
const (
	sawAssignment   = "assignments"
	sawGroupPlaced  = "groups placed together"
	sawReclaim      = "pods reclaimed"
	sawGroupEvicted = "members evicted with their whole group"
	sawSetAside     = "rooms set aside"
)

// A bill is amounts by name, in thousandths.
type bill map[string]int64

func billOf(pods ...*model.Pod) bill {
	b := bill{}
	for _, p := range pods {
		b[model.Pods] += 1000
		for _, r := range slices.Concat(p.Spec.Requests, p.Spec.ClusterRequests) {
			b[r.Name] += 1000 * r.Amount
		}
		for _, r := range p.Spec.Devices {
			b[r.Kind] += int64(r.Count * r.Share)
		}
	}
	maps.DeleteFunc(b, func(_ string, amount int64) bool { return amount == 0 })
	return b
}

// passes returns a resource that a pod asks for and of which the bill is above a bound, or "".
func (b bill) passes(bounds model.Resources, p *model.Pod) string {
	for _, r := range bounds {
		if billOf(p)[r.Name] > 0 && b[r.Name] > 1000*r.Amount {
			return r.Name
		}
	}
	return ""
}

func holdsRoom(p *model.Pod) bool { return p.State != model.Pending }
func isLive(p *model.Pod) bool    { return p.State == model.Assigned || p.State == model.Running }

func grantsOf(p *model.Pod) []model.Grant {
	if p.Nomination != nil {
		return p.Nomination.Grants
	}
	return p.Grants
}

// queuesOf returns a pod's queue and those above it.
func (l *ledger) queuesOf(p *model.Pod) (path []*model.Queue) {
	unset := &model.Queue{Name: model.DefaultQueue, MinRunTime: model.DefaultMinRunTime}
	for q := cmp.Or(l.queues[p.Spec.Queue], l.queues[model.DefaultQueue], unset); q != nil; q = l.queues[q.Parent] {
		path = append(path, q)
	}
	return path
}

func (l *ledger) isUnder(p *model.Pod, queue string) bool {
	return slices.ContainsFunc(l.queuesOf(p), func(q *model.Queue) bool { return q.Name == queue })
}

func (l *ledger) billWhere(keep func(*model.Pod) bool) bill {
	return billOf(slices.DeleteFunc(slices.Collect(maps.Values(l.pods)), func(p *model.Pod) bool { return !keep(p) })...)
}

func (l *ledger) groupOf(p *model.Pod) *model.Group {
	return cmp.Or(l.groups[model.Key{Namespace: p.Namespace, Name: p.Spec.Group.Name}.String()], &model.Group{})
}

func (l *ledger) minimumOf(p *model.Pod) int {
	return max(int(p.Spec.Group.MinSize-l.groupOf(p).Finished), 1)
}

func areFellows(a, b *model.Pod) bool {
	return a.Spec.Group != nil && b.Spec.Group != nil && a.Spec.Group.Name == b.Spec.Group.Name && a.CopyOf+b.CopyOf == ""
}

func (l *ledger) fellows(of *model.Pod, keep func(*model.Pod) bool) (count int) {
	for _, p := range l.pods {
		if areFellows(p, of) && keep(p) {
			count++
		}
	}
	return count
}

func (c *contest) checkRevision(before *ledger, changes *core.Changes) {
	var assigned, nominated, victims, gainers []*model.Pod
	for _, change := range changes.Pods {
		if change.Before.State == model.Pending { // if it ends with nothing, it may have been nominated and displaced
			gainers = append(gainers, change.After)
		}
		switch was, p := change.Before, change.After; {
		case was.State == model.Pending && holdsRoom(p):
			assigned = append(assigned, p)
		case p.Nomination != nil && p.Nomination != was.Nomination && p.Nomination.SetAside:
			c.seen[sawSetAside]++
		case p.Nomination != nil && p.Nomination != was.Nomination:
			nominated = append(nominated, p)
		case was.Eviction == nil && p.Eviction != nil && (p.Eviction.Reason == model.Preempted || p.Eviction.Reason == model.Reclaimed):
			victims = append(victims, p)
		}
	}
	for _, p := range assigned {
		c.seen[sawAssignment]++
		c.checkFits(p, p.Node, holdsRoom)
		if until := c.ledger.nodes[p.Node].AvailableUntil; until != 0 && p.Spec.ExpectedDuration > 0 && c.now.Add(p.Spec.ExpectedDuration) > until {
			c.Fatalf("%s would outlast %s", p.Key, p.Node)
		}
		if p.Spec.Group != nil {
			c.checkMember(before, p, assigned)
		}
	}
	if len(victims) > 0 {
		c.checkClaimants(nominated, assigned)
		c.checkVictims(before, victims, gainers)
	}
}

// checkFits judges a pod's node and limits, given which pods count. It must be one of those.
func (c *contest) checkFits(p *model.Pod, node string, counts func(*model.Pod) bool) {
	l := c.ledger
	check := func(what string, bounds model.Resources, shares func(*model.Pod) bool) {
		total := l.billWhere(func(other *model.Pod) bool { return counts(other) && shares(other) })
		if resource := total.passes(bounds, p); resource != "" {
			c.Fatalf("%s takes %s past its %s: %v of %v", p.Key, what, resource, total, bounds)
		}
	}
	holders := l.holders(l.nodes[node])
	isThere := func(other *model.Pod) bool {
		return slices.Contains(holders, other) || other.Nomination != nil && other.Nomination.Node == node
	}
	check(node, l.nodes[node].Allocatable, isThere)
	for _, grant := range grantsOf(p) {
		var held int32
		for _, other := range l.pods {
			if at := slices.IndexFunc(grantsOf(other), func(g model.Grant) bool { return g.ID == grant.ID }); at >= 0 && counts(other) && isThere(other) {
				held += grantsOf(other)[at].Share
			}
		}
		if held > model.WholeDevice {
			c.Fatalf("%s over-assigns %s on %s", p.Key, grant.ID, node)
		}
	}
	check("the cluster", l.settings.Resources, func(*model.Pod) bool { return true })
	if ns := l.namespaces[p.Namespace]; ns != nil {
		check(ns.Name, ns.Quota, func(other *model.Pod) bool { return other.Namespace == ns.Name })
	}
	for _, q := range l.queuesOf(p) {
		check(q.Name, q.Limit, func(other *model.Pod) bool { return l.isUnder(other, q.Name) })
	}
}

func (c *contest) checkMember(before *ledger, p *model.Pod, assigned []*model.Pod) {
	spec, live := p.Spec.Group, before.fellows(p, isLive)
	together := slices.DeleteFunc(slices.Clone(assigned), func(other *model.Pod) bool { return !areFellows(p, other) })
	if size := live + len(together); size < before.minimumOf(p) || spec.MaxSize > 0 && size > int(spec.MaxSize) {
		c.Fatalf("%s makes %d members of %+v", p.Key, size, spec)
	}
	if len(together) > 1 && p == together[0] {
		c.seen[sawGroupPlaced]++
	}
	if key := spec.RequiredTopology; key != "" {
		want, settled := before.groupOf(p).Domain.Get(key)
		if !settled {
			want, _ = c.ledger.nodes[together[0].Node].AllLabels().Get(key)
		}
		if got, ok := c.ledger.nodes[p.Node].AllLabels().Get(key); !ok || got != want {
			c.Fatalf("%s is in %s %q, and its group in %q", p.Key, key, got, want)
		}
	}
}

// checkClaimants sees that whoever had pods evicted fits once they have gone, with all that its group lacks.
func (c *contest) checkClaimants(nominated, assigned []*model.Pod) {
	if len(nominated)+len(assigned) == 0 {
		c.Fatal("pods were evicted for nobody")
	}
	for _, p := range nominated {
		c.checkFits(p, p.Nomination.Node, func(other *model.Pod) bool { return isLive(other) || slices.Contains(nominated, other) })
		if p.Spec.Group == nil {
			continue
		}
		if size := c.ledger.fellows(p, func(p *model.Pod) bool { return isLive(p) || p.Nomination != nil }); size < c.ledger.minimumOf(p) {
			c.Fatalf("room was made for only %d members of %+v", size, p.Spec.Group)
		}
	}
}

func (c *contest) checkVictims(before *ledger, victims, gainers []*model.Pod) {
	slices.SortFunc(victims, func(a, b *model.Pod) int { return cmp.Compare(a.Eviction.ID, b.Eviction.ID) })
	for i, p := range victims {
		whole := p.Spec.Group != nil && c.ledger.fellows(p, isLive) < before.minimumOf(p)
		if whole {
			if c.seen[sawGroupEvicted]++; c.ledger.fellows(p, isLive) > 0 {
				c.Fatalf("evicting %s leaves a part of %+v", p.Key, p.Spec.Group)
			}
		}
		if p.DoNotEvict {
			c.Fatalf("%s was evicted, though it is marked not to be", p.Key)
		}
		if p.Eviction.Reason != model.Reclaimed {
			continue
		}
		c.seen[sawReclaim]++
		q := before.queuesOf(p)[0]
		if c.now < cmp.Or(p.StartedAt, p.AssignedAt).Add(q.MinRunTime) {
			c.Fatalf("%s was reclaimed within its minimum run time", p.Key)
		}
		// A group that goes whole is judged as one, but for members that its own queue preempted.
		isWith := func(other *model.Pod) bool {
			preempted := func(v *model.Pod) bool { return v.Key == other.Key && v.Eviction.Reason == model.Preempted }
			return other.Key == p.Key || whole && areFellows(other, p) && !slices.ContainsFunc(victims, preempted)
		}
		held := before.billWhere(func(other *model.Pod) bool {
			same := func(p *model.Pod) bool { return p.Key == other.Key }
			has := holdsRoom(other) && other.State != model.Evicting || other.Nomination != nil || slices.ContainsFunc(gainers, same)
			return before.isUnder(other, q.Name) && has && (isWith(other) || !slices.ContainsFunc(victims[:i], same))
		})
		taken, guaranteed, borrowed := before.billWhere(func(other *model.Pod) bool { return isLive(other) && isWith(other) }), false, false
		for _, r := range q.Guarantee {
			guaranteed, borrowed = guaranteed || taken[r.Name] > 0, borrowed || taken[r.Name] > 0 && held[r.Name] > 1000*r.Amount
		}
		if guaranteed && !borrowed {
			c.Fatalf("%s was reclaimed, though queue %s held %v and is guaranteed %v", p.Key, q.Name, held, q.Guarantee)
		}
	}
}

func (c *contest) checkNoneAsleep() {
	if deadline := c.main.Deadline(); deadline != 0 && deadline <= c.now {
		c.Fatal("there is nothing to do, and yet the deadline has come")
	}
	for _, p := range c.podsWhere(func(p *model.Pod) bool { return p.State == model.Pending && p.Nomination == nil }) {
		// Only one of the two is asked, so that any trace which that leaves will show.
		e, err := c.main.Explain(core.PodRef{Key: p.Key})
		if err != nil {
			c.Fatal(err)
		}
		if wait := c.main.WhyPending(p.Key); wait.Cause == model.WaitTurn || wait.Cause <= model.WaitNoNodeFits && e.Preemption != nil {
			c.Fatalf("%s was left asleep: %s; preemption: %+v\nspec: %+v", p.Key, wait.Reason, e.Preemption, *p.Spec)
		}
	}
}

func (c *contest) checkBooks() {
	l := c.ledger
	check := func(what string, totals []model.Total, want bill) {
		got := bill{}
		for _, total := range totals {
			if amount := 1000*total.Amount + int64(total.Thousandths); amount != 0 {
				got[total.Name] = amount
			}
		}
		if !maps.Equal(got, want) {
			c.Fatalf("the books have %v for %s, and a recount gives %v", got, what, want)
		}
	}
	with := func(totals []model.Total, pods int) []model.Total {
		return append(totals, model.Total{Name: model.Pods, Amount: int64(pods)})
	}
	for _, q := range c.main.Queues() {
		check("the use of "+q.Name, with(q.Used, q.PlacedPods), l.billWhere(func(p *model.Pod) bool { return holdsRoom(p) && l.isUnder(p, q.Name) }))
		check("the backlog of "+q.Name, with(q.Backlog, q.PendingPods), l.billWhere(func(p *model.Pod) bool { return !holdsRoom(p) && l.isUnder(p, q.Name) }))
	}
	check("the namespace", c.main.NamespaceUse("team"), l.billWhere(func(p *model.Pod) bool { return holdsRoom(p) && p.Namespace == "team" }))
	drawn := l.billWhere(holdsRoom)
	maps.DeleteFunc(drawn, func(name string, _ int64) bool { return name != seats })
	check("the cluster", c.main.ClusterUse(), drawn)
}
