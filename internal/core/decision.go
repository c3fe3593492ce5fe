package core

import (
	"cmp"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/internal/cluster"
	"github.com/berth-scheduler/berth/internal/core/internal/search"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// decidedSeat returns a lone pod's seat on the node that its search has just found.
func (s *Scheduler) decidedSeat(p *pod, request *search.Request, n *cluster.Node) seat {
	scored := model.ChoseBestScore
	if len(request.Near) > 0 {
		scored = model.ChoseNearGroup
	}
	seat := s.seatOn(p, n, s.head.LastAssignment+1)
	fit, balance := s.searcher.ResourceScores(request, n)
	seat.decision = model.NewDecision(choiceOf(p.Record, n.Name, scored), s.profileName(p.Record), fit, balance)
	return seat
}

// decisionFor says why a guest gets a node, on which it must not yet be counted.
func (t *seating) decisionFor(p *pod, n *cluster.Node) model.Decision {
	profile := t.profileName(p.Record)
	if t.profile != nil {
		profile = model.ProfilePack
	}
	fit, balance := t.searcher.ResourceScores(&search.Request{Class: p.Class, Profile: t.profiles[profile]}, n)
	choice := choiceOf(p.Record, n.Name, model.ChoseWithGroup)
	if choice == model.ChosePreferred || choice == model.ChoseLastResort {
		choice = model.ChoseWithGroup // those held only among the nodes that the group was tried on
	}
	return model.NewDecision(choice, profile, fit, balance)
}

func (s *Scheduler) profileName(record *model.Pod) string {
	return cmp.Or(record.Spec.Profile, s.settings.Profile)
}

// choiceOf follows the search's order of precedence, by which the winner alone shows how it won.
func choiceOf(record *model.Pod, node string, scored model.Choice) model.Choice {
	held := record.Nomination
	switch kept := held != nil && held.Node == node; {
	case kept && held.Hold == model.HeldForMove:
		return model.ChoseMoved
	case kept:
		return model.ChoseRoomKept
	case record.Spec.NodeName != "":
		return model.ChoseNamed
	case slices.ContainsFunc(record.Rejections, func(r model.Rejection) bool { return r.Node == node }):
		return model.ChoseLastResort
	case slices.Contains(record.PreferredNodes, node):
		return model.ChosePreferred
	}
	return scored
}
