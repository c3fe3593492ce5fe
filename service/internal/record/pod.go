package record

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/core/model"
	pb "github.com/berth-scheduler/berth/service/internal/record/recordpb"
)

// usualPodBytes is a little more than most changes to a pod take.
const usualPodBytes = 192

type storedSpec struct{ namespace, encoding string }

// appendPods appends a record for each change, so that one set of messages serves them all.
func (e *Encoder) appendPods(data []byte, changes []core.PodChange) (_ []byte, err error) {
	var (
		change pb.PodChange
		body   pb.PodBody
		status pb.PodStatus
	)
	r := &pb.Record{Pods: []*pb.PodChange{&change}}
	specs := map[*model.PodSpec]uint32{}

	for _, c := range changes {
		pod := c.After
		r.Specs = r.Specs[:0]
		change = pb.PodChange{
			Namespace: pod.Namespace, Name: pod.Name, Existed: c.Before != nil,
			Status: &status, Removal: uint32(c.Removal), Message: c.Message,
		}
		encodeStatus(&status, &pod.Status)
		if c.Before == nil || !sameBody(c.Before, pod) {
			if _, known := specs[pod.Spec]; !known {
				spec, err := e.spec(pod.Spec)
				if err != nil {
					return nil, err
				}
				index := uint32(len(specs))
				specs[pod.Spec], r.Specs = index, append(r.Specs, spec)
			}
			change.Body = &body
			encodeBody(&body, pod, specs[pod.Spec])
		}
		if data, err = appendRecord(data, r); err != nil {
			return nil, err
		}
	}
	return data, nil
}

func (e *Encoder) spec(spec *model.PodSpec) ([]byte, error) {
	if data, ok := e.specs.entries[spec]; ok {
		return data, nil
	}
	data, err := encodeSpec(spec).MarshalVT()
	if err == nil {
		e.specs.add(spec, data, len(data))
	}
	return data, err
}

func encodeBody(into *pb.PodBody, pod *model.Pod, spec uint32) {
	*into = pb.PodBody{
		Uid: pod.UID, Spec: spec, Annotations: each(pod.Annotations, encodeLabel),
		PreferredNodes: pod.PreferredNodes, AvoidNodes: pod.AvoidNodes, Requeue: pod.Requeue,
		Owners: pod.Owners, Gates: pod.Gates, Replaces: pod.Replaces, Source: pod.Source,
		GracePeriod: int64(pod.GracePeriod), WaitDeadline: int64(pod.WaitDeadline), DoNotEvict: pod.DoNotEvict,
	}
}

func sameBody(a, b *model.Pod) bool {
	return a.Spec == b.Spec && a.UID == b.UID && a.Requeue == b.Requeue && slices.Equal(a.Annotations, b.Annotations) &&
		slices.Equal(a.PreferredNodes, b.PreferredNodes) && slices.Equal(a.AvoidNodes, b.AvoidNodes) &&
		slices.Equal(a.Owners, b.Owners) && slices.Equal(a.Gates, b.Gates) && a.Replaces == b.Replaces && a.Source == b.Source &&
		a.GracePeriod == b.GracePeriod && a.WaitDeadline == b.WaitDeadline && a.DoNotEvict == b.DoNotEvict
}

func (d *Decoder) decodePods(pods, specs [][]byte, before State) ([]core.PodChange, error) {
	var (
		stored pb.PodChange
		status pb.PodStatus
	)
	return tryEach(pods, func(data []byte) (change core.PodChange, err error) {
		stored, status = pb.PodChange{Status: &status}, pb.PodStatus{}
		if err = stored.UnmarshalVT(data); err == nil {
			change, err = d.decodePodChange(&stored, specs, before)
		}
		if err != nil {
			return change, fmt.Errorf("pod %q: %w", stored.Namespace+"/"+stored.Name, err)
		}
		return change, nil
	})
}

func (d *Decoder) decodePodChange(c *pb.PodChange, specs [][]byte, before State) (core.PodChange, error) {
	// Pods come in runs of one namespace. Sharing its name saves memory, and a visit to it at each comparison.
	if c.Namespace != d.namespace {
		d.namespace = c.Namespace
	}
	pod := &model.Pod{Key: model.Key{Namespace: d.namespace, Name: c.Name}}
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
	if pod.Spec == nil {
		return change, errors.New("it lacks a spec")
	}
	return change, decodeStatus(&pod.Status, c.Status)
}

func (d *Decoder) spec(namespace string, specs [][]byte, index uint32) (*model.PodSpec, error) {
	if int(index) >= len(specs) {
		return nil, errors.New("its spec is not in the record")
	}
	data := specs[index]
	if spec := d.specs.entries[storedSpec{namespace, string(data)}]; spec != nil {
		return spec, nil
	}
	spec, err := unmarshalSpec(data)
	if err != nil {
		return nil, err
	}
	d.specs.add(storedSpec{namespace, string(data)}, spec, len(data))
	return spec, nil
}

// unmarshalSpec leaves a large spec to protobuf's own decoder, which limits its depth. A device request
// can hold its own kind, and a backup can hold anything.
func unmarshalSpec(data []byte) (_ *model.PodSpec, err error) {
	const shallowBytes = 32 << 10
	var stored pb.PodSpec
	if len(data) <= shallowBytes {
		err = stored.UnmarshalVT(data)
	} else {
		err = proto.Unmarshal(data, &stored)
	}
	if err != nil {
		return nil, err
	}
	return decodeSpec(&stored)
}
