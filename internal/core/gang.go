package core

import (
	"maps"
	"reflect"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/internal/heap"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// A gang is a group with its members. The code calls it that because the queue has groups of twins.
//
// Members coming and going only update its counts and mark it untended. What follows from those is
// worked out by tend, from the state alone, so that it is the same after a restore.
type gang struct {
	record  *model.Group
	members map[*pod]struct{}
	// These are what its oldest member states. Only adopted pods can disagree, and that sets mixed.
	spec  *model.GroupSpec
	queue string
	mixed bool
	// live counts the members that are assigned or running, and waiting the pending ones without gates.
	live, evicting, lost, waiting, nominated int

	// ticketed is the entrance that its pending members are queued for. If that is together, only
	// the lead has a ticket.
	ticketed entrance
	lead     *pod
	untended bool
	timer    heap.Handle
	note     gangNote
}

// An entrance is how a gang's pending members may be placed.
type entrance uint8

const (
	shut entrance = iota
	together
	singly
)

type gangs struct {
	byKey    map[model.Key]*gang
	untended []*gang
	timers   heap.Heap[*gang]
}

// groupKey returns the name of a pod's group, and whether it is a member of one.
func groupKey(record *model.Pod) (model.Key, bool) {
	if record.Spec.Group == nil || record.CopyOf != "" {
		return model.Key{}, false
	}
	return model.Key{Namespace: record.Namespace, Name: record.Spec.Group.Name}, true
}

// gangOf returns nil for a pod that is in none.
func (s *Scheduler) gangOf(record *model.Pod) *gang {
	if key, ok := groupKey(record); ok {
		return s.gangs.byKey[key]
	}
	return nil
}

func (s *Scheduler) addGang(record *model.Group) *gang {
	g := &gang{record: record, members: map[*pod]struct{}{}}
	s.gangs.byKey[record.Key] = g
	s.neglect(g)
	return g
}

// enrol counts a pod in its gang (+1), or takes it out (-1).
func (s *Scheduler) enrol(p *pod, sign int) {
	record := p.Record
	key, ok := groupKey(record)
	if !ok {
		return
	}
	g := s.gangs.byKey[key]
	if g == nil {
		g = s.addGang(&model.Group{Key: key})
	}
	switch {
	case sign < 0:
		delete(g.members, p)
	case len(g.members) == 0:
		g.members[p], g.spec, g.queue, g.mixed = struct{}{}, record.Spec.Group, record.Spec.Queue, false
	default:
		g.members[p], g.mixed = struct{}{}, g.mixed || !g.agreesWith(record.Spec)
	}
	switch {
	case isLive(p):
		g.live += sign
	case record.State == model.Evicting:
		g.evicting += sign
	case record.State == model.Lost:
		g.lost += sign
	case isWaiting(p):
		g.waiting += sign
	}
	if record.Nomination != nil {
		g.nominated += sign
	}
	s.neglect(g)
}

func isLive(p *pod) bool    { return p.Record.State == model.Assigned || p.Record.State == model.Running }
func isWaiting(p *pod) bool { return p.Record.State == model.Pending && len(p.Record.Gates) == 0 }

func (g *gang) agreesWith(spec *model.PodSpec) bool {
	return g.queue == spec.Queue && g.spec.Equal(spec.Group)
}

// where returns some of its members, oldest first.
func (g *gang) where(keep func(*pod) bool) []*pod {
	pods := slices.DeleteFunc(slices.Collect(maps.Keys(g.members)), func(p *pod) bool { return !keep(p) })
	slices.SortFunc(pods, bySequence)
	return pods
}

func anyPod(*pod) bool { return true }

func (g *gang) minimum() int { return max(int(g.spec.MinSize-g.record.Finished), 1) }

// lacking returns how many members must be placed together.
func (g *gang) lacking() int { return max(g.minimum()-g.live, 0) }

func (g *gang) isFull() bool { return g.spec.MaxSize > 0 && g.live >= int(g.spec.MaxSize) }

func (g *gang) entrance() entrance {
	switch {
	case g.record.Stopping || g.isFull() || g.waiting < g.lacking():
		return shut
	case g.lacking() > 0:
		return together
	}
	return singly
}

// amendGang changes what is stored about a gang.
func (s *Scheduler) amendGang(g *gang, change func(*model.Group)) {
	before, after := g.record, *g.record
	if change(&after); reflect.DeepEqual(before, &after) {
		return
	}
	stored := func(record *model.Group) *model.Group {
		if reflect.DeepEqual(record, &model.Group{Key: record.Key}) {
			return nil
		}
		return record
	}
	s.edit()
	g.record = &after
	s.open.Groups = append(s.open.Groups, Change[model.Group]{stored(before), stored(g.record)})
	s.neglect(g)
	if before.Stopping != after.Stopping {
		for p := range g.members {
			if p.Record.State != model.Pending {
				s.setTimer(p)
			}
		}
	}
}

// memberAdded notes a new pod.
func (s *Scheduler) memberAdded(p *pod) {
	if g := s.gangOf(p.Record); g != nil && g.record.Stumped {
		s.amendGang(g, func(record *model.Group) { record.Stumped = false })
	}
}

// memberRemoved notes that a pod is gone. One that was live and is released has finished: the others
// can do without it.
func (s *Scheduler) memberRemoved(p *pod, why Removal) {
	g := s.gangOf(p.Record)
	if g == nil {
		return
	}
	s.amendGang(g, func(record *model.Group) {
		if record.Stumped = false; len(g.members) == 0 {
			*record = model.Group{Key: record.Key}
		} else if why == RemovalReleased && isLive(p) && record.Formed && g.live < int(p.Record.Spec.Group.MinSize-record.Finished) {
			record.Finished++
		}
	})
}

func byGroupKey(a, b *gang) int { return a.record.Compare(b.record.Key) }
