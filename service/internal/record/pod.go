package record

import (
	"errors"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/core/model"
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
			Owners: pod.Owners, Gates: pod.Gates, Replaces: pod.Replaces, Source: pod.Source,
			GracePeriod: int64(pod.GracePeriod), WaitDeadline: int64(pod.WaitDeadline), DoNotEvict: pod.DoNotEvict,
		}
	}
	return nil
}

func sameBody(a, b *model.Pod) bool {
	return a.Spec == b.Spec && a.UID == b.UID && a.Requeue == b.Requeue && slices.Equal(a.Annotations, b.Annotations) &&
		slices.Equal(a.PreferredNodes, b.PreferredNodes) && slices.Equal(a.AvoidNodes, b.AvoidNodes) &&
		slices.Equal(a.Owners, b.Owners) && slices.Equal(a.Gates, b.Gates) && a.Replaces == b.Replaces && a.Source == b.Source &&
		a.GracePeriod == b.GracePeriod && a.WaitDeadline == b.WaitDeadline && a.DoNotEvict == b.DoNotEvict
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
		pod.Owners, pod.Gates, pod.Replaces, pod.Source = body.Owners, body.Gates, body.Replaces, body.Source
		pod.GracePeriod, pod.WaitDeadline, pod.DoNotEvict = time.Duration(body.GracePeriod), time.Duration(body.WaitDeadline), body.DoNotEvict
	}
	if pod.Spec == nil || c.Status == nil {
		return change, errors.New("it lacks a spec or a status")
	}
	return change, decodeStatus(&pod.Status, c.Status)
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
