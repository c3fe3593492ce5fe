package berth

import (
	"maps"
	"math"
	"strconv"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

const zoneLabel = "topology.kubernetes.io/zone"

// Pod describes a common pod in plain values. Only the name is required.
type Pod struct {
	Namespace, Name, UID string
	// CPU and Memory are the room that it needs, as quantities such as "500m" and "2Gi".
	CPU, Memory string
	// GPUs is a number of whole GPUs or, below 1, a share of one.
	GPUs float64
	// GPUMemory is a share of one GPU by its memory, such as "10Gi". It is in addition to any GPUs.
	GPUMemory string
	// Zone is the only zone that it may go to.
	Zone     string
	Priority int32
	// Labels are what selectors test. Annotations come back with its placement on a watch.
	Labels, Annotations map[string]string
	// Queue is the one that it waits in, and counts against.
	Queue string
	// Group makes it a member of one. PlaceGroup does that by itself.
	Group *Group
	// ExpectedDuration is about how long it will run.
	ExpectedDuration time.Duration
	// ClusterRequests is what it needs that is on no node, such as licences.
	ClusterRequests map[string]string
}

// Spec returns a new message, on which any other field can be set. The server checks the values.
func (p Pod) Spec() *pb.PodSpec {
	spec := &pb.PodSpec{
		Namespace: p.Namespace, Name: p.Name, Uid: p.UID, Priority: p.Priority,
		Requests:     merged(nil, map[string]string{"cpu": p.CPU, "memory": p.Memory}),
		NodeSelector: merged(nil, map[string]string{zoneLabel: p.Zone}),
		Labels:       merged(p.Labels, nil),
		Annotations:  merged(p.Annotations, nil),

		Queue:            p.Queue,
		ExpectedDuration: optionalDuration(p.ExpectedDuration),
		ClusterRequests:  merged(p.ClusterRequests, nil),
	}
	if p.Group != nil {
		spec.Group = p.Group.Spec()
	}
	switch {
	case p.GPUs == 0:
	case p.GPUs == math.Trunc(p.GPUs):
		spec.Devices = []*pb.DeviceRequest{{Amount: &pb.DeviceRequest_Count{Count: saturate(p.GPUs)}}}
	default:
		spec.Devices = []*pb.DeviceRequest{{Amount: &pb.DeviceRequest_ShareMilli{ShareMilli: saturate(math.Round(1000 * p.GPUs))}}}
	}
	if p.GPUMemory != "" {
		spec.Devices = append(spec.Devices, &pb.DeviceRequest{Amount: &pb.DeviceRequest_Memory{Memory: p.GPUMemory}})
	}
	return spec
}

// Node describes a common node in plain values. Only the name is required.
type Node struct {
	Name, UID string
	// CPU and Memory are its room for pods, as quantities such as "8" and "32Gi".
	CPU, Memory string
	// GPUs is how many it has. Their ids are gpu-0, gpu-1, and so on.
	GPUs int
	// GPUMemory is how much each has, such as "80Gi".
	GPUMemory string
	Zone      string
	Labels    map[string]string
	// Heartbeats says that it will send them, and is silent when they stop. See RunHeartbeats.
	Heartbeats bool
	// AvailableUntil is when it goes away. It gets no pod that is expected to run for longer.
	AvailableUntil time.Time
}

// Spec returns a new message, on which any other field can be set. The server checks the values.
func (n Node) Spec() *pb.NodeSpec {
	spec := &pb.NodeSpec{
		Name: n.Name, Uid: n.UID, Heartbeats: n.Heartbeats,
		Allocatable: merged(nil, map[string]string{"cpu": n.CPU, "memory": n.Memory}),
		Labels:      merged(n.Labels, map[string]string{zoneLabel: n.Zone}),
	}
	for i := range n.GPUs {
		gpu := &pb.Device{Id: "gpu-" + strconv.Itoa(i)}
		if n.GPUMemory != "" {
			gpu.Attributes = map[string]*pb.Attribute{"memory": {Value: &pb.Attribute_Quantity{Quantity: n.GPUMemory}}}
		}
		spec.Devices = append(spec.Devices, gpu)
	}
	if !n.AvailableUntil.IsZero() {
		spec.AvailableUntil = timestamppb.New(n.AvailableUntil)
	}
	return spec
}

func optionalDuration(d time.Duration) *durationpb.Duration {
	if d == 0 {
		return nil
	}
	return durationpb.New(d)
}

// merged returns base with the optional values that are set. It is never nil, so callers can add to it.
func merged(base, optional map[string]string) map[string]string {
	all := make(map[string]string, len(base))
	maps.Copy(all, base)
	for key, value := range optional {
		if value != "" {
			all[key] = value
		}
	}
	return all
}

// saturate keeps an absurd amount absurd, for the server to refuse, where a conversion could wrap round.
func saturate(amount float64) int32 {
	if math.IsNaN(amount) {
		return -1
	}
	return int32(min(max(amount, math.MinInt32), math.MaxInt32))
}
