package record

import (
	"errors"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/berth-scheduler/berth/core"
	"github.com/berth-scheduler/berth/core/model"
	pb "github.com/berth-scheduler/berth/service/internal/record/recordpb"
)

func encodePods(r *pb.Record, changes []core.PodChange) error {
	// One allocation serves the messages of all the pods.
	messages := make([]struct {
		change pb.PodChange
		body   pb.PodBody
		status pb.PodStatus
	}, len(changes))
	r.Pods = make([]*pb.PodChange, len(changes))
	specs := map[*model.PodSpec]uint32{}

	for i, c := range changes {
		pod, m := c.After, &messages[i]
		r.Pods[i] = &m.change
		m.change = pb.PodChange{
			Namespace: pod.Namespace, Name: pod.Name, Existed: c.Before != nil,
			Status: &m.status, Removal: uint32(c.Removal), Message: c.Message,
		}
		encodeStatus(&m.status, &pod.Status)
		if c.Before != nil && sameBody(c.Before, pod) {
			continue
		}

		index, known := specs[pod.Spec]
		if !known {
			spec, err := proto.Marshal(encodeSpec(pod.Spec))
			if err != nil {
				return err
			}
			index = uint32(len(r.Specs))
			specs[pod.Spec] = index
			r.Specs = append(r.Specs, spec)
		}
		m.change.Body = &m.body
		m.body = pb.PodBody{
			Uid: pod.UID, Spec: index, Annotations: each(pod.Annotations, encodeLabel),
			PreferredNodes: pod.PreferredNodes, AvoidNodes: pod.AvoidNodes, Requeue: pod.Requeue,
		}
	}
	return nil
}

func sameBody(a, b *model.Pod) bool {
	return a.Spec == b.Spec && a.UID == b.UID && a.Requeue == b.Requeue && slices.Equal(a.Annotations, b.Annotations) &&
		slices.Equal(a.PreferredNodes, b.PreferredNodes) && slices.Equal(a.AvoidNodes, b.AvoidNodes)
}

func (d *Decoder) decodePodChange(c *pb.PodChange, specs [][]byte, before State) (core.PodChange, error) {
	pod := &model.Pod{Key: model.Key{Namespace: c.Namespace, Name: c.Name}}
	change := core.PodChange{After: pod, Removal: core.Removal(c.Removal), Message: c.Message}
	if c.Existed {
		if change.Before = before.Pod(pod.Key); change.Before == nil {
			return change, errors.New("it is changed, but was never added")
		}
		*pod = *change.Before
	}
	if body := c.Body; body != nil {
		spec, err := d.spec(pod.Namespace, specs, body.Spec)
		if err != nil {
			return change, err
		}
		pod.UID, pod.Spec, pod.Annotations = body.Uid, spec, each(body.Annotations, decodeLabel)
		pod.PreferredNodes, pod.AvoidNodes, pod.Requeue = body.PreferredNodes, body.AvoidNodes, body.Requeue
	}
	if pod.Spec == nil || c.Status == nil {
		return change, errors.New("it lacks a spec or a status")
	}
	pod.Status = decodeStatus(c.Status)
	return change, nil
}

func (d *Decoder) spec(namespace string, specs [][]byte, index uint32) (*model.PodSpec, error) {
	if int(index) >= len(specs) {
		return nil, errors.New("its spec is not in the record")
	}
	data := specs[index]
	if spec := d.specs[namespace][string(data)]; spec != nil {
		return spec, nil
	}
	var stored pb.PodSpec
	if err := proto.Unmarshal(data, &stored); err != nil {
		return nil, err
	}
	spec, err := decodeSpec(&stored)
	if err != nil {
		return nil, err
	}
	if d.specs == nil {
		d.specs = map[string]map[string]*model.PodSpec{}
	}
	if d.specs[namespace] == nil {
		d.specs[namespace] = map[string]*model.PodSpec{}
	}
	d.specs[namespace][string(data)] = spec
	return spec, nil
}

func encodeStatus(into *pb.PodStatus, s *model.Status) {
	*into = pb.PodStatus{
		State: uint32(s.State), Overdue: s.Overdue, Updated: s.Updated,
		Node: s.Node, NodeUid: s.NodeUID, Assignment: s.Assignment, Sequence: s.Sequence,
		Grants: each(s.Grants, func(g model.Grant) *pb.Grant { return &pb.Grant{Id: g.ID, Share: g.Share} }),
		Rejections: each(s.Rejections, func(r model.Rejection) *pb.Rejection {
			return &pb.Rejection{Assignment: r.Assignment, Node: r.Node, Cause: uint32(r.Cause), Message: r.Message, At: int64(r.At)}
		}),
		GiveUpAt: int64(s.GiveUpAt), SubmittedAt: int64(s.SubmittedAt),
		AssignedAt: int64(s.AssignedAt), StartedAt: int64(s.StartedAt),
		Version: s.Version,
	}
}

func decodeStatus(s *pb.PodStatus) model.Status {
	return model.Status{
		State: model.State(s.State), Overdue: s.Overdue, Updated: s.Updated,
		Node: s.Node, NodeUID: s.NodeUid, Assignment: s.Assignment, Sequence: s.Sequence,
		Grants: each(s.Grants, func(g *pb.Grant) model.Grant { return model.Grant{ID: g.Id, Share: g.Share} }),
		Rejections: each(s.Rejections, func(r *pb.Rejection) model.Rejection {
			return model.Rejection{
				Assignment: r.Assignment, Node: r.Node, Cause: model.RejectionCause(r.Cause), Message: r.Message, At: model.Time(r.At),
			}
		}),
		GiveUpAt: model.Time(s.GiveUpAt), SubmittedAt: model.Time(s.SubmittedAt),
		AssignedAt: model.Time(s.AssignedAt), StartedAt: model.Time(s.StartedAt),
		Version: s.Version,
	}
}
