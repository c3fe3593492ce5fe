package kube

import (
	"cmp"
	"slices"

	"github.com/berth-scheduler/berth/clients/cli/internal/files/document"
	"github.com/berth-scheduler/berth/clients/cli/internal/files/intake"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

const nodeTaintPrefix = "node.kubernetes.io/"

// conditionTaints has the NoSchedule taint that Kubernetes puts on a node with each type and status of
// condition. Its NoExecute taints come at a limited rate, so they count only where they are listed.
var conditionTaints = map[[2]string]string{
	{"MemoryPressure", "True"}:     "memory-pressure",
	{"DiskPressure", "True"}:       "disk-pressure",
	{"PIDPressure", "True"}:        "pid-pressure",
	{"NetworkUnavailable", "True"}: "network-unavailable",
	{"Ready", "False"}:             "not-ready",
	{"Ready", "Unknown"}:           "unreachable",
}

type decodedNode struct {
	intake.Node
	offersNothing bool
}

func (d *decoder) decodeNode(e *entry) *document.Error {
	var spec nodeSpec
	var status nodeStatus
	if err := cmp.Or(e.decode("spec", e.Spec, &spec), e.decode("status", e.Status, &status)); err != nil {
		return err
	}
	capacity, capacityErr := d.capacities.Get(status.Capacity, readQuantities)
	allocatable, allocatableErr := d.capacities.Get(status.Allocatable, readQuantities)
	if err := cmp.Or(capacityErr.In("capacity"), allocatableErr.In("allocatable")); err != nil {
		return err.In("status")
	}
	if status.Allocatable.Kind() == document.Null {
		allocatable = capacity
	}
	node := &pb.NodeSpec{
		Name:          e.meta.Name,
		Uid:           e.meta.UID,
		Labels:        e.meta.Labels,
		Allocatable:   allocatable,
		Unschedulable: spec.Unschedulable,
		Taints:        spec.taints(status.Conditions),
	}
	for _, image := range status.Images {
		if len(image.Names) > 0 {
			node.Images = append(node.Images, &pb.Image{Names: image.Names, SizeBytes: image.SizeBytes})
		}
	}
	for _, a := range status.Addresses {
		if a.Address != "" && !slices.Contains(node.Addresses, a.Address) { // a host name is often the DNS name too
			node.Addresses = append(node.Addresses, a.Address)
		}
	}
	e.origin.Locate = locator(e.whole, nodePaths)
	e.node = decodedNode{intake.CheckNode(node), len(allocatable) == 0}
	return nil
}

func readQuantities(v document.Value) (map[string]string, *document.Error) {
	var a amounts
	err := a.Unmarshal(v)
	return a.quantities(), err
}

func recordNode(e *entry) {
	if e.node.offersNothing {
		e.out.Warn(e.origin, "has no status.allocatable or status.capacity, so only pods that request nothing fit")
	}
	e.out.AddCheckedNode(e.origin, e.node.Node)
}

// taints returns those that are listed, and then those that the node's conditions have yet to bring.
func (s *nodeSpec) taints(conditions []condition) []*pb.Taint {
	var taints []*pb.Taint
	for _, taint := range s.Taints {
		taints = append(taints, &pb.Taint{Key: taint.Key, Value: taint.Value, Effect: pb.TaintEffect(taint.Effect)})
	}
	for _, c := range conditions {
		name, brings := conditionTaints[[2]string{c.Type, string(c.Status)}]
		if !brings {
			continue
		}
		taint := &pb.Taint{Key: nodeTaintPrefix + name, Effect: pb.TaintEffect_TAINT_EFFECT_NO_SCHEDULE}
		if !slices.ContainsFunc(taints, func(t *pb.Taint) bool { return t.Key == taint.Key && t.Effect == taint.Effect }) {
			taints = append(taints, taint)
		}
	}
	return taints
}

// A csiNode says how many volumes the node of the same name can attach.
type csiNode struct {
	origin intake.Origin
	limits map[string]int32
}

func (r *Reader) readCSINode(e *entry) *document.Error {
	var spec struct {
		Drivers []struct {
			_           struct{} `ignore:"nodeID topologyKeys"`
			Name        string
			Allocatable struct{ Count *count }
		}
	}
	if err := e.bind("spec", e.Spec, &spec); err != nil {
		return err
	}
	limits := map[string]int32{}
	for _, driver := range spec.Drivers {
		if driver.Allocatable.Count != nil {
			limits[driver.Name] = int32(*driver.Allocatable.Count)
		}
	}
	if len(limits) > 0 {
		r.csiNodes = append(r.csiNodes, csiNode{e.origin, limits})
	}
	return nil
}

func (r *Reader) limitVolumes() {
	for _, n := range r.csiNodes {
		if !r.out.AmendNode(n.origin, n.origin.Name, func(node *pb.NodeSpec) { node.VolumeLimits = n.limits }) {
			r.out.Warn(n.origin, "its node is not in the files, so its limits on volumes are ignored")
		}
	}
}
