package core

import (
	"fmt"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/core/internal/cluster"
	"github.com/berth-scheduler/berth/internal/core/internal/rules"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// resubmitRunning takes in the fact that a known pod runs on some node.
func (s *Scheduler) resubmitRunning(p *pod, fact *model.Pod) Result[model.Pod] {
	switch have := p.Record; {
	case have.State == model.Pending || have.State == model.Lost && have.Node != fact.Node:
		s.readopt(p, fact)
	case have.Node != fact.Node:
		// This is more likely a late retry than a second copy. A resync can tell.
		return p.unchanged(refuse(PodExists, "pod %s is placed on %s, not %s; if a copy does run there, stop it or resync", fact.Key, have.Node, fact.Node))
	default:
		if err := s.checkRepeat(p, fact); err != nil || runsAsReported(have, fact) {
			return p.unchanged(err)
		}
		s.move(p, func(record *model.Pod) { s.markRunning(record, fact.Status) })
	}
	return p.changed()
}

// runsAsReported reports whether a record already says all that a fact about the same node does.
func runsAsReported(have, fact *model.Pod) bool {
	return have.Confirmed && have.State != model.Lost && have.NotReady == fact.NotReady &&
		(fact.Grants == nil || slices.Equal(have.Grants, fact.Grants)) &&
		(fact.DynamicPorts == nil || slices.Equal(have.DynamicPorts, fact.DynamicPorts))
}

// adopt makes the record of a pod that holds nothing say that it runs as reported.
func (s *Scheduler) adopt(record *model.Pod, fact model.Status) {
	unplace(record)
	record.Node, record.Assignment, record.AssignedAt, record.Gates = fact.Node, s.nextID(), s.now, nil
	record.Decision = model.Decision(model.Adopted)
	s.markRunning(record, fact)
	if n := s.cluster.Node(fact.Node); n != nil && fact.Grants == nil {
		record.Grants = s.guessDevices(record, n)
	}
}

// readopt makes a known pod be and run as reported, wherever it was before.
func (s *Scheduler) readopt(p *pod, fact *model.Pod) {
	s.redescribe(p, fact, func(record *model.Pod) {
		record.Resize = nil // it was asked of another copy
		s.adopt(record, fact.Status)
	})
}

// redescribe gives a pod all that was submitted for another, and then changes it further.
func (s *Scheduler) redescribe(p *pod, as *model.Pod, change func(*model.Pod)) {
	s.fileUnderOwners(p, -1)
	s.move(p, func(record *model.Pod) {
		if was := digestUpdatable(record); record.Original == 0 && was != digestUpdatable(as) {
			record.Original = was
		}
		uid, source, status := record.UID, record.Source, record.Status
		*record = *as
		record.UID, record.Source, record.Status = uid, source, status
		if record.Nomination = nil; record.Resize != nil && !slices.Equal(as.Spec.Requests, p.Class.Spec.Requests) {
			record.Resize = nil
		}
		change(record)
	})
	s.fileUnderOwners(p, +1)
}

// guessDevices picks devices for an adopted pod that did not say which it holds. It is there already,
// so reservations mean nothing to it.
func (s *Scheduler) guessDevices(record *model.Pod, n *cluster.Node) []model.Grant {
	if len(record.Spec.Devices) == 0 {
		return nil
	}
	s.lookAs(viewer{adopted: true})
	return rules.GrantDevices(record.Spec.Devices, n)
}

// strayKey names the stray that stands for a copy of a pod on a node. A stray is a pod of its own, so
// that it holds room, and is watched and reported, like any other.
func strayKey(copied *model.Pod) model.Key {
	const keptBytes = 400 // so that the name is within the API's limit
	mark := digest(fmt.Appendf(nil, "%q %q %q", copied.Name, copied.UID, copied.Node)) % (1<<40 - 1)
	name := strings.ToValidUTF8(copied.Name[:min(len(copied.Name), keptBytes)], "")
	return model.Key{Namespace: copied.Namespace, Name: fmt.Sprintf("%s.stray-%010x", name, mark)}
}

// addStray counts a copy that runs where it should not. Its timer asks it to stop.
func (s *Scheduler) addStray(fact *model.Pod) {
	key := strayKey(fact)
	if s.pods.Get(key) != nil || s.pods.Len() >= maxPods {
		return
	}
	stray := &model.Pod{
		Key: key, UID: fact.UID, Spec: fact.Spec, Annotations: fact.Annotations, Owners: fact.Owners,
		Source: fact.Source, GracePeriod: fact.GracePeriod,
	}
	s.adopt(stray, fact.Status)
	stray.CopyOf = fact.Name
	s.create(stray)
}
