package history

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/wire"
	"github.com/berth-scheduler/berth/service/internal/watch"
)

const maxMessageBytes = 2 << 10

// A step is one change being told as events. A revision can do much to a pod, such as stop it and place
// it again, so the parts are told in the order in which they can happen.
type step struct {
	before, after *model.Pod
	entry         watch.Entry // empty if the change is no longer kept
	profiles      []string
	events        []*pb.PodEvent
}

func (r Reader) eventsOf(change core.PodChange, entry watch.Entry) []*pb.PodEvent {
	s := step{before: change.Before, after: change.After, entry: entry, profiles: r.profiles}
	if s.before == nil {
		s.arrival()
	}
	s.departures()
	s.waiting()
	if s.after.State != model.Pending {
		s.placement()
		s.eviction()
		s.trouble()
	}
	s.size()
	s.removal(change.Removal, change.Message)
	return s.events
}

// add notes an event. If the record has no time for it, it has the revision's.
func (s *step) add(kind pb.PodEventKind, at model.Time, node, message string) *pb.PodEvent {
	if len(message) > maxMessageBytes {
		message = strings.ToValidUTF8(message[:maxMessageBytes], "")
	}
	event := &pb.PodEvent{Kind: kind, Revision: s.entry.Revision, Node: node, Message: message}
	if at = cmp.Or(at, s.entry.At); at != 0 {
		event.Time = timestamppb.New(time.Unix(0, int64(at)))
	}
	s.events = append(s.events, event)
	return event
}

// arrival tells of a submission, and takes the pod as it was then for the one before.
func (s *step) arrival() {
	pod := s.after
	s.before = &model.Pod{Spec: pod.Spec, Gates: pod.Gates, Status: model.Status{WaitingSince: pod.SubmittedAt}}
	if pod.Decision.Choice() == model.Adopted && pod.AssignedAt == pod.SubmittedAt {
		return // it never waited
	}
	var message string
	if len(pod.Gates) > 0 && s.entry.Revision != 0 {
		message = "held by its gates: " + strings.Join(pod.Gates, ", ")
	}
	s.add(pb.PodEventKind_POD_EVENT_KIND_SUBMITTED, pod.SubmittedAt, "", message)
}

var faults = map[model.RejectionCause]string{
	model.NodeBusy: "the node was busy", model.NodeFault: "the node's fault", model.PodFault: "the pod's fault",
}

// departures tells of the assignments that came to an end.
func (s *step) departures() {
	stoppedAt := s.after.WaitingSince
	var rejections []model.Rejection
	for _, r := range s.after.Rejections {
		if !slices.Contains(s.before.Rejections, r) {
			rejections = append(rejections, r)
		}
	}
	tell := func(picks func(model.Rejection) bool) {
		for _, r := range rejections {
			if picks(r) {
				s.add(pb.PodEventKind_POD_EVENT_KIND_REJECTED, r.At, r.Node, joined(faults[r.Cause], r.Message))
			}
		}
	}
	if stoppedAt == s.before.WaitingSince {
		tell(func(model.Rejection) bool { return true })
		return
	}
	// A rejection at the very time of a stop is only the scheduler's note to keep the pod off that node.
	tell(func(r model.Rejection) bool { return r.At < stoppedAt })
	s.add(pb.PodEventKind_POD_EVENT_KIND_STOPPED, stoppedAt, s.before.Node, "")
	tell(func(r model.Rejection) bool { return r.At > stoppedAt })
}

func (s *step) waiting() {
	if len(s.before.Gates) > 0 && len(s.after.Gates) == 0 {
		s.add(pb.PodEventKind_POD_EVENT_KIND_UNGATED, 0, "", "")
	}
	switch had, has := s.before.Nomination, s.after.Nomination; {
	case has == nil && had != nil && s.after.State == model.Pending:
		s.add(pb.PodEventKind_POD_EVENT_KIND_ROOM_WITHDRAWN, 0, had.Node, "")
	case has == nil, had != nil && had.Node == has.Node && had.SetAside == has.SetAside:
	case has.SetAside:
		s.add(pb.PodEventKind_POD_EVENT_KIND_ROOM_SET_ASIDE, 0, has.Node, "it has waited long, and gets the room as other pods finish")
	case has.Hold == model.HeldForMove:
		s.add(pb.PodEventKind_POD_EVENT_KIND_NOMINATED, 0, has.Node, "room is kept for its move")
	default:
		s.add(pb.PodEventKind_POD_EVENT_KIND_NOMINATED, 0, has.Node, "room is kept for it while other pods stop")
	}
}

func (s *step) placement() {
	pod := s.after
	isNew := pod.Assignment != s.before.Assignment
	if isNew && pod.Decision.Choice() == model.Adopted {
		s.add(pb.PodEventKind_POD_EVENT_KIND_ADOPTED, pod.AssignedAt, pod.Node, "it was running there already")
		return
	}
	if isNew {
		s.add(pb.PodEventKind_POD_EVENT_KIND_ASSIGNED, pod.AssignedAt, pod.Node, reasonFor(pod)).Decision = s.decision()
	}
	switch {
	case !isNew && s.before.State == model.Lost && pod.State != model.Lost:
		s.add(pb.PodEventKind_POD_EVENT_KIND_CONFIRMED, 0, pod.Node, "it was found running after all")
	case pod.Confirmed && isNew:
		s.add(pb.PodEventKind_POD_EVENT_KIND_CONFIRMED, max(pod.StartedAt, pod.AssignedAt), pod.Node, "")
	case pod.Confirmed && !s.before.Confirmed:
		s.add(pb.PodEventKind_POD_EVENT_KIND_CONFIRMED, 0, pod.Node, "")
	}
}

func (s *step) eviction() {
	pod := s.after
	if pod.SparedUntil > s.before.SparedUntil {
		s.add(pb.PodEventKind_POD_EVENT_KIND_REFUSED, 0, pod.Node, "it is spared for a while")
	}
	if e := pod.Eviction; e != nil && (s.before.Eviction == nil || s.before.Eviction.ID != e.ID) {
		asked := cmp.Or(s.entry.At, e.Deadline.Add(-cmp.Or(pod.GracePeriod, model.DefaultGracePeriod)))
		s.add(pb.PodEventKind_POD_EVENT_KIND_EVICTING, asked, pod.Node, "").Eviction = wire.PlacementToProto(pod).GetEviction()
	}
}

var awaited = map[model.State]string{
	model.Assigned: "it has not been reported running",
	model.Evicting: "it has not been reported stopped",
	model.Lost:     "it has not been reported stopped or running",
}

func (s *step) trouble() {
	pod := s.after
	if pod.State == model.Lost && s.before.State != model.Lost {
		s.add(pb.PodEventKind_POD_EVENT_KIND_LOST, 0, pod.Node, "the node was removed or replaced")
	}
	if pod.Overdue && (!s.before.Overdue || pod.State != s.before.State) {
		s.add(pb.PodEventKind_POD_EVENT_KIND_OVERDUE, 0, pod.Node, awaited[pod.State])
	}
}

func (s *step) size() {
	pod := s.after
	switch was, is := s.before.Resize, pod.Resize; {
	case is != nil && (was == nil || was.ID != is.ID):
		s.add(pb.PodEventKind_POD_EVENT_KIND_RESIZING, 0, pod.Node, "to "+spell(is.Requests))
	case is == nil && (was != nil || !slices.Equal(s.before.Spec.Requests, pod.Spec.Requests)):
		s.add(pb.PodEventKind_POD_EVENT_KIND_RESIZED, 0, pod.Node, "to "+spell(pod.Spec.Requests))
	}
}

func (s *step) removal(why core.Removal, message string) {
	switch why {
	case 0:
	case core.RemovalReleased:
		s.add(pb.PodEventKind_POD_EVENT_KIND_RELEASED, 0, s.after.Node, message)
	case core.RemovalNotListed:
		s.add(pb.PodEventKind_POD_EVENT_KIND_DROPPED, 0, s.after.Node, cmp.Or(message, "a resync did not list it"))
	case core.RemovalNotPlaced:
		s.add(pb.PodEventKind_POD_EVENT_KIND_DROPPED, 0, "", joined("not placed while its caller waited", message))
	default:
		s.add(pb.PodEventKind_POD_EVENT_KIND_DROPPED, 0, s.after.Node, message)
	}
}

func joined(what, detail string) string {
	if detail == "" {
		return what
	}
	return what + ": " + detail
}

func spell(requests model.Resources) string {
	amounts := make([]string, len(requests))
	for i, r := range requests {
		amounts[i] = r.Name + "=" + model.FormatAmount(r.Name, r.Amount)
	}
	return cmp.Or(strings.Join(amounts, ", "), "no requests")
}
