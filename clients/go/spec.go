package berth

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

const (
	zoneLabel   = "topology.kubernetes.io/zone"
	regionLabel = "topology.kubernetes.io/region"
)

// Pod describes a common pod in plain values. Only the name is required.
type Pod struct {
	Namespace, Name, UID string
	// CPU and Memory are the room that it needs, as quantities such as "500m" and "2Gi".
	CPU, Memory string
	// GPUs is a number of whole GPUs or, below 1, a share of one.
	GPUs float64
	// GPUMemory is a share of one GPU by its memory, such as "10Gi". A pod with both this and GPUs is refused.
	GPUMemory string
	// GPUModels are those that will do for its GPUs. Empty means any.
	GPUModels []string
	// Zone and Region are the only ones that it may go to.
	Zone, Region string
	Priority     int32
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
		NodeSelector: merged(nil, map[string]string{zoneLabel: p.Zone, regionLabel: p.Region}),
		Labels:       merged(p.Labels, nil),
		Annotations:  merged(p.Annotations, nil),

		Queue:            p.Queue,
		ExpectedDuration: optionalDuration(p.ExpectedDuration),
		ClusterRequests:  merged(p.ClusterRequests, nil),
	}
	if p.Group != nil {
		spec.Group = p.Group.Spec()
	}
	if gpus := p.gpuRequest(); gpus != nil {
		spec.Devices = []*pb.DeviceRequest{gpus}
	}
	return spec
}

// gpuRequest returns nil if the pod says nothing of GPUs.
func (p Pod) gpuRequest() *pb.DeviceRequest {
	request := &pb.DeviceRequest{}
	switch {
	case p.GPUMemory != "" && p.GPUs != 0:
		// One request cannot hold both, so the server gets an amount that it refuses, and quotes.
		request.Amount = &pb.DeviceRequest_Memory{Memory: "both GPUs and GPUMemory"}
	case p.GPUMemory != "":
		request.Amount = &pb.DeviceRequest_Memory{Memory: p.GPUMemory}
	case p.GPUs == 0 && len(p.GPUModels) == 0:
		return nil
	case p.GPUs == math.Trunc(p.GPUs): // with models alone it is zero, which the server refuses
		request.Amount = &pb.DeviceRequest_Count{Count: saturate(p.GPUs)}
	default:
		request.Amount = &pb.DeviceRequest_ShareMilli{ShareMilli: saturate(math.Round(1000 * p.GPUs))}
	}
	if len(p.GPUModels) > 0 {
		request.Selector = []*pb.Requirement{{Key: "model", Operator: pb.Operator_OPERATOR_IN, Values: slices.Clone(p.GPUModels)}}
	}
	return request
}

// Node describes a common node in plain values. Only the name is required.
type Node struct {
	Name, UID string
	// CPU and Memory are its room for pods, as quantities such as "8" and "32Gi".
	CPU, Memory string
	// GPUs is how many it has. Their ids are gpu-0, gpu-1, and so on.
	GPUs int
	// GPUMemory is how much each has, such as "80Gi", and GPUModel what each is.
	GPUMemory, GPUModel string
	Zone, Region        string
	Labels              map[string]string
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
		Labels:      merged(n.Labels, map[string]string{zoneLabel: n.Zone, regionLabel: n.Region}),
	}
	for i := range n.GPUs {
		gpu := &pb.Device{Id: "gpu-" + strconv.Itoa(i), Attributes: map[string]*pb.Attribute{}}
		if n.GPUMemory != "" {
			gpu.Attributes["memory"] = &pb.Attribute{Value: &pb.Attribute_Quantity{Quantity: n.GPUMemory}}
		}
		if n.GPUModel != "" {
			gpu.Attributes["model"] = &pb.Attribute{Value: &pb.Attribute_Text{Text: n.GPUModel}}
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
