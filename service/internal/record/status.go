package record

import (
	"github.com/berth-scheduler/berth/internal/core/model"
	pb "github.com/berth-scheduler/berth/service/internal/record/recordpb"
)

func encodeStatus(into *pb.PodStatus, s *model.Status) {
	*into = pb.PodStatus{
		State: uint32(s.State), Overdue: s.Overdue, Original: s.Original, Confirmed: s.Confirmed, NotReady: s.NotReady,
		Node: s.Node, NodeUid: s.NodeUID, NodeCidrs: each(s.NodeCIDRs, encodePrefix),
		Assignment: s.Assignment, Sequence: s.Sequence, CopyOf: s.CopyOf, StalledOn: s.StalledOn,
		Grants: each(s.Grants, encodeGrant), DynamicPorts: each(s.DynamicPorts, renumber[uint16, uint32]),
		Rejections:  each(s.Rejections, encodeRejection),
		SparedUntil: int64(s.SparedUntil), GiveUpAt: int64(s.GiveUpAt), WaitingSince: int64(s.WaitingSince),
		SubmittedAt: int64(s.SubmittedAt), AssignedAt: int64(s.AssignedAt), StartedAt: int64(s.StartedAt),
		Version: s.Version, Decision: uint32(s.Decision),
	}
	into.Nomination = encodeNomination(s.Nomination)
	if e := s.Eviction; e != nil {
		into.Eviction = &pb.Eviction{Id: e.ID, Reason: uint32(e.Reason), Message: e.Message, Deadline: int64(e.Deadline)}
		into.Eviction.Destination = encodeNomination(e.Destination)
	}
	if r := s.Resize; r != nil {
		into.Resize = &pb.Resize{Id: r.ID, Requests: each(r.Requests, encodeResource)}
	}
}

func decodeStatus(into *model.Status, s *pb.PodStatus) error {
	cidrs, err := tryEach(s.NodeCidrs, decodePrefix)
	*into = model.Status{
		State: model.State(s.State), Overdue: s.Overdue, Original: s.Original, Confirmed: s.Confirmed, NotReady: s.NotReady,
		Node: s.Node, NodeUID: s.NodeUid, NodeCIDRs: cidrs,
		Assignment: s.Assignment, Sequence: s.Sequence, CopyOf: s.CopyOf, StalledOn: s.StalledOn,
		Grants: each(s.Grants, decodeGrant), DynamicPorts: each(s.DynamicPorts, renumber[uint32, uint16]),
		Rejections:  each(s.Rejections, decodeRejection),
		SparedUntil: model.Time(s.SparedUntil), GiveUpAt: model.Time(s.GiveUpAt), WaitingSince: model.Time(s.WaitingSince),
		SubmittedAt: model.Time(s.SubmittedAt), AssignedAt: model.Time(s.AssignedAt), StartedAt: model.Time(s.StartedAt),
		Version: s.Version, Decision: model.Decision(s.Decision),
	}
	into.Nomination = decodeNomination(s.Nomination)
	if e := s.Eviction; e != nil {
		into.Eviction = &model.Eviction{ID: e.Id, Reason: model.EvictionReason(e.Reason), Message: e.Message, Deadline: model.Time(e.Deadline)}
		into.Eviction.Destination = decodeNomination(e.Destination)
	}
	if r := s.Resize; r != nil {
		into.Resize = &model.Resize{ID: r.Id, Requests: each(r.Requests, decodeResource)}
	}
	return err
}

func encodeNomination(n *model.Nomination) *pb.Nomination {
	if n == nil {
		return nil
	}
	return &pb.Nomination{
		Node: n.Node, Grants: each(n.Grants, encodeGrant), DynamicPorts: each(n.DynamicPorts, renumber[uint16, uint32]),
		Until: int64(n.Until), SetAside: n.SetAside, ReadyAt: int64(n.ReadyAt), Hold: uint32(n.Hold),
	}
}

func decodeNomination(n *pb.Nomination) *model.Nomination {
	if n == nil {
		return nil
	}
	return &model.Nomination{
		Node: n.Node, Grants: each(n.Grants, decodeGrant), DynamicPorts: each(n.DynamicPorts, renumber[uint32, uint16]),
		Until: model.Time(n.Until), SetAside: n.SetAside, ReadyAt: model.Time(n.ReadyAt), Hold: model.Hold(n.Hold),
	}
}

func encodeGrant(g model.Grant) *pb.Grant { return &pb.Grant{Id: g.ID, Share: g.Share} }

func decodeGrant(g *pb.Grant) model.Grant { return model.Grant{ID: g.Id, Share: g.Share} }

func encodeRejection(r model.Rejection) *pb.Rejection {
	return &pb.Rejection{Assignment: r.Assignment, Node: r.Node, Cause: uint32(r.Cause), Message: r.Message, At: int64(r.At)}
}

func decodeRejection(r *pb.Rejection) model.Rejection {
	return model.Rejection{Assignment: r.Assignment, Node: r.Node, Cause: model.RejectionCause(r.Cause), Message: r.Message, At: model.Time(r.At)}
}
