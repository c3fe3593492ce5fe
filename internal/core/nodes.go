package core

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/internal/cluster"
	"github.com/berth-scheduler/berth/internal/core/model"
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

// PodsNaming returns the pods whose node has this name, even if that node is gone or has yet to come.
func (s *Scheduler) PodsNaming(node string) []*model.Pod { return recordsOf(s.podsNaming(node)) }

// Usage returns what the pods on a node hold.
func (s *Scheduler) Usage(node string) model.NodeUsage {
	if n := s.cluster.Node(node); n != nil {
		return s.cluster.Usage(n)
	}
	return model.NodeUsage{}
}

// RegisterNode adds a node, or replaces what it reported before. Another uid replaces the node itself.
func (s *Scheduler) RegisterNode(spec *model.NodeSpec) Result[model.Node] {
	before := s.Node(spec.Name)
	var after model.Node
	isNew := before == nil || !sameHolder(before.UID, spec.UID)
	switch {
	case before == nil && s.cluster.Size() >= limit(s.settings.MaxNodes, maxNodes):
		return Result[model.Node]{Err: refuse(LimitReached, "the cluster holds %d nodes, which is its limit; remove some", s.cluster.Size())}
	case s.wasReplaced(spec):
		return Result[model.Node]{Object: before, Err: refuse(NodeReplaced,
			"node %s with uid %q has been replaced; stop its pods, and register it under a new uid", spec.Name, spec.UID)}
	case before == nil:
		after = s.newNode(spec)
	case isNew:
		after = model.Node{NodeSpec: *spec, Overrides: before.Overrides, Slot: before.Slot, RegisteredAt: s.now, FormerUIDs: withFormer(before.FormerUIDs, before.UID)}
		if len(s.podsOn(s.cluster.Node(spec.Name))) == 0 {
			after.PodCIDRs = before.PodCIDRs // nothing can be using its addresses
		}
	case reportsTheSame(before, spec):
		return Result[model.Node]{Object: before}
	default:
		after = *before
		after.NodeSpec, after.UID, after.Source = *spec, cmp.Or(spec.UID, before.UID), before.Source
		if !spec.Heartbeats {
			after.Health.SilentSince, after.Health.UnreachableSince, after.Health.Pressures = 0, 0, nil
		}
	}
	if parts, err := s.podCIDRs(after.PodCIDRs); err == nil {
		after.PodCIDRs = parts
	} else if before != nil {
		after.PodCIDRs = before.PodCIDRs // refusing would leave the dead holder to be given more pods
	} else {
		return Result[model.Node]{Err: err}
	}
	if isNew && before != nil {
		s.losePods(s.cluster.Node(spec.Name))
	}
	n := s.putNode(before, &after)
	if isNew || before.Heartbeats != after.Heartbeats {
		s.listenAfresh(n)
	}
	s.settlePods(n)
	return Result[model.Node]{Object: &after, Changed: true, Created: isNew}
}

// wasReplaced reports whether a spec is from a former holder of its name.
func (s *Scheduler) wasReplaced(spec *model.NodeSpec) bool {
	present := s.Node(spec.Name)
	return present != nil && slices.Contains(present.FormerUIDs, spec.UID) || s.tombstones.has(nodeKey(spec.Name), spec.UID)
}

// reportsTheSame reports whether a spec from the node's present holder changes nothing.
func reportsTheSame(node *model.Node, spec *model.NodeSpec) bool {
	again := *spec
	again.UID, again.Source = cmp.Or(spec.UID, node.UID), node.Source
	return reflect.DeepEqual(&node.NodeSpec, &again)
}

// newNode returns the record of a node whose name nobody holds. Pods that were lost there tell who
// held it before: without a uid it is taken for the last of those, and otherwise it replaces them.
func (s *Scheduler) newNode(spec *model.NodeSpec) model.Node {
	node := model.Node{NodeSpec: *spec, Slot: int32(s.cluster.FreeSlot()), RegisteredAt: s.now}
	pods := s.homeless.sorted(spec.Name)
	for _, p := range slices.Backward(pods) {
		node.UID = cmp.Or(node.UID, p.Record.NodeUID)
	}
	for _, p := range pods {
		if uid := p.Record.NodeUID; sameHolder(uid, node.UID) {
			node.PodCIDRs = append(node.PodCIDRs, p.Record.NodeCIDRs...)
		} else if !slices.Contains(node.FormerUIDs, uid) {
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
		if o.Cordoned = *update.Cordoned; !o.Cordoned {
			o.Drain = nil
		}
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
	s.trackNode(n, before, nil)
	for _, p := range pods {
		s.enter(p)
	}
	s.open.Nodes = append(s.open.Nodes, Change[model.Node]{Before: before})
	// Its own uid may come back, but those that it replaced still may not.
	for _, uid := range append(slices.Clip(before.FormerUIDs), "") {
		s.bury(nodeKey(ref.Name), uid)
	}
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

// putNode stores a change to a node's spec or overrides.
func (s *Scheduler) putNode(before, after *model.Node) *cluster.Node {
	after.Version, after.Evictors = s.edit(), s.dateEvictors(after)
	return s.storeNode(before, after)
}

func (s *Scheduler) putHealth(n *cluster.Node, health model.Health) {
	after := *n.Record
	after.Health = health
	s.storeNode(n.Record, &after)
}

func (s *Scheduler) storeNode(before, after *model.Node) *cluster.Node {
	s.edit()
	s.open.Nodes = append(s.open.Nodes, Change[model.Node]{before, after})
	n := s.cluster.PutNode(after)
	s.trackNode(n, before, after)
	if before != nil && !givesSameNotices(before, after) {
		for _, p := range s.podsOn(n) {
			s.setTimer(p)
		}
	}
	return n
}

// trackNode brings all that follows from a node's record up to date. Either record may be nil.
func (s *Scheduler) trackNode(n *cluster.Node, before, after *model.Node) {
	delete(s.drains.nodes, n)
	if after != nil {
		s.cidrs.Hold(after.PodCIDRs, +1)
		s.lookout.count(after, +1)
		if after.Overrides.Drain != nil {
			s.drains.nodes[n] = struct{}{}
		}
	}
	if before != nil {
		s.cidrs.Hold(before.PodCIDRs, -1)
		s.lookout.count(before, -1)
	}
	s.trackVitals(n, after)
	s.nodeRelabelled(n)
	s.queue.NodeChanged(n)
}
