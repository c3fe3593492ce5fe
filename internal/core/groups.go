package core

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/core/internal/share"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// Groups returns up to limit of the groups that come after a key, in order. An empty namespace means all.
func (s *Scheduler) Groups(namespace string, after model.Key, limit int) []model.GroupStatus {
	var found []*gang
	for key, g := range s.gangs.byKey {
		if len(g.members) > 0 && (namespace == "" || key.Namespace == namespace) && key.Compare(after) > 0 {
			found = append(found, g)
		}
	}
	slices.SortFunc(found, byGroupKey)
	statuses := make([]model.GroupStatus, min(len(found), limit))
	for i := range statuses {
		g := found[i]
		statuses[i] = model.GroupStatus{
			Key: g.record.Key, Spec: g.spec, Queue: g.queue, State: g.state(), Members: len(g.members), Placed: g.live, Domain: g.commonDomain(),
		}
	}
	return statuses
}

// commonDomain returns the topology labels in which the nodes of all its placed members agree.
func (g *gang) commonDomain() (domain model.Labels) {
	for _, key := range g.spec.Topology() {
		if value, ok := g.commonLabel(key); ok {
			domain = domain.With(model.Label{Key: key, Value: value})
		}
	}
	return domain
}

func (g *gang) commonLabel(key string) (common string, found bool) {
	for p := range g.members {
		if !isLive(p) || p.Node == nil {
			continue
		}
		value, ok := p.Node.Labels.Get(key)
		if !ok || found && value != common {
			return "", false
		}
		common, found = value, true
	}
	return common, found
}

// LacksMembers reports whether a pod's group has too few members to be placed, however much room there is.
func (s *Scheduler) LacksMembers(record *model.Pod) bool {
	g := s.gangOf(record)
	return g != nil && len(g.members) < g.minimum()
}

func (g *gang) state() model.GroupState {
	switch {
	case g.record.Stopping:
		return model.GroupStopping
	case g.lacking() == 0:
		return model.GroupPlaced
	case g.record.Formed && g.live > 0:
		return model.GroupBroken
	}
	return model.GroupPending
}

// ExplainGroup explains a group's oldest pending member, or else its oldest.
func (s *Scheduler) ExplainGroup(key model.Key) (*model.Explanation, *Error) {
	g := s.gangs.byKey[key]
	if g == nil || len(g.members) == 0 {
		return nil, refuse(GroupNotFound, "there is no group %s", key)
	}
	return s.Explain(PodRef{Key: append(g.where(isWaiting), g.where(anyPod)...)[0].Record.Key})
}

// checkMember judges a new pod that is to wait against the members that its group has.
func (s *Scheduler) checkMember(record *model.Pod) *Error {
	g := s.gangOf(record)
	if g == nil || len(g.members) == 0 {
		return nil
	}
	stated := model.PodSpec{Group: g.spec, Queue: g.queue}
	if g.mixed {
		stated = *g.where(anyPod)[0].Record.Spec // it may not have been tended yet
	}
	return checkAgreement(&stated, record.Spec, len(g.members))
}

func checkAgreement(stated, spec *model.PodSpec, members int) *Error {
	name := stated.Group.Name
	switch {
	case stated.Queue != spec.Queue:
		return invalid("queue", "the other members of group %s are in another queue; give them all the same", name)
	case !stated.Group.Equal(spec.Group):
		return invalid("group", "the other members of group %s state another %s; give them all the same, or name another group",
			name, differingFields(stated.Group, spec.Group))
	case members >= model.MaxGroupSize:
		return refuse(LimitReached, "group %s has %d members, which is the limit; release some", name, members)
	}
	return nil
}

// CheckGroups judges the groups of pods that are about to be submitted together. It returns, by group,
// why all of its new members must be refused: they disagree, or its minimum is beyond a limit.
func (s *Scheduler) CheckGroups(pods []*model.Pod) map[model.Key]*Error {
	joining := map[model.Key][]*model.Pod{}
	for _, record := range pods {
		if key, ok := groupKey(record); ok && record.State == model.Pending && s.pods.Get(record.Key) == nil {
			joining[key] = append(joining[key], record)
		}
	}
	refusals := map[model.Key]*Error{}
	for key, records := range joining {
		if err := s.checkJoining(s.gangs.byKey[key], records); err != nil {
			refusals[key] = err
		}
	}
	return refusals
}

func (s *Scheduler) checkJoining(g *gang, records []*model.Pod) *Error {
	first := records[0].Spec
	var accounts []*share.Account
	for i, record := range records {
		if err := checkAgreement(first, record.Spec, i); err != nil {
			return err
		}
		class := s.cluster.UseClass(record.Namespace, record.Spec)
		defer s.cluster.ReleaseClass(class)
		if i == 0 && limitSignals(class) == nil && len(records) == 1 {
			return nil
		}
		accounts = append(accounts, &class.Account)
	}
	if g != nil && len(g.members) >= int(first.Group.MinSize) {
		return nil // they are extra
	} else if g != nil {
		for _, p := range g.where(anyPod) {
			accounts = append(accounts, &p.Class.Account)
		}
	}
	if short := share.NeverTogether(accounts, int(first.Group.MinSize)); short != nil {
		return invalid("group.min_size", "group %s can never have its minimum of %d: %s", first.Group.Name, first.Group.MinSize, short)
	}
	return nil
}
