package demo

import (
	"fmt"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core/model"
)

var zones = []string{"a", "b", "c"}

const gpuTaint = "gpu"

func room(cpu, memory string) map[string]string {
	return map[string]string{model.CPU: cpu, model.Memory: memory}
}

// nodes returns three plain nodes and one with GPUs for each zone.
func nodes() []*pb.NodeSpec {
	var all []*pb.NodeSpec
	for _, zone := range zones {
		for i := range 3 {
			all = append(all, &pb.NodeSpec{
				Name:        fmt.Sprintf("node-%s%d", zone, i+1),
				Labels:      map[string]string{model.LabelZone: zone},
				Allocatable: room("8", "32Gi"),
			})
		}
		all = append(all, gpuNode("gpu-"+zone+"1", zone, 2))
	}
	return all
}

func gpuNode(name, zone string, gpus int) *pb.NodeSpec {
	node := &pb.NodeSpec{
		Name:        name,
		Labels:      map[string]string{model.LabelZone: zone},
		Allocatable: room(fmt.Sprint(8*gpus), fmt.Sprintf("%dGi", 32*gpus)),
		Taints:      []*pb.Taint{{Key: gpuTaint, Effect: pb.TaintEffect_TAINT_EFFECT_NO_SCHEDULE}},
	}
	for i := range gpus {
		node.Devices = append(node.Devices, &pb.Device{Id: fmt.Sprintf("gpu-%d", i)})
	}
	return node
}

// replicas returns count pods of an app, each finished by shape.
func replicas(app string, count int, requests map[string]string, shape func(pod *pb.PodSpec, peers *pb.LabelSelector)) []*pb.PodSpec {
	pods := make([]*pb.PodSpec, count)
	labels := map[string]string{"app": app}
	for i := range pods {
		pods[i] = &pb.PodSpec{Name: fmt.Sprintf("%s-%d", app, i+1), Labels: labels, Requests: requests}
		shape(pods[i], &pb.LabelSelector{MatchLabels: labels})
	}
	return pods
}

func webServers() []*pb.PodSpec {
	return replicas("web", 6, room("1", "2Gi"), func(pod *pb.PodSpec, peers *pb.LabelSelector) {
		pod.Spread = []*pb.SpreadConstraint{{TopologyKey: model.LabelZone, Selector: peers}}
	})
}

func databases() []*pb.PodSpec {
	return replicas("db", 3, room("4", "16Gi"), func(pod *pb.PodSpec, peers *pb.LabelSelector) {
		pod.PodAntiAffinity = &pb.PodAffinity{Required: []*pb.PodAffinityTerm{{TopologyKey: model.LabelZone, Selector: peers}}}
	})
}

func notebooks() []*pb.PodSpec {
	return replicas("notebook", 4, room("1", "4Gi"), func(pod *pb.PodSpec, _ *pb.LabelSelector) {
		pod.Profile = model.ProfilePack
		wantGPUs(pod, &pb.DeviceRequest{Amount: &pb.DeviceRequest_ShareMilli{ShareMilli: 250}})
	})
}

func batchJobs() []*pb.PodSpec {
	return replicas("job", 8, room("6", "8Gi"), func(*pb.PodSpec, *pb.LabelSelector) {})
}

func trainingRun() []*pb.PodSpec {
	return replicas("train", 1, room("8", "48Gi"), func(pod *pb.PodSpec, _ *pb.LabelSelector) {
		wantGPUs(pod, &pb.DeviceRequest{Amount: &pb.DeviceRequest_Count{Count: 4}})
	})
}

func urgentRun() *pb.PodSpec {
	pod := trainingRun()[0]
	pod.Name, pod.Labels, pod.Priority = "urgent", nil, 100
	return pod
}

func wantGPUs(pod *pb.PodSpec, request *pb.DeviceRequest) {
	pod.Devices = []*pb.DeviceRequest{request}
	pod.Tolerations = []*pb.Toleration{{Key: gpuTaint, AnyValue: true}}
}
