package history

import (
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core/model"
)

var choices = map[model.Choice]struct {
	choice pb.Choice
	reason string
}{
	model.ChoseBestScore:  {pb.Choice_CHOICE_BEST_SCORE, "no node that fitted scored higher"},
	model.ChoseNamed:      {pb.Choice_CHOICE_NAMED, "the pod names this node"},
	model.ChosePreferred:  {pb.Choice_CHOICE_PREFERRED, "the first of its preferred nodes that fitted"},
	model.ChoseRoomKept:   {pb.Choice_CHOICE_ROOM_KEPT, "room was kept for it there"},
	model.ChoseMoved:      {pb.Choice_CHOICE_MOVED, "the destination of its move"},
	model.ChoseLastResort: {pb.Choice_CHOICE_LAST_RESORT, "it had failed there before, but no other node fitted"},
	model.ChoseWithGroup:  {pb.Choice_CHOICE_WITH_GROUP, "placed together with its group"},
	model.ChoseNearGroup:  {pb.Choice_CHOICE_NEAR_GROUP, "the best score of the nodes nearest to its group"},
}

// reasonFor says in words why a pod got its node.
func reasonFor(pod *model.Pod) string {
	choice := pod.Decision.Choice()
	reason := choices[choice].reason
	if group := pod.Spec.Group; choice == model.ChoseWithGroup && group != nil {
		if reason += " " + group.Name; group.RequiredTopology != "" {
			reason += ", in one " + group.RequiredTopology
		}
	}
	return reason
}

// decision returns nil for a record in which none was noted.
func (s *step) decision() *pb.Decision {
	d := s.after.Decision
	known, ok := choices[d.Choice()]
	if !ok {
		return nil
	}
	fit, balance := d.Scores()
	return &pb.Decision{Choice: known.choice, Profile: d.Profile(s.profiles), Scores: &pb.ResourceScores{Fit: fit, Balance: balance}}
}
