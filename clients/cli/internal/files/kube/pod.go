package kube

import (
	"reflect"
	"slices"
	"strings"
	"time"
	"unsafe"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/berth-scheduler/berth/clients/cli/internal/files/document"
	"github.com/berth-scheduler/berth/clients/cli/internal/files/intake"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/wire"
)

// A filedPod is a Pod of the files, as far as it is known before all else is read.
type filedPod struct {
	origin            intake.Origin
	spec              *pb.PodSpec
	template          *template
	controller, owner reference
	membership        membership
}

type decodedPod struct {
	*filedPod // nil if it has finished
	status    podStatus
}

func (d *decoder) decodePod(e *entry) *document.Error {
	status := &e.pod.status
	if _, err := e.Status.Bind(status); err != nil || status.Phase == "Succeeded" || status.Phase == "Failed" {
		return err.In("status")
	}
	t, err := d.template(e.Spec, status)
	if err != nil {
		return err.In("spec")
	}
	pod := t.newPod(e.meta.key(), e.meta.Labels)
	pod.Uid = e.meta.UID
	e.pod.filedPod = &filedPod{origin: e.origin, spec: pod, template: t, controller: e.meta.controller(), membership: e.meta.membership()}
	e.pod.origin.Locate = locator(e.Spec, podPaths)
	return nil
}

func (r *Reader) recordPod(e *entry) (err *document.Error) {
	p, status := e.pod.filedPod, &e.pod.status
	if p == nil {
		r.skip("finished Pod")
		return nil
	}
	pod, terminating := p.spec, e.meta.DeletionTimestamp != ""
	pod.DoNotEvict = e.protects(e.meta.Annotations)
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
	for _, warning := range p.template.warnings {
		r.out.Warn(e.origin, warning)
	}

	p.owner = e.owner()
	if p.controller != (reference{}) {
		r.ownedBy(p.controller).addPod(pod, terminating)
	}
	if p.controller.kind == "DaemonSet" || p.controller.kind == "Node" { // a node controls its static pods
		tieToNode(pod, p.template)
	}
	if pod.Name != "" {
		r.namedPods = append(r.namedPods, pod)
	}
	if r.out.ExpectPods(e.origin, 1) {
		r.out.Postpone(func() { r.completePod(p) })
	}
	return nil
}

func (r *Reader) completePod(p *filedPod) {
	pod := p.spec
	pod.Group, pod.Queue = r.enrol(p.origin, pod.Namespace, p.membership)
	pod.Owners = r.chain(p.owner, pod.Labels[labelTemplateHash])
	switch {
	case !r.admit(p.origin, pod, p.template, r.ownerSelector(p.origin, pod, p.controller)):
	case pod.Name == "":
		pod.Name = strings.TrimSuffix(p.origin.Name, "-") // its generateName
		r.addReplicas(p.origin, pod, p.template, 1)
	default:
		r.attach(p.origin, pod, p.template.mounts)
		r.out.AddPostponedPod(p.origin, pod, r.twinsOf(p))
	}
}

// A likeness is all that goes into a pending Pod, but for its name and uid.
type likeness struct {
	template          *template
	labels            unsafe.Pointer // the very map, which Pods with the same text of labels share
	namespace         string
	controller, owner reference
	membership        membership
	doNotEvict        bool
}

const maxLikenesses = 1 << 16

// twinsOf returns what stands for the Pods like this one, or nil if it is likely to be one of a kind.
func (r *Reader) twinsOf(p *filedPod) *wire.Template {
	pod, t := p.spec, p.template
	if !t.used || pod.Running != nil || len(pod.PreferredNodes) > 0 || slices.ContainsFunc(t.mounts, mount.isPerPod) {
		t.used = true
		return nil
	}
	like := likeness{t, reflect.ValueOf(pod.Labels).UnsafePointer(), pod.Namespace, p.controller, p.owner, p.membership, pod.DoNotEvict}
	twins := r.twins[like]
	if twins == nil && len(r.twins) < maxLikenesses {
		twins = new(wire.Template)
		r.twins[like] = twins
	}
	return twins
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
	if r.podNames == nil {
		r.podNames = make(map[model.Key]bool, len(r.namedPods))
		for _, pod := range r.namedPods {
			r.podNames[model.Key{Namespace: pod.Namespace, Name: pod.Name}] = true
		}
	}
	return r.podNames[key] || r.out.HasPod(key) || r.isOrdinal(key)
}
