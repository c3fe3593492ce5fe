package core_test

import (
	"maps"
	"slices"
	"testing"

	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// ledger is what a store would hold: a cluster's state, built from nothing but its committed changes.
type ledger struct {
	head       core.Head
	settings   model.Settings
	namespaces map[string]*model.Namespace
	budgets    map[string]*model.Budget
	queues     map[string]*model.Queue
	groups     map[string]*model.Group
	nodes      map[string]*model.Node
	pods       map[model.Key]*model.Pod
	tombstones []model.Tombstone
}

func newLedger() *ledger {
	empty := core.Empty()
	return &ledger{
		head: empty.Head, settings: empty.Settings,
		namespaces: map[string]*model.Namespace{}, nodes: map[string]*model.Node{}, pods: map[model.Key]*model.Pod{},
		budgets: map[string]*model.Budget{}, queues: map[string]*model.Queue{}, groups: map[string]*model.Group{},
	}
}

func (l *ledger) apply(t testing.TB, c *core.Changes) {
	t.Helper()
	if c == nil {
		return
	}
	if c.Head.Revision != l.head.Revision+1 {
		t.Fatalf("revision %d follows %d", c.Head.Revision, l.head.Revision)
	}
	l.head = c.Head
	if c.Settings != nil {
		l.settings = *c.Settings
	}
	applyChanges(t, l.namespaces, c.Namespaces, func(ns *model.Namespace) string { return ns.Name })
	applyChanges(t, l.budgets, c.Budgets, func(b *model.Budget) string { return b.String() })
	applyChanges(t, l.queues, c.Queues, func(q *model.Queue) string { return q.Name })
	applyChanges(t, l.groups, c.Groups, func(g *model.Group) string { return g.String() })
	applyChanges(t, l.nodes, c.Nodes, func(n *model.Node) string { return n.Name })
	for _, change := range c.Pods {
		if l.pods[change.After.Key] != change.Before {
			t.Fatalf("pod %s: the change starts from %+v, not %+v", change.After.Key, change.Before, l.pods[change.After.Key])
		}
		if l.pods[change.After.Key] = change.After; change.Removal != 0 {
			delete(l.pods, change.After.Key)
		}
	}
	l.tombstones = append(l.tombstones, c.Tombstones...)[c.ExpiredTombstones:]
}

func applyChanges[T any](t testing.TB, objects map[string]*T, changes []core.Change[T], name func(*T) string) {
	t.Helper()
	for _, change := range changes {
		if change.Before != nil {
			if objects[name(change.Before)] != change.Before {
				t.Fatalf("%s: the change starts from another value", name(change.Before))
			}
			delete(objects, name(change.Before))
		}
		if change.After != nil {
			objects[name(change.After)] = change.After
		}
	}
}

// snapshot lists the objects in map order, which no decision may depend on.
func (l *ledger) snapshot() core.Snapshot {
	return core.Snapshot{
		Head: l.head, Settings: l.settings, Tombstones: l.tombstones,
		Namespaces: slices.Collect(maps.Values(l.namespaces)),
		Budgets:    slices.Collect(maps.Values(l.budgets)),
		Queues:     slices.Collect(maps.Values(l.queues)),
		Groups:     slices.Collect(maps.Values(l.groups)),
		Nodes:      slices.Collect(maps.Values(l.nodes)),
		Pods:       slices.Collect(maps.Values(l.pods)),
	}
}

// holders returns the pods that hold room on a node.
func (l *ledger) holders(node *model.Node) (pods []*model.Pod) {
	for _, p := range l.pods {
		if p.Node == node.Name && (p.NodeUID == "" || node.UID == "" || p.NodeUID == node.UID) {
			pods = append(pods, p)
		}
	}
	return pods
}
