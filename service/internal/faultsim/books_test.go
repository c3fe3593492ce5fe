package faultsim

import (
	"maps"
	"slices"

	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// books is berth's durable state at one revision. It never changes. All pods are in one namespace.
type books struct {
	head       core.Head
	settings   model.Settings
	namespaces map[string]*model.Namespace
	queues     map[string]*model.Queue
	groups     map[string]*model.Group
	budgets    map[string]*model.Budget
	nodes      map[string]*model.Node
	pods       map[string]*model.Pod
	tombstones []model.Tombstone
}

func keyOf(name string) model.Key { return model.Key{Namespace: model.DefaultNamespace, Name: name} }

func newBooks() *books {
	empty := core.Empty()
	return &books{
		head: empty.Head, settings: empty.Settings,
		namespaces: map[string]*model.Namespace{}, queues: map[string]*model.Queue{}, groups: map[string]*model.Group{},
		budgets: map[string]*model.Budget{}, nodes: map[string]*model.Node{}, pods: map[string]*model.Pod{},
	}
}

// These make it a record.State.

func (b *books) Namespace(name string) *model.Namespace { return b.namespaces[name] }
func (b *books) Queue(name string) *model.Queue         { return b.queues[name] }
func (b *books) Group(key model.Key) *model.Group       { return b.groups[key.Name] }
func (b *books) Budget(key model.Key) *model.Budget     { return b.budgets[key.Name] }
func (b *books) Node(name string) *model.Node           { return b.nodes[name] }
func (b *books) Pod(key model.Key) *model.Pod           { return b.pods[key.Name] }

// with returns the books of the next revision.
func (b *books) with(changes *core.Changes) *books {
	next := &books{
		head: changes.Head, settings: b.settings, pods: maps.Clone(b.pods),
		namespaces: changed(b.namespaces, changes.Namespaces, func(namespace *model.Namespace) string { return namespace.Name }),
		queues:     changed(b.queues, changes.Queues, func(queue *model.Queue) string { return queue.Name }),
		groups:     changed(b.groups, changes.Groups, func(group *model.Group) string { return group.Name }),
		budgets:    changed(b.budgets, changes.Budgets, func(budget *model.Budget) string { return budget.Name }),
		nodes:      changed(b.nodes, changes.Nodes, func(node *model.Node) string { return node.Name }),
		tombstones: append(b.tombstones, changes.Tombstones...)[changes.ExpiredTombstones:],
	}
	if changes.Settings != nil {
		next.settings = *changes.Settings
	}
	for _, change := range changes.Pods {
		if next.pods[change.After.Name] = change.After; change.Removal != 0 {
			delete(next.pods, change.After.Name)
		}
	}
	return next
}

func changed[T any](objects map[string]*T, changes []core.Change[T], name func(*T) string) map[string]*T {
	if len(changes) > 0 {
		objects = maps.Clone(objects)
	}
	for _, change := range changes {
		if change.After == nil {
			delete(objects, name(change.Before))
		} else {
			objects[name(change.After)] = change.After
		}
	}
	return objects
}

func (b *books) snapshot() core.Snapshot {
	return core.Snapshot{
		Head: b.head, Settings: b.settings, Tombstones: slices.Clone(b.tombstones),
		Namespaces: inOrder(b.namespaces), Queues: inOrder(b.queues), Groups: inOrder(b.groups),
		Budgets: inOrder(b.budgets), Nodes: inOrder(b.nodes), Pods: inOrder(b.pods),
	}
}

// home returns the node that a pod counts on. One that is placed has none while its node is not
// registered, or another uid holds that name.
func (b *books) home(pod *model.Pod) *model.Node {
	if node := b.nodes[pod.Node]; node != nil && (pod.State != model.Lost || pod.NodeUID == node.UID) {
		return node
	}
	return nil
}

// claims returns what the placed pods hold.
func (b *books) claims() claims {
	held := make(claims, 0, len(b.pods))
	for _, pod := range b.pods {
		if pod.State != model.Pending {
			c := claimOf(pod)
			if b.home(pod) == nil {
				c.node = ""
			}
			held = append(held, c)
		}
	}
	return held
}

// serves reports whether a pod can serve, or could until it was asked to stop.
func (b *books) serves(pod *model.Pod) bool {
	return pod.Confirmed && pod.State != model.Lost && !pod.NotReady && pod.CopyOf == "" &&
		b.home(pod) != nil && b.home(pod).Health.SilentSince == 0
}

// spare returns how many more pods a budget has than it needs, as things stood once the eviction with
// this id had been asked for.
func (b *books) spare(budget *model.Budget, eviction int64) int {
	limit := int(budget.Limit)
	if budget.Percent {
		limit = (limit*int(budget.Expected) + 99) / 100
	}
	spare := -limit
	if budget.CapsUnavailable {
		spare = min(limit-int(budget.Expected), 0)
	}
	for _, pod := range b.pods {
		if b.drawsOn(budget, pod) && (pod.Eviction == nil || pod.Eviction.ID > eviction) {
			spare++
		}
	}
	return spare
}

func (b *books) drawsOn(budget *model.Budget, pod *model.Pod) bool {
	return b.serves(pod) && budget.Selector.Matches(pod.Spec.Labels)
}

func (b *books) holdsPlacements() bool {
	return b.settings.PausePlacements || len(b.settings.Synced) < len(b.settings.RequireSync)
}

// isOpenTo reports whether a node takes a pod, room aside. No pod here tolerates a cordon or pressure.
func isOpenTo(node *model.Node, pod *model.Pod) bool {
	return !node.Overrides.Cordoned && node.Health.SilentSince == 0 && node.Health.SetAsideUntil == 0 &&
		len(node.Health.Pressures) == 0 && (len(node.Overrides.Taints) == 0 || len(pod.Spec.Tolerations) > 0)
}

// noticeEnd returns when a placed pod's time under its node's taint runs out, or zero if it never does.
func (b *books) noticeEnd(pod *model.Pod) model.Time {
	node, tolerations := b.home(pod), pod.Spec.Tolerations
	if node == nil || len(node.Overrides.Taints) == 0 || len(tolerations) > 0 && !tolerations[0].Expires {
		return 0
	}
	end := max(node.Evictors[0].Since, pod.AssignedAt)
	if len(tolerations) > 0 {
		return end.Add(tolerations[0].Period)
	}
	return end
}

// unconfirmed counts a node's assignments that have yet to start.
func (b *books) unconfirmed(node *model.Node) (count int32) {
	for _, pod := range b.pods {
		if pod.State == model.Assigned && pod.Node == node.Name {
			count++
		}
	}
	return count
}
