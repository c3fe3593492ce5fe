package core

import (
	"cmp"
	"maps"
	"reflect"
	"slices"

	"github.com/berth-scheduler/berth/core/internal/cluster"
	"github.com/berth-scheduler/berth/core/internal/rules"
	"github.com/berth-scheduler/berth/core/model"
)

// maxFormerUIDs is how many replaced holders of a name are remembered, and so refused.
const maxFormerUIDs = 16

// Node returns the node that holds a name, or nil.
func (s *Scheduler) Node(name string) *model.Node {
	if n := s.cluster.Node(name); n != nil {
		return n.Record
	}
	return nil
}

// Usage returns what the pods on a node hold.
func (s *Scheduler) Usage(node string) model.NodeUsage {
	if n := s.cluster.Node(node); n != nil {
		return n.Usage()
	}
	return model.NodeUsage{}
}

// RegisterNode adds a node, or replaces what it reported before. Another uid replaces the node itself.
func (s *Scheduler) RegisterNode(spec *model.NodeSpec) Result[model.Node] {
	before := s.Node(spec.Name)
	var after model.Node
	switch {
	case before == nil && s.cluster.Size() >= maxNodes:
		return Result[model.Node]{Err: refuse(LimitReached, "the cluster holds %d nodes, which is its limit; remove some", maxNodes)}
	case before == nil:
		after = s.newNode(spec)
	case slices.Contains(before.FormerUIDs, spec.UID):
		return Result[model.Node]{Object: before, Err: refuse(NodeReplaced,
			"node %s with uid %q has been replaced by uid %q; stop its pods, and register it under a new uid", spec.Name, spec.UID, before.UID)}
	case sameHolder(before.UID, spec.UID):
		after = *before
		after.NodeSpec, after.UID = *spec, cmp.Or(spec.UID, before.UID)
		if reflect.DeepEqual(before, &after) {
			return Result[model.Node]{Object: before}
		}
	default:
		s.losePods(s.cluster.Node(spec.Name))
		after = *before
		after.NodeSpec, after.RegisteredAt, after.FormerUIDs = *spec, s.now, withFormer(before.FormerUIDs, before.UID)
	}
	s.settlePods(s.putNode(before, &after))
	return Result[model.Node]{Object: &after, Changed: true, Created: before == nil || !sameHolder(before.UID, spec.UID)}
}

// newNode returns the record of a node whose name nobody holds. Pods that were lost there tell who
// held it before: without a uid it is taken for the last of those, and otherwise it replaces them.
func (s *Scheduler) newNode(spec *model.NodeSpec) model.Node {
	node := model.Node{NodeSpec: *spec, Slot: int32(s.cluster.FreeSlot()), RegisteredAt: s.now}
	pods := s.homelessOn(spec.Name)
	for _, p := range slices.Backward(pods) {
		node.UID = cmp.Or(node.UID, p.Record.NodeUID)
	}
	for _, p := range pods {
		if uid := p.Record.NodeUID; !sameHolder(uid, node.UID) && !slices.Contains(node.FormerUIDs, uid) {
			node.FormerUIDs = withFormer(node.FormerUIDs, uid)
		}
	}
	return node
}

func withFormer(uids []string, uid string) []string {
	return append(slices.Clip(uids[max(len(uids)+1-maxFormerUIDs, 0):]), uid)
}

// UpdateNode changes what operators have set on a node.
func (s *Scheduler) UpdateNode(update NodeUpdate) Result[model.Node] {
	before, err := s.findNode(update.NodeRef)
	if err != nil {
		return Result[model.Node]{Object: before, Err: err}
	}
	after := *before
	o := &after.Overrides
	if update.Cordoned != nil {
		o.Cordoned = *update.Cordoned
	}
	o.Labels = o.Labels.Without(update.RemoveLabels...).With(update.SetLabels...)
	o.Taints = editTaints(o.Taints, update.RemoveTaints, update.SetTaints)
	switch {
	case reflect.DeepEqual(before.Overrides, *o):
		return Result[model.Node]{Object: before}
	case len(o.Labels) > maxLabels:
		return Result[model.Node]{Object: before, Err: invalid("set_labels", "operators may set %d labels on a node; remove some", maxLabels)}
	case len(o.Taints) > maxTaints:
		return Result[model.Node]{Object: before, Err: invalid("set_taints", "operators may set %d taints on a node; remove some", maxTaints)}
	}
	s.putNode(before, &after)
	return Result[model.Node]{Object: &after, Changed: true}
}

func editTaints(taints, remove, set []model.Taint) (edited []model.Taint) {
	named := func(by []model.Taint, t model.Taint) bool {
		return slices.ContainsFunc(by, func(o model.Taint) bool {
			return o.Key == t.Key && (o.Effect == model.AnyEffect || o.Effect == t.Effect)
		})
	}
	for _, taint := range taints {
		if !named(remove, taint) && !named(set, taint) {
			edited = append(edited, taint)
		}
	}
	edited = append(edited, set...)
	slices.SortFunc(edited, func(a, b model.Taint) int { return cmp.Or(cmp.Compare(a.Key, b.Key), cmp.Compare(a.Effect, b.Effect)) })
	return edited
}

// RemoveNode removes a node, whose pods become lost. Removing one that is gone changes nothing.
func (s *Scheduler) RemoveNode(ref NodeRef) Result[model.Node] {
	before, err := s.findNode(ref)
	if err != nil {
		if err.Reason != VersionMismatch {
			err = nil
		}
		return Result[model.Node]{Object: before, Err: err}
	}
	n := s.cluster.Node(ref.Name)
	pods := s.losePods(n)
	for _, p := range pods {
		s.leave(p)
	}
	s.cluster.RemoveNode(n)
	for _, p := range pods {
		s.enter(p)
	}
	s.edit()
	s.open.Nodes = append(s.open.Nodes, Change[model.Node]{Before: before})
	s.queue.NodeChanged(n)
	return Result[model.Node]{Changed: true}
}

func (s *Scheduler) findNode(ref NodeRef) (*model.Node, *Error) {
	node := s.Node(ref.Name)
	switch {
	case node == nil:
		return nil, refuse(NodeNotFound, "there is no node %s", ref.Name)
	case !sameHolder(ref.UID, node.UID):
		return node, refuse(UIDMismatch, "node %s has uid %q, not %q; the one meant is gone", ref.Name, node.UID, ref.UID)
	}
	return node, checkVersion("node "+ref.Name, ref.ExpectedVersion, node.Version)
}

func (s *Scheduler) putNode(before, after *model.Node) *cluster.Node {
	after.Version = s.edit()
	s.open.Nodes = append(s.open.Nodes, Change[model.Node]{before, after})
	n := s.cluster.PutNode(after)
	s.queue.NodeChanged(n)
	return n
}

// losePods marks the pods on a node as lost with it, and returns them. They still count on it.
func (s *Scheduler) losePods(n *cluster.Node) []*pod {
	pods := s.podsOn(n)
	for _, p := range pods {
		if p.Record.State != model.Lost || p.Record.NodeUID != n.Record.UID {
			s.amend(p, func(record *model.Pod) {
				record.State, record.NodeUID, record.Overdue = model.Lost, n.Record.UID, false
			})
		}
	}
	return pods
}

// settlePods makes just those pods count on a node that belong to its present holder. Then it picks
// devices for the adopted ones that did not say which they hold.
func (s *Scheduler) settlePods(n *cluster.Node) {
	for _, p := range slices.Concat(s.podsOn(n), s.homelessOn(n.Name)) {
		if belongs := sameHolder(p.Record.NodeUID, n.Record.UID); belongs != (p.Node != nil) {
			s.leave(p)
			s.enter(p)
		}
	}
	for _, p := range s.podsOn(n) {
		if p.Grants != nil {
			continue
		}
		if grants := rules.GrantDevices(p.Record.Spec.Devices, n); grants != nil {
			s.move(p, func(record *model.Pod) { record.Grants = grants })
		}
	}
}

// podsOn returns the pods that count on a node, in the order in which they were placed.
func (s *Scheduler) podsOn(n *cluster.Node) []*pod {
	pods := make([]*pod, len(n.Pods))
	for i, p := range n.Pods {
		pods[i] = s.pods[p.Record.Key]
	}
	slices.SortFunc(pods, byAssignment)
	return pods
}

func (s *Scheduler) homelessOn(node string) []*pod {
	return slices.SortedFunc(maps.Keys(s.homeless[node]), byAssignment)
}

func byAssignment(a, b *pod) int { return cmp.Compare(a.Record.Assignment, b.Record.Assignment) }
