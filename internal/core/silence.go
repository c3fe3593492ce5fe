package core

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/berth-scheduler/berth/internal/core/internal/cluster"
	"github.com/berth-scheduler/berth/internal/core/internal/heap"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// How fast the silent nodes of one zone are given up on. These are Kubernetes' figures.
const (
	turnInterval     = 10 * time.Second
	slowTurnInterval = 100 * time.Second
	// A zone is disrupted when this share of its nodes, and this many, are silent, but not all are.
	disruptedPercent = 55
	disruptedNodes   = 3
	// A disrupted zone of up to this many nodes stops altogether, and a larger one slows down.
	smallZone = 50
)

// lookout watches over the nodes that send heartbeats.
//
// A node that falls silent gets no new pods. It then waits for its zone's next turn to be called
// unreachable, and only from then do its pods' tolerations run. Much silence at once is more likely a
// broken network than broken machines, so turns slow down or stop.
type lookout struct {
	vitals map[*cluster.Node]*vitals
	timers heap.Heap[*vitals]

	zones           map[model.Zone]*zoneHealth
	waiting         map[*zoneHealth]struct{} // the zones that have a node in line
	watched, silent int
	// blackout is set while every watched node is silent.
	blackout  bool
	lastHeard model.Time
	// listeningSince is the start, or the end of the last blackout. It is zero until the clock is first set.
	listeningSince model.Time
	nextTurn       model.Time
}

type zoneHealth struct {
	watched, silent int
	line            map[*model.Node]struct{} // those that are silent, and not yet unreachable
	lastTurn        model.Time
}

func newLookout() lookout {
	return lookout{vitals: map[*cluster.Node]*vitals{}, zones: map[model.Zone]*zoneHealth{}, waiting: map[*zoneHealth]struct{}{}}
}

// count adds a node's record to its zone (+1), or takes it out (-1).
func (l *lookout) count(node *model.Node, sign int) {
	if !node.Heartbeats {
		return
	}
	zone := l.zones[node.Zone()]
	if zone == nil {
		zone = &zoneHealth{line: map[*model.Node]struct{}{}}
		l.zones[node.Zone()] = zone
	}
	l.watched, zone.watched = l.watched+sign, zone.watched+sign
	if node.Health.SilentSince != 0 {
		l.silent, zone.silent = l.silent+sign, zone.silent+sign
		if delete(zone.line, node); sign > 0 && node.Health.UnreachableSince == 0 {
			zone.line[node] = struct{}{}
		}
	}
	if delete(l.waiting, zone); len(zone.line) > 0 {
		l.waiting[zone] = struct{}{}
	}
	if zone.watched == 0 {
		delete(l.zones, node.Zone())
	}
}

// interval returns the time between the zone's turns, or false if it gets none.
func (z *zoneHealth) interval() (time.Duration, bool) {
	if z.silent == z.watched || z.silent < disruptedNodes || z.silent*100 < z.watched*disruptedPercent {
		return turnInterval, true
	}
	return slowTurnInterval, z.watched > smallZone
}

// graceUntil returns the time before which no pod is evicted for silence.
func (s *Scheduler) graceUntil() model.Time {
	return s.lookout.listeningSince.Add(s.settings.HeartbeatTimeout)
}

// watchNodes does for nodes what has fallen due.
func (s *Scheduler) watchNodes() {
	l := &s.lookout
	if l.listeningSince == 0 && s.now != 0 {
		// Heartbeats that were sent while berth was down went unheard, through no fault of the nodes.
		l.listeningSince = s.now
		for _, v := range l.vitals {
			v.heard = s.now
		}
	}
	for l.timers.Len() > 0 && firstDue(&l.timers) <= s.now {
		v, _ := l.timers.Min()
		s.attendNode(v)
	}

	l.nextTurn = 0
	was := l.blackout
	switch l.blackout = l.silent > 0 && l.silent == l.watched; {
	case l.blackout && !was:
		s.reprieveUnreachable()
	case was && !l.blackout:
		l.listeningSince = s.now
	}
	if !l.blackout && len(l.waiting) > 0 {
		s.takeTurns()
	}
}

// reprieveUnreachable stops the clocks of all the pods on silent nodes.
func (s *Scheduler) reprieveUnreachable() {
	for n := range s.cluster.Nodes() {
		if health := n.Record.Health; health.UnreachableSince != 0 {
			health.UnreachableSince = 0
			s.putHealth(n, health)
		}
	}
}

// takeTurns calls one node unreachable in each zone whose turn has come.
func (s *Scheduler) takeTurns() {
	l := &s.lookout
	var chosen []*model.Node
	for zone := range l.waiting {
		interval, open := zone.interval()
		if !open {
			continue
		}
		if turn := max(zone.lastTurn.Add(interval), s.graceUntil()); turn > s.now {
			l.nextTurn = earliest(l.nextTurn, turn)
			continue
		}
		// Until some other node has been heard from since, it may be berth that has gone deaf.
		if first := slices.MinFunc(slices.Collect(maps.Keys(zone.line)), bySilence); first.Health.SilentSince <= l.lastHeard {
			chosen, zone.lastTurn = append(chosen, first), s.now
			l.nextTurn = earliest(l.nextTurn, s.now.Add(interval))
		}
	}
	for _, node := range slices.SortedFunc(slices.Values(chosen), bySilence) {
		health := node.Health
		health.UnreachableSince = s.now
		s.putHealth(s.cluster.Node(node.Name), health)
	}
}

func bySilence(a, b *model.Node) int {
	return cmp.Or(cmp.Compare(a.Health.SilentSince, b.Health.SilentSince), cmp.Compare(a.Slot, b.Slot))
}
