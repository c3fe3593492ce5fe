package wire

import (
	"cmp"
	"slices"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// PodFromProto converts a pod. Its Status is zero unless it runs already. byDefault is what
// `requeue` and `preempt` are if they are not set.
func PodFromProto(p *pb.PodSpec, byDefault bool) (*model.Pod, *core.Error) {
	pod, err := read(p, readPod)
	if err != nil {
		return nil, err
	}
	setDefaults(pod, p, byDefault)
	return pod, nil
}

func setDefaults(pod *model.Pod, p *pb.PodSpec, byDefault bool) {
	if p.Requeue == nil {
		pod.Requeue = byDefault
	}
	if p.Preempt == nil {
		pod.Spec.NeverPreempts = !byDefault
	}
}

func readPod(r *reader, p *pb.PodSpec) *model.Pod {
	pod := &model.Pod{
		Key:            r.key(p.GetNamespace(), p.GetName()),
		UID:            r.optionalName("uid", p.GetUid()),
		Spec:           readPodSpec(r, p),
		Annotations:    r.annotations("annotations", p.GetAnnotations()),
		PreferredNodes: list(r, "preferred_nodes", p.GetPreferredNodes(), MaxNodeHints, readName),
		AvoidNodes:     list(r, "avoid_nodes", p.GetAvoidNodes(), MaxNodeHints, readName),
		Requeue:        p.GetRequeue(),
		Owners:         list(r, "owners", p.GetOwners(), MaxOwners, readName),
		Gates:          r.nameSet("gates", p.GetGates(), MaxGates),
		GracePeriod:    r.duration("grace_period", p.GetGracePeriod(), 0, MaxPeriod),
		WaitDeadline:   r.duration("wait_deadline", p.GetWaitDeadline(), 0, MaxPeriod),
		DoNotEvict:     p.GetDoNotEvict(),
	}
	if p.GetReplaces() != "" {
		if pod.Replaces = r.keyPart("replaces", p.GetReplaces()); pod.Replaces == pod.Name {
			r.fail("replaces", "is the pod's own name; give the new pod another name than the one that it takes over from")
		}
	}
	if p.GetRunning() != nil {
		pod.Status = nested(r, "running", p.GetRunning(), readRunning)
		r.checkDynamicPorts(pod)
		if len(pod.Gates) > 0 {
			r.fail("gates", "keep a pod from being placed, but this one runs already; remove them, or `running`")
		}
	}
	r.checkSize("pod", p, MaxPodBytes)
	return pod
}

func (r *reader) key(namespace, name string) model.Key {
	return model.Key{Namespace: r.keyPart("namespace", cmp.Or(namespace, model.DefaultNamespace)), Name: r.keyPart("name", name)}
}

func readPodSpec(r *reader, p *pb.PodSpec) *model.PodSpec {
	return &model.PodSpec{
		Labels:          r.labels("labels", p.GetLabels()),
		Requests:        r.requests("requests", p.GetRequests()),
		ScoringRequests: r.scoringRequests(p.GetScoringRequests()),
		Devices:         r.deviceRequests(p.GetDevices()),
		Ports:           r.ports(p.GetPorts()),
		Images:          list(r, "images", p.GetImages(), MaxPodImages, readOptionalName), // a container may name none
		Priority:        p.GetPriority(),
		Profile:         r.optionalName("profile", p.GetProfile()),
		NodeName:        r.optionalName("node_name", p.GetNodeName()),
		NodeSelector:    r.labels("node_selector", p.GetNodeSelector()),
		OS:              r.optionalName("os", p.GetOs()),
		Arch:            r.optionalName("arch", p.GetArch()),
		NodeAffinity:    nested(r, "node_affinity", p.GetNodeAffinity(), readNodeAffinity),
		Tolerations:     list(r, "tolerations", p.GetTolerations(), MaxTolerations, readToleration),
		PodAffinity:     nested(r, "pod_affinity", p.GetPodAffinity(), readPodAffinity),
		PodAntiAffinity: nested(r, "pod_anti_affinity", p.GetPodAntiAffinity(), readPodAffinity),
		Spread:          r.spread(p.GetSpread()),
		DefaultSpread:   nested(r, "default_spread_selector", p.GetDefaultSpreadSelector(), readSelector),
		Limits:          list(r, "pod_limits", p.GetPodLimits(), MaxPodLimits, readPodLimit),
		Volumes:         r.volumes(p.GetVolumes()),
		NeverPreempts:   !p.GetPreempt(),
		Exclusive:       p.GetExclusive(),

		Queue:            r.queueName(p.GetQueue()),
		Group:            nested(r, "group", p.GetGroup(), readGroupSpec),
		ClusterRequests:  r.clusterResources("cluster_requests", p.GetClusterRequests()),
		ExpectedDuration: r.duration("expected_duration", p.GetExpectedDuration(), 0, MaxPeriod),
	}
}

func (r *reader) requests(field string, m map[string]string) model.Resources {
	requests := r.resources(field, m)
	if _, ok := requests.Get(model.Pods); ok {
		r.fail(join(field, model.Pods), "cannot be requested, since every pod takes exactly one; remove it")
	}
	return requests
}

func (r *reader) scoringRequests(m map[string]string) model.Resources {
	requests := r.resources("scoring_requests", m)
	for _, request := range requests {
		if request.Name != model.CPU && request.Name != model.Memory {
			r.fail("scoring_requests."+request.Name, "is never scored; give only cpu and memory here")
		}
	}
	return requests
}

func readRunning(r *reader, running *pb.Running) model.Status {
	return model.Status{
		State:        model.Running,
		Node:         r.name("node", running.GetNode()),
		Grants:       r.grants(running.GetDevices()),
		StartedAt:    r.time("start_time", running.GetStartTime()),
		DynamicPorts: list(r, "dynamic_ports", running.GetDynamicPorts(), MaxPorts, readPortNumber),
		NotReady:     running.GetNotReady(),
		Assignment:   notNegative(r, "assignment_id", running.GetAssignmentId()),
	}
}

// PodSpecToProto returns what was submitted, in normal form and without `running`.
func PodSpecToProto(pod *model.Pod) *pb.PodSpec {
	spec := pod.Spec
	return &pb.PodSpec{
		Namespace:             pod.Namespace,
		Name:                  pod.Name,
		Uid:                   pod.UID,
		Annotations:           pod.Annotations.Map(),
		PreferredNodes:        slices.Clone(pod.PreferredNodes),
		AvoidNodes:            slices.Clone(pod.AvoidNodes),
		Requeue:               new(pod.Requeue),
		Owners:                slices.Clone(pod.Owners),
		Gates:                 slices.Clone(pod.Gates),
		Replaces:              pod.Replaces,
		GracePeriod:           durationToProto(pod.GracePeriod),
		WaitDeadline:          durationToProto(pod.WaitDeadline),
		DoNotEvict:            pod.DoNotEvict,
		Labels:                spec.Labels.Map(),
		Requests:              resourcesToProto(spec.Requests),
		ScoringRequests:       resourcesToProto(spec.ScoringRequests),
		Devices:               each(spec.Devices, deviceRequestToProto),
		Ports:                 each(spec.Ports, portToProto),
		Images:                slices.Clone(spec.Images),
		Priority:              spec.Priority,
		Profile:               spec.Profile,
		NodeName:              spec.NodeName,
		NodeSelector:          spec.NodeSelector.Map(),
		Os:                    spec.OS,
		Arch:                  spec.Arch,
		NodeAffinity:          nodeAffinityToProto(spec.NodeAffinity),
		Tolerations:           each(spec.Tolerations, tolerationToProto),
		PodAffinity:           podAffinityToProto(spec.PodAffinity),
		PodAntiAffinity:       podAffinityToProto(spec.PodAntiAffinity),
		Spread:                each(spec.Spread, spreadConstraintToProto),
		DefaultSpreadSelector: selectorToProto(spec.DefaultSpread),
		PodLimits:             each(spec.Limits, podLimitToProto),
		Volumes:               each(spec.Volumes, volumeToProto),
		Preempt:               new(!spec.NeverPreempts),
		Exclusive:             spec.Exclusive,
		Queue:                 spec.Queue,
		Group:                 groupSpecToProto(spec.Group),
		ClusterRequests:       resourcesToProto(spec.ClusterRequests),
		ExpectedDuration:      durationToProto(spec.ExpectedDuration),
	}
}

// PodToProto returns all that is known of a pod.
func PodToProto(pod *model.Pod, wait model.Wait) *pb.Pod {
	p := &pb.Pod{
		Spec:          PodSpecToProto(pod),
		Placement:     PlacementToProto(pod),
		PendingReason: wait.Reason,
		PendingCause:  pb.PendingCause(wait.Cause),
		Source:        pod.Source,
		SubmitTime:    timeToProto(pod.SubmittedAt),
		AssignTime:    timeToProto(pod.AssignedAt),
		StartTime:     timeToProto(pod.StartedAt),
	}
	if count := len(pod.Rejections); count > 0 {
		p.LastRejection = pod.Rejections[count-1].Message
	}
	return p
}

// PlacementToProto returns a pod's state, with enough to start it.
func PlacementToProto(pod *model.Pod) *pb.Placement {
	return placementToProto(pod, pod.Spec.Labels.Map(), resourcesToProto(pod.Spec.Requests))
}

func placementToProto(pod *model.Pod, labels, requests map[string]string) *pb.Placement {
	placement := BriefPlacementToProto(pod)
	placement.Labels, placement.Requests = labels, requests
	placement.Annotations = pod.Annotations.Map()
	placement.Owners = slices.Clone(pod.Owners)
	placement.Volumes = each(pod.Spec.Volumes, volumeToProto)
	return placement
}

// BriefPlacementToProto returns a pod's state without its labels, requests, annotations, owners and volumes.
func BriefPlacementToProto(pod *model.Pod) *pb.Placement {
	placement := &pb.Placement{
		Namespace:    pod.Namespace,
		Name:         pod.Name,
		Uid:          pod.UID,
		State:        StateToProto(pod.State),
		Node:         pod.Node,
		AssignmentId: pod.Assignment,
		Devices:      each(pod.Grants, grantToProto),
		Ports:        each(pod.Ports(), portToProto),
		Version:      pod.Version,
		Overdue:      pod.Overdue,
		Rejections:   int32(len(pod.Rejections)),
		Eviction:     evictionToProto(pod.Eviction),
		NotReady:     pod.NotReady,
		CopyOf:       pod.CopyOf,
		Queue:        pod.Spec.Queue,
	}
	if group := pod.Spec.Group; group != nil {
		placement.Group = group.Name
	}
	if pod.Nomination != nil {
		placement.NominatedNode = pod.Nomination.Node
	}
	if pod.Resize != nil {
		placement.Resize = &pb.Resize{Id: pod.Resize.ID, Requests: resourcesToProto(pod.Resize.Requests)}
	}
	return placement
}

// StateToProto returns the API's name for a state.
func StateToProto(state model.State) pb.PodState {
	return [...]pb.PodState{
		model.Pending:  pb.PodState_POD_STATE_PENDING,
		model.Assigned: pb.PodState_POD_STATE_ASSIGNED,
		model.Running:  pb.PodState_POD_STATE_RUNNING,
		model.Lost:     pb.PodState_POD_STATE_LOST,
		model.Evicting: pb.PodState_POD_STATE_EVICTING,
	}[state]
}

// RemovalToProto returns the API's name for why a pod is gone.
func RemovalToProto(removal core.Removal) pb.RemovalReason {
	return [...]pb.RemovalReason{
		core.RemovalReleased:     pb.RemovalReason_REMOVAL_REASON_RELEASED,
		core.RemovalRejected:     pb.RemovalReason_REMOVAL_REASON_REJECTED,
		core.RemovalNotPlaced:    pb.RemovalReason_REMOVAL_REASON_NOT_PLACED,
		core.RemovalWaitDeadline: pb.RemovalReason_REMOVAL_REASON_WAIT_DEADLINE,
		core.RemovalNotListed:    pb.RemovalReason_REMOVAL_REASON_NOT_LISTED,
	}[removal]
}
