package kube

import (
	"slices"
	"sync"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/berth-scheduler/berth/clients/cli/internal/files/document"
	"github.com/berth-scheduler/berth/clients/cli/internal/files/intake"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/wire"
)

const maxContainers = 1000

// A template is a Kubernetes pod spec in berth's terms, without what depends on other objects.
type template struct {
	// These go into each pod as they are.
	requests, scoringRequests, nodeSelector map[string]string
	ports                                   []*pb.HostPort
	images, gates                           []string
	os                                      string
	nodeAffinity                            *pb.NodeAffinity
	podAffinity, podAntiAffinity            *pb.PodAffinity
	spread                                  []*pb.SpreadConstraint
	tolerations                             []*pb.Toleration
	gracePeriod                             *durationpb.Duration
	running                                 *pb.Running

	priority      *int32
	priorityClass string
	preemption    preemptionPolicy
	hostNetwork   bool
	mounts        []mount
	warnings      []string
	used          bool // by a Pod, so that the next may be its twin; not for the decoder's goroutines
}

// template converts a pod spec. Pods whose specs are the same text share the work and the result.
func (d *decoder) template(v document.Value, status *podStatus) (*template, *document.Error) {
	if status.reportsResources() {
		return newTemplate(v, status)
	}
	return d.templates.Get(v, func(v document.Value) (*template, *document.Error) { return newTemplate(v, nil) })
}

var spareSpecs = sync.Pool{New: func() any { return new(podSpec) }}

func newTemplate(v document.Value, status *podStatus) (*template, *document.Error) {
	spec := spareSpecs.Get().(*podSpec)
	defer func() {
		*spec = podSpec{}
		spareSpecs.Put(spec)
	}()
	unknown, err := v.Bind(spec)
	if err != nil {
		return nil, err
	}
	if len(spec.Containers) == 0 {
		return nil, v.Errorf("there are none; a pod needs at least one").In("containers")
	} else if len(spec.Containers)+len(spec.InitContainers) > maxContainers {
		return nil, v.Errorf("a pod may have at most %d", maxContainers).In("containers")
	}
	t := spec.template(status)
	for i, volume := range spec.Volumes {
		others, err := t.addMount(volume)
		if err != nil {
			return nil, err.InElement(i).In("volumes")
		}
		for _, other := range others {
			unknown = append(unknown, other.InElement(i).In("volumes"))
		}
	}
	for _, field := range unknown {
		t.warn(field.In("spec").Error())
	}
	return t, nil
}

func (t *template) warn(warning string) {
	if len(t.warnings) < intake.MaxWarnings && !slices.Contains(t.warnings, warning) {
		t.warnings = append(t.warnings, warning)
	}
}

func (s *podSpec) template(status *podStatus) *template {
	t := &template{
		nodeSelector:    s.NodeSelector,
		ports:           s.hostPorts(),
		images:          s.images(),
		os:              s.OS.Name,
		nodeAffinity:    s.Affinity.NodeAffinity.proto(),
		podAffinity:     s.Affinity.PodAffinity.proto(),
		podAntiAffinity: s.Affinity.PodAntiAffinity.proto(),
		spread:          convert(s.TopologySpreadConstraints, (*spreadConstraint).proto),
		priority:        s.Priority,
		priorityClass:   s.PriorityClassName,
		preemption:      s.PreemptionPolicy,
		hostNetwork:     s.HostNetwork,
		warnings:        s.unhonoured(),
	}
	t.requests, t.scoringRequests = s.requests(status)
	for _, toleration := range s.Tolerations {
		if toleration.Operator != comparedValue {
			t.tolerations = append(t.tolerations, toleration.proto())
		}
	}
	for _, gate := range s.SchedulingGates {
		t.gates = append(t.gates, gate.Name)
	}
	if seconds := s.TerminationGracePeriodSeconds; seconds != nil {
		t.gracePeriod = period(max(*seconds, 1)) // to berth, zero means the default
	}
	if s.NodeName != "" {
		t.running = &pb.Running{Node: s.NodeName}
	}
	return t
}

// newPod returns a pod that shares the template's maps, lists and messages.
func (t *template) newPod(key model.Key, labels map[string]string) *pb.PodSpec {
	return &pb.PodSpec{
		Namespace:       key.Namespace,
		Name:            key.Name,
		Labels:          labels,
		Requests:        t.requests,
		ScoringRequests: t.scoringRequests,
		NodeSelector:    t.nodeSelector,
		Ports:           t.ports,
		Images:          t.images,
		Gates:           t.gates,
		Os:              t.os,
		NodeAffinity:    t.nodeAffinity,
		PodAffinity:     t.podAffinity,
		PodAntiAffinity: t.podAntiAffinity,
		Spread:          t.spread,
		Tolerations:     t.tolerations,
		GracePeriod:     t.gracePeriod,
		Running:         t.running,
	}
}

// period cuts to the API's longest the huge numbers that people write for "never".
func period(seconds int64) *durationpb.Duration {
	return &durationpb.Duration{Seconds: min(max(seconds, 0), int64(wire.MaxPeriod/time.Second))}
}

func (s *podSpec) allContainers() []container {
	if len(s.InitContainers) == 0 {
		return s.Containers
	}
	return slices.Concat(s.InitContainers, s.Containers)
}

// hostPorts leaves out plain init containers, which have ended by the time the pod runs.
func (s *podSpec) hostPorts() []*pb.HostPort {
	var ports []*pb.HostPort
	for i, c := range s.allContainers() {
		if i < len(s.InitContainers) && !c.isSidecar() {
			continue
		}
		for _, p := range c.Ports {
			if s.HostNetwork && p.HostPort == 0 {
				p.HostPort = p.ContainerPort
			}
			// Two containers may use one name, and a Service then finds the first.
			if slices.ContainsFunc(ports, func(other *pb.HostPort) bool { return other.Name == p.Name }) {
				p.Name = ""
			}
			if p.HostPort != 0 {
				ports = append(ports, &pb.HostPort{Port: p.HostPort, Protocol: pb.Protocol(p.Protocol), Ip: p.HostIP, Name: p.Name})
			}
		}
	}
	return ports
}

func (s *podSpec) images() []string {
	images := convert(s.allContainers(), func(c *container) string { return c.Image })
	for _, volume := range s.Volumes {
		images = append(images, volume.Member("image").Member("reference").Text())
	}
	return slices.DeleteFunc(images, func(image string) bool { return image == "" })
}

const noGroups = " is ignored: each pod is placed alone, unless it names a coscheduling or Volcano PodGroup"

// unhonoured returns a warning for each scheduling field of the pod that berth has no rule for.
func (s *podSpec) unhonoured() []string {
	var warnings []string
	warn := func(applies bool, warning string) {
		if applies && !slices.Contains(warnings, warning) {
			warnings = append(warnings, warning)
		}
	}
	warn(len(s.ResourceClaims) > 0, "resourceClaims is ignored: the pod is placed without the claimed devices")
	warn(s.RuntimeClassName != "", "runtimeClassName is ignored: the class's overhead, node selector and tolerations are not added")
	warn(s.SchedulerName != "" && s.SchedulerName != "default-scheduler", "schedulerName is ignored: the pod is placed by kube-scheduler's rules")
	warn(s.SchedulingGroup.Kind() != document.Null, "schedulingGroup"+noGroups)
	warn(s.WorkloadRef.Kind() != document.Null, "workloadRef"+noGroups)
	for _, t := range s.Tolerations {
		warn(t.Operator == comparedValue, "a toleration with operator Gt or Lt is ignored: it tolerates nothing")
	}
	for i := range s.Containers {
		memory := s.Containers[i].requested()[model.Memory]
		warn(memory > 0 && memory < 1<<16, "a container requests under 64Ki of memory: a bare number is bytes and m is thousandths, so was Mi meant?")
	}
	return warnings
}
