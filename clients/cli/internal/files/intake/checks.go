package intake

import (
	"slices"
	"strings"
	"sync"

	"github.com/berth-scheduler/berth/clients/cli/internal/files/parallel"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/wire"
)

// BatchSize is how many items are worth handing to another core.
const BatchSize = 256

// A Node is a node and the outcome of its validation, which any goroutine may do.
type Node struct {
	spec  *pb.NodeSpec
	model *model.NodeSpec
	err   *core.Error
}

// CheckNode validates a node for AddCheckedNode.
func CheckNode(spec *pb.NodeSpec) Node {
	node, err := wire.NodeSpecFromProto(spec)
	return Node{spec, node, err}
}

// Twins stands for pods that differ only in name and uid. They are validated once, and share one model.PodSpec.
type Twins struct {
	once  sync.Once
	first *model.Pod // nil if it is not valid
}

// An uncheckedPod is in the bundle, but has no Model yet.
type uncheckedPod struct {
	index  int
	locate func(field string) string
	twins  *Twins
}

// AddPostponedPod is AddPod for a postponed pod whose caller can do without the answer. Such pods are
// validated last, on all cores. twins may be nil.
func (c *Collector) AddPostponedPod(o Origin, spec *pb.PodSpec, twins *Twins) {
	if c.keepPod(o, spec, nil) {
		c.unchecked = append(c.unchecked, uncheckedPod{len(c.bundle.Pods) - 1, o.Locate, twins})
	}
}

func (c *Collector) checkPostponedPods() {
	type verdict struct {
		uncheckedPod
		err *core.Error
	}
	check := func(pod uncheckedPod, v *verdict) {
		item := &c.bundle.Pods[pod.index]
		v.uncheckedPod = pod
		item.Model, v.err = pod.twins.convert(item.Proto)
	}
	for v := range parallel.Map(slices.Values(c.unchecked), BatchSize, check) {
		if c.stopped {
			return
		} else if v.err != nil {
			item := &c.bundle.Pods[v.index]
			c.valid(Origin{Place: item.Place, Kind: "pod", Name: item.Proto.GetName(), Locate: v.locate}, v.err)
		}
	}
}

// convert leaves whatever may be at fault to the full validation, so that the errors are the same for twins.
func (t *Twins) convert(spec *pb.PodSpec) (*model.Pod, *core.Error) {
	name, uid := spec.GetName(), spec.GetUid()
	if t == nil || wire.CheckName("", name) != nil || strings.Contains(name, "/") || uid != "" && wire.CheckName("", uid) != nil {
		return wire.PodFromProto(spec, true)
	}
	t.once.Do(func() { t.first, _ = wire.PodFromProto(spec, true) })
	if t.first == nil {
		return wire.PodFromProto(spec, true)
	}
	pod := *t.first
	pod.Name, pod.UID = name, uid
	return &pod, nil
}
