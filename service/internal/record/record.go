// Package record turns a revision's changes into the bytes that are stored, and back.
//
// Reading applies no validation and no limits: what an earlier release accepted must still load.
package record

import (
	"fmt"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/berth-scheduler/berth/core"
	"github.com/berth-scheduler/berth/core/model"
	pb "github.com/berth-scheduler/berth/service/internal/record/recordpb"
)

// Encode returns the stored form of a revision. Of an object's earlier state it stores nothing:
// the reader has that from the records before.
func Encode(changes *core.Changes) ([]byte, error) {
	head := changes.Head
	r := &pb.Record{
		Revision: head.Revision, LastAssignment: head.LastAssignment, LastSequence: head.LastSequence,
		LastRegion: head.LastZone.Region, LastZone: head.LastZone.Name,
		Settings:          encodeSettings(changes.Settings),
		Namespaces:        each(changes.Namespaces, encodeNamespaceChange),
		Nodes:             each(changes.Nodes, encodeNodeChange),
		Tombstones:        each(changes.Tombstones, encodeTombstone),
		ExpiredTombstones: int64(changes.ExpiredTombstones),
	}
	if err := encodePods(r, changes.Pods); err != nil {
		return nil, err
	}
	return proto.Marshal(r)
}

// State is a cluster as it was before a record. Each method returns nil if there is no such object.
type State interface {
	Namespace(name string) *model.Namespace
	Node(name string) *model.Node
	Pod(key model.Key) *model.Pod
}

// Decoder reads the records of one cluster, and gives twins one PodSpec across all of them. The
// zero value is ready for use.
type Decoder struct {
	specs map[string]map[string]*model.PodSpec // by namespace, then by encoding
}

// Decode returns the changes that a record made to the state before it. It does not keep data.
func (d *Decoder) Decode(data []byte, before State) (*core.Changes, error) {
	var r pb.Record
	if err := proto.Unmarshal(data, &r); err != nil {
		return nil, err
	}
	changes := &core.Changes{
		Head: core.Head{
			Revision: r.Revision, LastAssignment: r.LastAssignment, LastSequence: r.LastSequence,
			LastZone: model.Zone{Region: r.LastRegion, Name: r.LastZone},
		},
		Settings:          decodeSettings(r.Settings),
		Tombstones:        each(r.Tombstones, decodeTombstone),
		ExpiredTombstones: int(r.ExpiredTombstones),
	}
	changes.Namespaces = decodeChanges(r.Namespaces, before.Namespace, decodeNamespace)
	changes.Nodes = decodeChanges(r.Nodes, before.Node, func(n *pb.NodeChange) *model.Node { return decodeNode(n.Name, n.Node) })
	for _, pod := range r.Pods {
		change, err := d.decodePodChange(pod, r.Specs, before)
		if err != nil {
			return nil, fmt.Errorf("pod %q: %w", pod.Namespace+"/"+pod.Name, err)
		}
		changes.Pods = append(changes.Pods, change)
	}
	return changes, nil
}

// decodeChanges gives each change its Before. A revision may change one object several times, and
// each of those starts where the last ended.
func decodeChanges[Stored interface{ GetName() string }, T any](list []Stored, before func(string) *T, decode func(Stored) *T) []core.Change[T] {
	changed := map[string]*T{}
	return each(list, func(stored Stored) core.Change[T] {
		name := stored.GetName()
		object, again := changed[name]
		if !again {
			object = before(name)
		}
		changed[name] = decode(stored)
		return core.Change[T]{Before: object, After: changed[name]}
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

func encodeSettings(s *model.Settings) *pb.Settings {
	if s == nil {
		return nil
	}
	return &pb.Settings{
		Profile: s.Profile, AutoConfirm: s.AutoConfirm, ConfirmTimeout: int64(s.ConfirmTimeout),
		MaxAttempts: s.MaxAttempts, Version: s.Version,
	}
}

func decodeSettings(s *pb.Settings) *model.Settings {
	if s == nil {
		return nil
	}
	return &model.Settings{
		Profile: s.Profile, AutoConfirm: s.AutoConfirm, ConfirmTimeout: time.Duration(s.ConfirmTimeout),
		MaxAttempts: s.MaxAttempts, Version: s.Version,
	}
}

func encodeNamespaceChange(c core.Change[model.Namespace]) *pb.NamespaceChange {
	if c.After == nil {
		return &pb.NamespaceChange{Name: c.Before.Name, Removed: true}
	}
	return &pb.NamespaceChange{Name: c.After.Name, Labels: each(c.After.Labels, encodeLabel)}
}

func decodeNamespace(n *pb.NamespaceChange) *model.Namespace {
	if n.Removed {
		return nil
	}
	return &model.Namespace{Name: n.Name, Labels: each(n.Labels, decodeLabel)}
}

func encodeTombstone(t model.Tombstone) *pb.Tombstone {
	return &pb.Tombstone{Namespace: t.Namespace, Name: t.Name, Uid: t.UID, At: int64(t.At)}
}

func decodeTombstone(t *pb.Tombstone) model.Tombstone {
	return model.Tombstone{Key: model.Key{Namespace: t.Namespace, Name: t.Name}, UID: t.Uid, At: model.Time(t.At)}
}

func encodeLabel(l model.Label) *pb.Label { return &pb.Label{Key: l.Key, Value: l.Value} }

func decodeLabel(l *pb.Label) model.Label { return model.Label{Key: l.Key, Value: l.Value} }

func encodeResource(r model.Resource) *pb.Resource {
	return &pb.Resource{Name: r.Name, Amount: r.Amount}
}

func decodeResource(r *pb.Resource) model.Resource {
	return model.Resource{Name: r.Name, Amount: r.Amount}
}
