package engine

import (
	"iter"
	"slices"

	"github.com/google/btree"

	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/core/model"
)

const treeDegree = 32

// View is a cluster's state at a durable revision. One that the engine has handed out never
// changes, and may be read at leisure from any goroutine: it shares the scheduler's immutable
// objects, and its trees are copied on write.
type View struct {
	head       core.Head
	settings   model.Settings
	namespaces *btree.BTreeG[*model.Namespace]
	budgets    *btree.BTreeG[*model.Budget]
	queues     *btree.BTreeG[*model.Queue]
	groups     *btree.BTreeG[*model.Group]
	nodes      *btree.BTreeG[*model.Node]
	pods       podSet
	// Only the original is appended to, beyond the end of any copy, so copies share the array.
	tombstones []model.Tombstone
}

func newView() *View {
	return &View{
		namespaces: btree.NewG(treeDegree, func(a, b *model.Namespace) bool { return a.Name < b.Name }),
		budgets:    btree.NewG(treeDegree, func(a, b *model.Budget) bool { return a.Compare(b.Key) < 0 }),
		queues:     btree.NewG(treeDegree, func(a, b *model.Queue) bool { return a.Name < b.Name }),
		groups:     btree.NewG(treeDegree, func(a, b *model.Group) bool { return a.Compare(b.Key) < 0 }),
		nodes:      btree.NewG(treeDegree, func(a, b *model.Node) bool { return a.Name < b.Name }),
		pods:       newPodSet(),
	}
}

// Revision returns the revision that the view shows.
func (v *View) Revision() int64 { return v.head.Revision }

// Epoch returns the epoch of the term that made that revision.
func (v *View) Epoch() int64 { return v.head.LastAssignment >> epochShift }

// Namespace returns nil if there is no such namespace.
func (v *View) Namespace(name string) *model.Namespace {
	namespace, _ := v.namespaces.Get(&model.Namespace{Name: name})
	return namespace
}

// Budget returns nil if there is no such budget.
func (v *View) Budget(key model.Key) *model.Budget {
	budget, _ := v.budgets.Get(&model.Budget{Key: key})
	return budget
}

// Queue returns nil if no such queue was set.
func (v *View) Queue(name string) *model.Queue {
	queue, _ := v.queues.Get(&model.Queue{Name: name})
	return queue
}

// Group returns nil if nothing is stored about such a group.
func (v *View) Group(key model.Key) *model.Group {
	group, _ := v.groups.Get(&model.Group{Key: key})
	return group
}

// Node returns nil if there is no such node.
func (v *View) Node(name string) *model.Node {
	node, _ := v.nodes.Get(nodeNamed(name))
	return node
}

// Pod returns nil if there is no such pod.
func (v *View) Pod(key model.Key) *model.Pod { return v.pods.get(key) }

// Namespaces yields the namespaces in order, from a name on.
func (v *View) Namespaces(from string) iter.Seq[*model.Namespace] {
	return ascend(v.namespaces, &model.Namespace{Name: from})
}

// Budgets yields the budgets in order, from a key on. A namespace, unless empty, confines it.
func (v *View) Budgets(namespace string, from model.Key) iter.Seq[*model.Budget] {
	if from.Namespace < namespace {
		from = model.Key{Namespace: namespace}
	}
	return func(yield func(*model.Budget) bool) {
		v.budgets.AscendGreaterOrEqual(&model.Budget{Key: from}, func(budget *model.Budget) bool {
			return (namespace == "" || budget.Namespace == namespace) && yield(budget)
		})
	}
}

// Nodes yields the nodes in order, from a name on.
func (v *View) Nodes(from string) iter.Seq[*model.Node] { return ascend(v.nodes, nodeNamed(from)) }

// Pods yields the pods in order, from a key on. A namespace, unless empty, confines it.
func (v *View) Pods(namespace string, from model.Key) iter.Seq[*model.Pod] {
	if from.Namespace < namespace {
		from = model.Key{Namespace: namespace}
	}
	return func(yield func(*model.Pod) bool) {
		v.pods.tree.AscendGreaterOrEqual(&model.Pod{Key: from}, func(pod *model.Pod) bool {
			return (namespace == "" || pod.Namespace == namespace) && yield(pod)
		})
	}
}

func nodeNamed(name string) *model.Node { return &model.Node{NodeSpec: model.NodeSpec{Name: name}} }

func ascend[T any](tree *btree.BTreeG[T], from T) iter.Seq[T] {
	return func(yield func(T) bool) { tree.AscendGreaterOrEqual(from, yield) }
}

func (v *View) clone() *View {
	c := *v
	c.namespaces, c.budgets, c.nodes, c.pods = v.namespaces.Clone(), v.budgets.Clone(), v.nodes.Clone(), v.pods.clone()
	c.queues, c.groups = v.queues.Clone(), v.groups.Clone()
	return &c
}

// Snapshot returns the whole state.
func (v *View) Snapshot() core.Snapshot {
	return core.Snapshot{
		Head:       v.head,
		Settings:   v.settings,
		Namespaces: slices.Collect(v.Namespaces("")),
		Budgets:    slices.Collect(v.Budgets("", model.Key{})),
		Queues:     slices.Collect(ascend(v.queues, &model.Queue{})),
		Groups:     slices.Collect(ascend(v.groups, &model.Group{})),
		Nodes:      slices.Collect(v.Nodes("")),
		Pods:       v.pods.all(),
		Tombstones: slices.Clone(v.tombstones),
	}
}

func (v *View) apply(changes *core.Changes) {
	v.head = changes.Head
	if changes.Settings != nil {
		v.settings = *changes.Settings
	}
	applyAll(v.namespaces, changes.Namespaces)
	applyAll(v.budgets, changes.Budgets)
	applyAll(v.queues, changes.Queues)
	applyAll(v.groups, changes.Groups)
	applyAll(v.nodes, changes.Nodes)
	for _, change := range changes.Pods {
		if change.Removal == 0 {
			v.pods.put(change.After)
		} else if change.Before != nil {
			v.pods.remove(change.Before)
		}
	}
	v.tombstones = append(v.tombstones, changes.Tombstones...)[changes.ExpiredTombstones:]
}

func applyAll[T any](tree *btree.BTreeG[*T], changes []core.Change[T]) {
	for _, change := range changes {
		if change.After != nil {
			tree.ReplaceOrInsert(change.After)
		} else if change.Before != nil {
			tree.Delete(change.Before)
		}
	}
}
