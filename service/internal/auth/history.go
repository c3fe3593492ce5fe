package auth

import (
	"slices"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

// hideScores keeps from a submitter how full the nodes are, as its explanations do.
func hideScores(_ *scope, reply any, err error) error {
	if err != nil {
		return err
	}
	for _, event := range reply.(*pb.GetPodResponse).GetHistory().GetEvents() {
		if decision := event.GetDecision(); decision != nil {
			decision.Scores = nil
		}
	}
	return nil
}

// censorHistory leaves a node only what happened on it.
func (s *scope) censorHistory(history *pb.PodHistory) {
	if history == nil {
		return
	}
	history.Events = slices.DeleteFunc(history.Events, func(event *pb.PodEvent) bool { return event.GetNode() != s.node })
	for _, event := range history.GetEvents() {
		event.Eviction = s.censorPlacement(&pb.Placement{Node: s.node, Eviction: event.GetEviction()}).GetEviction()
	}
}
