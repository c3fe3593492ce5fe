package core

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/core/internal/cluster"
	"github.com/berth-scheduler/berth/internal/core/internal/heap"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// Heartbeat says that a node is alive, and how it is doing.
type Heartbeat struct {
	NodeRef
	Numbers   model.Numbers
	Pressures []Pressure // sorted by kind, each kind once
}

// HeartbeatResult is the outcome of a heartbeat.
type HeartbeatResult struct {
	// Evicting is the pods that must stop to relieve the node's pressure, first to go first.
	Evicting []PodRef
	Err      *Error
}

// vitals is a node that the passing of time can change.
type vitals struct {
	node *cluster.Node
	// heard is the one thing that decisions read and that is not stored.
	heard model.Time
	timer heap.Handle
}

// Heartbeat takes in a heartbeat. It changes nothing that is stored unless the node's health changes,
// or pods must be evicted.
func (s *Scheduler) Heartbeat(beat Heartbeat) (result HeartbeatResult) {
	record, err := s.findNode(beat.NodeRef)
	if err != nil {
		return HeartbeatResult{Err: err}
	}
	if !record.Heartbeats {
		return HeartbeatResult{Err: refuse(WrongState, "node %s is not expected to send heartbeats; register it with heartbeats set", beat.Name)}
	}
	n := s.cluster.Node(beat.Name)
	// Its timer is left alone. It will find the new time when it runs out, once in many heartbeats.
	s.lookout.vitals[n].heard, s.lookout.lastHeard = s.now, s.now
	s.cluster.SetLiveNumbers(n, beat.Numbers)

	health := record.Health
	health.SilentSince, health.UnreachableSince, health.Pressures = 0, 0, nil
	for _, pressure := range beat.Pressures {
		health.Pressures = append(health.Pressures, pressure.Kind)
	}
	if n.Silent || !slices.Equal(health.Pressures, record.Health.Pressures) {
		s.putHealth(n, health)
	}
	for i := range beat.Pressures {
		for _, p := range s.relieve(n, &beat.Pressures[i]) {
			if ref := (PodRef{Key: p.Record.Key, UID: p.Record.UID}); !slices.Contains(result.Evicting, ref) {
				result.Evicting = append(result.Evicting, ref)
			}
		}
	}
	return result
}

// listenAfresh forgets a node's heartbeats, and gives it the full time for its first.
func (s *Scheduler) listenAfresh(n *cluster.Node) {
	s.cluster.SetLiveNumbers(n, nil)
	if v := s.lookout.vitals[n]; v != nil {
		v.heard = s.now
		s.setNodeTimer(v)
	}
}

// trackVitals starts or stops timing a node, whose record is nil if it is gone.
func (s *Scheduler) trackVitals(n *cluster.Node, record *model.Node) {
	l := &s.lookout
	v := l.vitals[n]
	switch {
	case record != nil && (record.Heartbeats || record.Health.SetAsideUntil != 0):
		if v == nil {
			v = &vitals{node: n, heard: s.now}
			l.vitals[n] = v
		}
		s.setNodeTimer(v)
	case v != nil:
		l.timers.Remove(&v.timer)
		delete(l.vitals, n)
	}
}

func (s *Scheduler) setNodeTimer(v *vitals) {
	if next := earliest(s.silentAt(v), v.node.Record.Health.SetAsideUntil); next == 0 {
		s.lookout.timers.Remove(&v.timer)
	} else {
		s.lookout.timers.Set(&v.timer, heap.Key{Major: int64(next), Minor: int64(v.node.Slot)}, v)
	}
}

// silentAt returns when a node will fall silent unless it is heard from, or zero.
func (s *Scheduler) silentAt(v *vitals) model.Time {
	if !v.node.Record.Heartbeats || v.node.Silent {
		return 0
	}
	return v.heard.Add(s.settings.HeartbeatTimeout)
}

// attendNode looks at a node whose timer has run out.
func (s *Scheduler) attendNode(v *vitals) {
	switch health, silentAt := v.node.Record.Health, s.silentAt(v); {
	case silentAt != 0 && silentAt <= s.now:
		health.SilentSince = s.now
		s.putHealth(v.node, health)
	case health.SetAsideUntil != 0 && health.SetAsideUntil <= s.now:
		health.SetAsideUntil = 0
		s.putHealth(v.node, health)
	default:
		s.setNodeTimer(v)
	}
}
