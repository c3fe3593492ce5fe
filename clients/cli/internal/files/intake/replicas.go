package intake

import (
	"strconv"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/wire"
)

// AddNodeReplicas records count nodes that differ from spec only in name and uid: name-0, name-1, ...
func (c *Collector) AddNodeReplicas(o Origin, spec *pb.NodeSpec, count int) {
	first, err := wire.NodeSpecFromProto(spec)
	if !c.valid(o, err) || !c.roomForNodes(o, count) {
		return
	}
	duplicate := Copier(spec)
	for i := range count {
		replica, node := duplicate(), *first
		node.Name, node.UID = numbered(first.Name, i), numbered(first.UID, i)
		replica.Name, replica.Uid = node.Name, node.UID
		if !c.valid(o, wire.CheckName("name", node.Name)) || !c.keepNode(o, replica, &node) {
			return
		}
	}
}

// AddPodReplicas records count pods that differ from spec only in name and uid. They are numbered
// from 0, passing over the names for which taken, if not nil, is true.
func (c *Collector) AddPodReplicas(o Origin, spec *pb.PodSpec, count int, taken func(name string) bool) {
	first := c.CheckPod(o, spec)
	if first == nil || !c.RoomForPods(o, count) {
		return
	}
	duplicate := Copier(spec)
	for i := 0; count > 0; i++ {
		name := numbered(first.Name, i)
		if taken != nil && taken(name) {
			continue
		}
		replica, pod := duplicate(), *first
		pod.Name, pod.UID = name, numbered(first.UID, i)
		replica.Name, replica.Uid = pod.Name, pod.UID
		if !c.valid(o, wire.CheckName("name", pod.Name)) || !c.keepPod(o, replica, &pod) {
			return
		}
		count--
	}
}

func numbered(name string, i int) string {
	if name == "" {
		return ""
	}
	return name + "-" + strconv.Itoa(i)
}

// Copier returns a function that makes shallow copies of a message as it is now: they share its maps,
// lists and sub-messages.
func Copier[M proto.Message](original M) func() M {
	type field struct {
		descriptor protoreflect.FieldDescriptor
		value      protoreflect.Value
	}
	var fields []field
	message := original.ProtoReflect()
	message.Range(func(descriptor protoreflect.FieldDescriptor, value protoreflect.Value) bool {
		fields = append(fields, field{descriptor, value})
		return true
	})
	return func() M {
		duplicate := message.New()
		for _, f := range fields {
			duplicate.Set(f.descriptor, f.value)
		}
		return duplicate.Interface().(M)
	}
}
