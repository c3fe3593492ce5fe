package intake

import (
	"slices"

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

// An uncheckedPod is in the bundle, but has no Model yet.
type uncheckedPod struct {
	index  int
	locate func(field string) string
	twins  *wire.Template
}

// AddPostponedPod is AddPod for a postponed pod whose caller can do without the answer. Such pods are
// validated last, on all cores. twins may be nil.
func (c *Collector) AddPostponedPod(o Origin, spec *pb.PodSpec, twins *wire.Template) {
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
		item.Model, v.err = pod.twins.PodFromProto(item.Proto)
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
