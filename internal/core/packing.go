package core

import (
	"github.com/berth-scheduler/berth/internal/core/internal/cluster"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// observe makes a pod part of the workload that devices are packed for (+1), or takes it out (-1).
func (s *Scheduler) observe(p *pod, sign int) {
	s.cluster.Observe(p.Class, uint64(p.Record.Sequence), sign)
}

// grantDevices picks the devices that a pod gets on a node, as its profile would have it.
func (s *Scheduler) grantDevices(class *cluster.Class, n *cluster.Node) []model.Grant {
	if len(class.Spec.Devices) == 0 {
		return nil
	}
	return s.profile(class.Spec.Profile).GrantDevices(s.cluster, class, n)
}
