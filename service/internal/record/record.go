// Package record turns a revision's changes into the bytes that are stored, and back.
//
// Reading applies no validation and no limits: what an earlier release accepted must still load.
package record

import (
	"fmt"
	"slices"

	"github.com/berth-scheduler/berth/internal/codec"
	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/core/model"
	pb "github.com/berth-scheduler/berth/service/internal/record/recordpb"
)

// Encoder writes records. The zero value is ready for use.
type Encoder struct {
	specs specCache[*model.PodSpec, []byte]
}

// Encode returns the stored form of a revision. Of an object's earlier state it stores nothing:
// the reader has that from the records before.
func (e *Encoder) Encode(changes *core.Changes) ([]byte, error) {
	head := changes.Head
	r := &pb.Record{
		Revision: head.Revision, LastAssignment: head.LastAssignment, LastSequence: head.LastSequence,
		LastRegion: head.LastZone.Region, LastZone: head.LastZone.Name, ForgottenRevision: head.ForgottenRevision,
		ReviewAt: int64(head.Review.At), ReviewCurrent: head.Review.Current, ReviewDue: int64(head.Review.Due),
		ReviewResume: head.Review.Resume, ReviewTried: head.Review.Tried,
		Settings:          encodeSettings(changes.Settings),
		Namespaces:        each(changes.Namespaces, encodeNamespaceChange),
		Budgets:           each(changes.Budgets, encodeBudgetChange),
		Queues:            each(changes.Queues, encodeQueueChange),
		Groups:            each(changes.Groups, encodeGroupChange),
		Nodes:             each(changes.Nodes, encodeNodeChange),
		Tombstones:        each(changes.Tombstones, encodeTombstone),
		At:                int64(changes.At),
		ExpiredTombstones: int64(changes.ExpiredTombstones),
	}
	data, err := appendRecord(make([]byte, 0, usualPodBytes*(1+len(changes.Pods))), r)
	if err != nil {
		return nil, err
	}
	return e.appendPods(data, changes.Pods)
}

// appendRecord relies on this: records that are laid end to end read as one, with their lists joined.
func appendRecord(data []byte, r *pb.Record) ([]byte, error) {
	start, size := len(data), r.SizeVT()
	data = slices.Grow(data, size)[:start+size]
	_, err := r.MarshalToSizedBufferVT(data[start:])
	return data, err
}

// State is a cluster as it was before a record. Each method returns nil if there is no such object.
type State interface {
	Namespace(name string) *model.Namespace
	Budget(key model.Key) *model.Budget
	Queue(name string) *model.Queue
	Group(key model.Key) *model.Group
	Node(name string) *model.Node
	Pod(key model.Key) *model.Pod
}

// Decoder reads the records of one cluster, and gives twins one PodSpec across all of them, as far
// as it has room to remember. The zero value is ready for use.
type Decoder struct {
	specs     specCache[storedSpec, *model.PodSpec]
	namespace string // the last pod's
}

// Decode returns the changes that a record made to the state before it. It does not keep data.
func (d *Decoder) Decode(data []byte, before State) (*core.Changes, error) {
	var r pb.Record
	var pods [][]byte // decoded later, so that one set of messages can serve them all
	err := codec.Split(data, &r, "pods", func(pod []byte) error { pods = append(pods, pod); return nil })
	if err != nil {
		return nil, err
	}
	changes := &core.Changes{
		Head: core.Head{
			Revision: r.Revision, LastAssignment: r.LastAssignment, LastSequence: r.LastSequence,
			LastZone: model.Zone{Region: r.LastRegion, Name: r.LastZone}, ForgottenRevision: r.ForgottenRevision,
			Review: core.Review{At: model.Time(r.ReviewAt), Current: r.ReviewCurrent, Due: model.Time(r.ReviewDue), Resume: r.ReviewResume, Tried: r.ReviewTried},
		},
		Tombstones:        each(r.Tombstones, decodeTombstone),
		At:                model.Time(r.At),
		ExpiredTombstones: int(r.ExpiredTombstones),
	}
	if r.Settings != nil {
		if changes.Settings, err = decodeSettings(r.Settings); err != nil {
			return nil, fmt.Errorf("settings: %w", err)
		}
	}
	if changes.Namespaces, err = decodeChanges(r.Namespaces, before.Namespace, decodeNamespace); err != nil {
		return nil, err
	}
	if changes.Budgets, err = decodeChanges(r.Budgets, before.Budget, decodeBudget); err != nil {
		return nil, err
	}
	if changes.Queues, err = decodeChanges(r.Queues, before.Queue, decodeQueue); err != nil {
		return nil, err
	}
	if changes.Groups, err = decodeChanges(r.Groups, before.Group, decodeGroup); err != nil {
		return nil, err
	}
	if changes.Nodes, err = decodeChanges(r.Nodes, before.Node, decodeNode); err != nil {
		return nil, err
	}
	if changes.Pods, err = d.decodePods(pods, r.Specs, before); err != nil {
		return nil, err
	}
	return changes, nil
}

// decodeChanges gives each change its Before. A revision may change one object several times, and
// each of those starts where the last ended.
func decodeChanges[Stored any, Key comparable, T any](list []Stored, before func(Key) *T, decode func(Stored) (Key, *T, error)) ([]core.Change[T], error) {
	changed := map[Key]*T{}
	return tryEach(list, func(stored Stored) (core.Change[T], error) {
		key, after, err := decode(stored)
		object, again := changed[key]
		if !again {
			object = before(key)
		}
		changed[key] = after
		return core.Change[T]{Before: object, After: after}, err
	})
}

// each converts a list. An empty one becomes nil, which is the model's normal form.
func each[From, To any](list []From, convert func(From) To) []To {
	if len(list) == 0 {
		return nil
	}
	out := make([]To, len(list))
	for i, item := range list {
		out[i] = convert(item)
	}
	return out
}

// tryEach is each for a conversion that can fail.
func tryEach[From, To any](list []From, convert func(From) (To, error)) (_ []To, err error) {
	out := each(list, func(item From) (converted To) {
		if err == nil {
			converted, err = convert(item)
		}
		return converted
	})
	return out, err
}

// renumber converts between the model's small numbers and protobuf's, of which uint32 is the smallest.
func renumber[From, To ~uint8 | ~uint16 | ~uint32](n From) To { return To(n) }

func encodeNamespaceChange(c core.Change[model.Namespace]) *pb.NamespaceChange {
	if c.After == nil {
		return &pb.NamespaceChange{Name: c.Before.Name, Removed: true}
	}
	return &pb.NamespaceChange{Name: c.After.Name, Labels: each(c.After.Labels, encodeLabel), Quota: each(c.After.Quota, encodeResource)}
}

func decodeNamespace(n *pb.NamespaceChange) (string, *model.Namespace, error) {
	if n.Removed {
		return n.Name, nil, nil
	}
	return n.Name, &model.Namespace{Name: n.Name, Labels: each(n.Labels, decodeLabel), Quota: each(n.Quota, decodeResource)}, nil
}

func encodeTombstone(t model.Tombstone) *pb.Tombstone {
	return &pb.Tombstone{Namespace: t.Namespace, Name: t.Name, Uid: t.UID, At: int64(t.At), Revision: t.Revision}
}

func decodeTombstone(t *pb.Tombstone) model.Tombstone {
	return model.Tombstone{Key: model.Key{Namespace: t.Namespace, Name: t.Name}, UID: t.Uid, At: model.Time(t.At), Revision: t.Revision}
}

func encodeLabel(l model.Label) *pb.Label { return &pb.Label{Key: l.Key, Value: l.Value} }

func decodeLabel(l *pb.Label) model.Label { return model.Label{Key: l.Key, Value: l.Value} }

func encodeResource(r model.Resource) *pb.Resource {
	return &pb.Resource{Name: r.Name, Amount: r.Amount}
}

func decodeResource(r *pb.Resource) model.Resource {
	return model.Resource{Name: r.Name, Amount: r.Amount}
}
