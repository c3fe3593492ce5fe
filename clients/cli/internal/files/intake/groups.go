package intake

import (
	"cmp"
	"fmt"

	"google.golang.org/protobuf/proto"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/wire"
)

// A group is what the files say of one, and its members.
type group struct {
	origin  Origin
	spec    *pb.GroupSpec
	members []Item[pb.PodSpec, model.Pod]
}

// JoinGroup records what a member says of its group, and returns a stand-in to put in the member's spec.
// A member may give the name alone, and leave the rest to another. Finish gives them all the whole
// spec, whose minimum, unless stated, is all of them.
func (c *Collector) JoinGroup(o Origin, namespace string, spec *pb.GroupSpec) *pb.GroupSpec {
	key := model.Key{Namespace: cmp.Or(namespace, model.DefaultNamespace), Name: spec.GetName()}
	bare := &pb.GroupSpec{Name: spec.GetName()}
	switch g := c.groups[key]; {
	case g == nil || proto.Equal(g.spec, bare):
		c.groups[key] = &group{origin: o, spec: spec}
	case !proto.Equal(spec, bare) && !proto.Equal(spec, g.spec):
		c.Failf(o, "group: %.80q is described otherwise at %s; describe it once, and give its other members the name alone", key.Name, g.origin.Place)
	}
	bare.MinSize = 1
	return bare
}

func (c *Collector) completeGroups() {
	var inOrder []*group
	for _, pod := range c.bundle.Pods {
		if spec := pod.Model.Spec.Group; spec != nil {
			g := c.groups[model.Key{Namespace: pod.Model.Namespace, Name: spec.Name}]
			if g.members = append(g.members, pod); len(g.members) == 1 {
				inOrder = append(inOrder, g)
			}
		}
	}
	for _, g := range inOrder {
		c.completeGroup(g)
	}
}

func (c *Collector) completeGroup(g *group) {
	first, count := g.members[0], int32(len(g.members))
	if count > model.MaxGroupSize {
		c.Failf(g.origin, "group: has %d members, and may have %d; split it", count, model.MaxGroupSize)
		return
	}
	if g.spec.MinSize == 0 {
		g.spec.MinSize = max(min(count, cmp.Or(g.spec.MaxSize, count)), 1)
	}
	sample, err := wire.PodFromProto(&pb.PodSpec{Name: first.Model.Name, Group: g.spec}, false)
	if !c.valid(g.origin, err) {
		return
	}
	for _, pod := range g.members {
		if queue := first.Model.Spec.Queue; pod.Model.Spec.Queue != queue {
			c.Failf(originOf(pod), "queue: its group %.80q is in the queue %q at %s; give all members the same",
				g.spec.GetName(), cmp.Or(queue, model.DefaultQueue), first.Place)
			return
		}
		pod.Proto.Group, pod.Model.Spec.Group = g.spec, sample.Spec.Group
	}
}

// warnOfUnknownTopology catches a misspelt label, which as a preference would silently do nothing.
func (c *Collector) warnOfUnknownTopology() {
	if len(c.groups) == 0 || len(c.bundle.Nodes) == 0 {
		return
	}
	known := map[string]bool{model.LabelHostname: true, model.LabelOS: true, model.LabelArch: true}
	for _, node := range c.bundle.Nodes {
		for _, label := range node.Model.Labels {
			known[label.Key] = true
		}
	}
	for _, pod := range c.bundle.Pods {
		if spec := pod.Model.Spec.Group; spec != nil {
			for _, label := range spec.Topology() {
				if !known[label] {
					c.Warn(originOf(pod), fmt.Sprintf("its group is kept together by the label %.80q, which no node in the files has", label))
				}
			}
		}
	}
}
