package kube

import (
	"slices"

	"github.com/berth-scheduler/berth/clients/cli/internal/files/document"
	"github.com/berth-scheduler/berth/core/model"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

const (
	maxContainers = 1000
	// Real pods differ in their specs, and then a cache would only hold on to them.
	maxCachedSpecBytes = 16 << 20
)

// A template is a Kubernetes pod spec in berth's terms, without what depends on other objects.
type template struct {
	pod           *pb.PodSpec // shared; take a shallow copy
	priority      *int32
	priorityClass string
	hostNetwork   bool
	warnings      []string
}

// template converts a pod spec. Pods whose specs are the same text share the work and the result.
func (r *Reader) template(v document.Value, status *podStatus) (*template, *document.Error) {
	cacheable := !status.reportsResources()
	if t := r.templates[string(v.JSON())]; t != nil && cacheable {
		return t, nil
	}
	var spec podSpec
	unknown, err := v.Bind(&spec)
	if err != nil {
		return nil, err
	}
	if len(spec.Containers) == 0 {
		return nil, v.Errorf("there are none; a pod needs at least one").In("containers")
	} else if len(spec.Containers)+len(spec.InitContainers) > maxContainers {
		return nil, v.Errorf("a pod may have at most %d", maxContainers).In("containers")
	}
	t := &template{
		pod:           spec.proto(status),
		priority:      spec.Priority,
		priorityClass: spec.PriorityClassName,
		hostNetwork:   spec.HostNetwork,
		warnings:      spec.unhonoured(),
	}
	for _, field := range unknown {
		t.warnings = append(t.warnings, field.In("spec").Error())
	}
	if cacheable && r.cachedBytes < maxCachedSpecBytes {
		r.templates[string(v.JSON())] = t
		r.cachedBytes += len(v.JSON())
	}
	return t, nil
}

func (s *podSpec) proto(status *podStatus) *pb.PodSpec {
	pod := &pb.PodSpec{
		Ports:           s.hostPorts(),
		Images:          s.images(),
		NodeSelector:    s.NodeSelector,
		Os:              s.OS.Name,
		NodeAffinity:    s.Affinity.NodeAffinity.proto(),
		PodAffinity:     s.Affinity.PodAffinity.proto(),
		PodAntiAffinity: s.Affinity.PodAntiAffinity.proto(),
		Spread:          convert(s.TopologySpreadConstraints, (*spreadConstraint).proto),
	}
	pod.Requests, pod.ScoringRequests = s.requests(status)
	for _, t := range s.Tolerations {
		if t.Operator != comparedValue {
			pod.Tolerations = append(pod.Tolerations, t.proto())
		}
	}
	if s.NodeName != "" {
		pod.Running = &pb.Running{Node: s.NodeName}
	}
	return pod
}

// hostPorts leaves out plain init containers, which have ended by the time the pod runs.
func (s *podSpec) hostPorts() []*pb.HostPort {
	var ports []*pb.HostPort
	for i, c := range slices.Concat(s.InitContainers, s.Containers) {
		if i < len(s.InitContainers) && !c.isSidecar() {
			continue
		}
		for _, p := range c.Ports {
			if s.HostNetwork && p.HostPort == 0 {
				p.HostPort = p.ContainerPort
			}
			if p.HostPort != 0 {
				ports = append(ports, &pb.HostPort{Port: p.HostPort, Protocol: pb.Protocol(p.Protocol), Ip: p.HostIP})
			}
		}
	}
	return ports
}

func (s *podSpec) images() []string {
	images := convert(slices.Concat(s.InitContainers, s.Containers), func(c *container) string { return c.Image })
	for _, volume := range s.Volumes {
		images = append(images, volume.Member("image").Member("reference").Text())
	}
	return slices.DeleteFunc(images, func(image string) bool { return image == "" })
}

// attachedVolumes are the sources that tie a pod to some nodes, or count against a node's limit.
var attachedVolumes = []string{
	"persistentVolumeClaim", "ephemeral", "awsElasticBlockStore", "azureDisk", "azureFile", "cinder",
	"gcePersistentDisk", "iscsi", "portworxVolume", "rbd", "vsphereVolume",
}

const (
	noVolumes    = " is ignored: berth does not place by volumes"
	noGroups     = " is ignored: berth places pods one by one"
	noPreemption = "preemptionPolicy is ignored: berth evicts no pod to make room"

	preemptLower = "PreemptLowerPriority"
)

// unhonoured returns a warning for each scheduling field of the pod that berth has no rule for.
func (s *podSpec) unhonoured() []string {
	var warnings []string
	warn := func(applies bool, warning string) {
		if applies && !slices.Contains(warnings, warning) {
			warnings = append(warnings, warning)
		}
	}
	warn(len(s.SchedulingGates) > 0, "schedulingGates is ignored: the pod is placed without waiting")
	warn(len(s.ResourceClaims) > 0, "resourceClaims is ignored: the pod is placed without the claimed devices")
	warn(s.RuntimeClassName != "", "runtimeClassName is ignored: the class's overhead, node selector and tolerations are not added")
	warn(s.SchedulerName != "" && s.SchedulerName != "default-scheduler", "schedulerName is ignored: the pod is placed by kube-scheduler's rules")
	warn(s.PreemptionPolicy == preemptLower && s.NodeName == "", noPreemption)
	warn(s.SchedulingGroup.Kind() != document.Null, "schedulingGroup"+noGroups)
	warn(s.WorkloadRef.Kind() != document.Null, "workloadRef"+noGroups)
	for _, t := range s.Tolerations {
		warn(t.TolerationSeconds.Kind() != document.Null, "tolerationSeconds is ignored: the taint is tolerated for ever")
		warn(t.Operator == comparedValue, "a toleration with operator Gt or Lt is ignored: it tolerates nothing")
	}
	for _, volume := range s.Volumes {
		for source, settings := range volume.Members() {
			warn(slices.Contains(attachedVolumes, source) && settings.Kind() != document.Null, "volumes."+source+noVolumes)
		}
	}
	for i := range s.Containers {
		memory := s.Containers[i].requested()[model.Memory]
		warn(memory > 0 && memory < 1<<16, "a container requests under 64Ki of memory: a bare number is bytes and m is thousandths, so was Mi meant?")
	}
	return warnings
}
