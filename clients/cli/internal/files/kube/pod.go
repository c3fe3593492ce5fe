package kube

import (
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/berth-scheduler/berth/clients/cli/internal/files/document"
	"github.com/berth-scheduler/berth/clients/cli/internal/files/intake"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core/model"
)

func (r *Reader) readPod(e *entry) *document.Error {
	var status podStatus
	if _, err := e.Status.Bind(&status); err != nil {
		return err.In("status")
	}
	if status.Phase == "Succeeded" || status.Phase == "Failed" {
		r.skip("finished Pod")
		return nil
	}
	t, err := r.template(e.Spec, &status)
	if err != nil {
		return err.In("spec")
	}
	pod := intake.ShallowCopy(t.pod)
	pod.Namespace, pod.Name, pod.Uid, pod.Labels = e.meta.key().Namespace, e.meta.Name, e.meta.UID, e.meta.Labels
	pod.DoNotEvict = e.protects(e.meta.Annotations)
	terminating := e.meta.DeletionTimestamp != ""
	if pod.Running != nil {
		if pod.Running, err = status.running(pod.Running.GetNode(), terminating); err != nil {
			return err.In("status")
		}
	}
	if pod.Running == nil && status.NominatedNodeName != "" {
		pod.PreferredNodes = []string{status.NominatedNodeName}
		r.out.Warn(e.origin, "nominatedNodeName holds no room: the node is only preferred")
	}
	if terminating && pod.Running == nil {
		r.skip("deleted Pod")
		return nil
	} else if terminating {
		r.out.Warn(e.origin, "deletionTimestamp is ignored: the pod counts as running, though not ready, and in spread too")
	}
	for _, warning := range t.warnings {
		r.out.Warn(e.origin, warning)
	}

	e.origin.Locate = locator(e.Spec, podPaths)
	origin, controller, owner, prefix := e.origin, e.meta.controller(), e.owner(), strings.TrimSuffix(e.meta.GenerateName, "-")
	r.podNames[e.meta.key()] = true
	if controller != (reference{}) {
		r.ownedBy(controller).addPod(pod, terminating)
	}
	if controller.kind == "DaemonSet" || controller.kind == "Node" { // a node controls its static pods
		tieToNode(pod, t)
	}
	if !r.out.ExpectPods(origin, 1) {
		return nil
	}
	membership := e.meta.membership()
	r.out.Postpone(func() {
		pod.Group, pod.Queue = r.enrol(origin, pod.Namespace, membership)
		pod.Owners = r.chain(owner, pod.Labels[labelTemplateHash])
		switch {
		case !r.admit(origin, pod, t, r.ownerSelector(origin, pod, controller)):
		case pod.Name == "":
			pod.Name = prefix
			r.addReplicas(origin, pod, t, 1)
		default:
			r.add(origin, pod, t)
		}
	})
	return nil
}

// running describes a pod that has a node. One that says nothing of its readiness is taken to be ready,
// unless it has yet to start or is being stopped.
func (s *podStatus) running(node string, terminating bool) (*pb.Running, *document.Error) {
	unready := slices.ContainsFunc(s.Conditions, func(c condition) bool { return c.Type == "Ready" && c.Status != "True" })
	running := &pb.Running{Node: node, NotReady: unready || terminating || s.Phase == "Pending"}
	if s.StartTime.Kind() != document.Null {
		started, err := time.Parse(time.RFC3339, s.StartTime.Text())
		if err != nil {
			return nil, s.StartTime.Errorf("this is not a time; write one such as 2026-01-31T09:00:00Z").In("startTime")
		}
		running.StartTime = timestamppb.New(started)
	}
	return running, nil
}

// admit gives a pod what comes from other objects: its priority, and the pods to spread it from.
func (r *Reader) admit(origin intake.Origin, pod *pb.PodSpec, t *template, ownerSelector *pb.LabelSelector) bool {
	class, known := r.priorities.of(t)
	if !known {
		r.out.Failf(origin, "priorityClassName: there is no PriorityClass %q in the files; add it, or set priority", t.priorityClass)
		return false
	}
	pod.Priority = class.value
	if class.preemption == preemptNever {
		pod.Preempt = new(false)
	}
	if len(pod.Spread) == 0 {
		pod.DefaultSpreadSelector = r.services.spreadSelector(pod, ownerSelector)
	}
	return true
}

// add records a pod that has its name, and reports whether it could.
func (r *Reader) add(origin intake.Origin, pod *pb.PodSpec, t *template) bool {
	r.attach(origin, pod, t.mounts)
	return r.out.AddPod(origin, pod)
}

// addReplicas adds count copies of a pod, under the first numbered names that no other pod has.
func (r *Reader) addReplicas(origin intake.Origin, pod *pb.PodSpec, t *template, count int) {
	addReplica := func(number int) bool {
		replica := intake.ShallowCopy(pod)
		replica.Name, replica.Uid = intake.Numbered(pod.Name, number), intake.Numbered(pod.Uid, number)
		return r.add(origin, replica, t)
	}
	if !slices.ContainsFunc(t.mounts, mount.isPerPod) { // then one check serves them all
		r.attach(origin, pod, t.mounts)
		checked := r.out.CheckPod(origin, pod)
		if checked == nil {
			return
		}
		addReplica = func(number int) bool { return r.out.AddPodReplica(origin, pod, checked, number) }
	}
	stem := model.Key{Namespace: pod.Namespace, Name: pod.Name}
	number := r.nextNumbers[stem]
	for ; count > 0; number++ {
		if r.isTaken(model.Key{Namespace: pod.Namespace, Name: intake.Numbered(pod.Name, number)}) {
			continue
		}
		if !addReplica(number) {
			return
		}
		count--
	}
	r.nextNumbers[stem] = number
}

func (r *Reader) isTaken(key model.Key) bool {
	return r.podNames[key] || r.out.HasPod(key) || r.isOrdinal(key)
}
