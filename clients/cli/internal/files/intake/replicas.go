package intake

import (
	"reflect"
	"strconv"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/wire"
)

// AddNodeReplicas records count nodes that differ from spec only in name and uid: name-0, name-1, ...
func (c *Collector) AddNodeReplicas(o Origin, spec *pb.NodeSpec, count int) {
	first, err := wire.NodeSpecFromProto(spec)
	if !c.valid(o, err) || !c.roomForNodes(o, count) {
		return
	}
	for i := range count {
		replica, node := ShallowCopy(spec), *first
		node.Name, node.UID = Numbered(first.Name, i), Numbered(first.UID, i)
		replica.Name, replica.Uid = node.Name, node.UID
		if !c.valid(o, wire.CheckName("name", node.Name)) || !c.keepNode(o, replica, &node) {
			return
		}
	}
}

// AddPodReplicas records count pods that differ from spec only in name and uid: name-0, name-1, ...
// What they replace is numbered alike. They are made last, so that too many are refused before any has
// cost time or memory.
func (c *Collector) AddPodReplicas(o Origin, spec *pb.PodSpec, count int) {
	if first := c.CheckPod(o, spec); first != nil && c.ExpectPods(o, count) {
		c.Postpone(func() {
			for i := range count {
				if !c.AddPodReplica(o, spec, first, i) {
					return
				}
			}
		})
	}
}

// AddPodReplica records the copy with this number of a pod that CheckPod passed, and reports whether
// it could.
func (c *Collector) AddPodReplica(o Origin, spec *pb.PodSpec, checked *model.Pod, number int) bool {
	replica, pod := ShallowCopy(spec), *checked
	pod.Name, pod.UID = Numbered(pod.Name, number), Numbered(pod.UID, number)
	pod.Replaces = Numbered(pod.Replaces, number)
	replica.Name, replica.Uid, replica.Replaces = pod.Name, pod.UID, pod.Replaces
	return c.valid(o, wire.CheckName("name", pod.Name)) && c.keepPod(o, replica, &pod)
}

// Numbered returns a replica's name or uid. An empty one stays empty.
func Numbered(name string, number int) string {
	if name == "" {
		return ""
	}
	return name + "-" + strconv.Itoa(number)
}

// ShallowCopy returns a message that shares the original's maps, lists and sub-messages. It leaves out
// the unexported fields, which are the protobuf runtime's and must not be copied.
func ShallowCopy[M pb.NodeSpec | pb.PodSpec](original *M) *M {
	duplicate := new(M)
	from, to := reflect.ValueOf(original).Elem(), reflect.ValueOf(duplicate).Elem()
	for i := range to.NumField() {
		if field := to.Field(i); field.CanSet() {
			field.Set(from.Field(i))
		}
	}
	return duplicate
}
