package faultsim

import (
	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// sendHeartbeats speaks for all the machines that are there. The answers show which must register.
func (o *orchestrator) sendHeartbeats() {
	if o.mirror == nil {
		return
	}
	var machines []*machine
	var beats []core.Heartbeat
	for _, m := range inOrder(o.fleet.machines) {
		switch {
		case m.away:
		case m.joinedAt == 0:
			o.register(m)
		default:
			machines, beats = append(machines, m), append(beats, o.heartbeat(m))
		}
	}
	ask(o, func(r *round) (unknown []*machine) {
		for i, beat := range beats {
			if r.Heartbeat(beat).Err != nil {
				unknown = append(unknown, machines[i])
			}
		}
		return unknown
	}, func(unknown []*machine, _ int64) {
		for _, m := range unknown {
			o.register(m)
		}
	})
}

func (o *orchestrator) heartbeat(m *machine) core.Heartbeat {
	beat := core.Heartbeat{NodeRef: core.NodeRef{Name: m.Name, UID: m.UID}}
	if o.now < m.squeezedUntil {
		pressure := core.Pressure{Kind: model.MemoryPressure, Excess: pick[int64](o.world, 0, 3*gibibyte)}
		for _, p := range m.processes {
			pressure.Usage = append(pressure.Usage, core.PodUsage{PodRef: p.job.ref(), Amount: o.dice.Int64N(4 * gibibyte)})
		}
		beat.Pressures = []core.Pressure{pressure}
	}
	return beat
}

func (o *orchestrator) register(m *machine) {
	if o.fleet.machines[m.Name] != m {
		return
	}
	ask(o, func(r *round) *core.Error {
		if held := r.Node(m.Name); held != nil && held.UID != m.UID {
			r.letGo[m.Name] = true
		}
		return r.RegisterNode(new(*m.NodeSpec)).Err
	}, func(err *core.Error, revision int64) {
		switch {
		case o.refused(err, core.NodeReplaced) && o.fleet.machines[m.Name] == m:
			o.fleet.install(m.Name) // as the refusal says: stop its pods, and take a new uid
		case err == nil && m.joinedAt == 0:
			m.joinedAt = revision
		}
	})
}
