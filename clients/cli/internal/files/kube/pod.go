package kube

import (
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/berth-scheduler/berth/clients/cli/internal/files/document"
	"github.com/berth-scheduler/berth/clients/cli/internal/files/intake"
	"github.com/berth-scheduler/berth/core/model"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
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
	if pod.Running != nil && status.StartTime.Kind() != document.Null {
		started, err := time.Parse(time.RFC3339, status.StartTime.Text())
		if err != nil {
			return status.StartTime.Errorf("this is not a time; write one such as 2026-01-31T09:00:00Z").In("status.startTime")
		}
		pod.Running = &pb.Running{Node: pod.Running.GetNode(), StartTime: timestamppb.New(started)}
	}
	if pod.Running == nil && status.NominatedNodeName != "" {
		pod.PreferredNodes = []string{status.NominatedNodeName}
		r.out.Warn(e.origin, "nominatedNodeName holds no room: the node is only preferred")
	}
	terminating := e.meta.DeletionTimestamp != ""
	if terminating && pod.Running == nil {
		r.skip("deleted Pod")
		return nil
	} else if terminating {
		r.out.Warn(e.origin, "deletionTimestamp is ignored: the pod counts as running, in spread too")
	}
	for _, warning := range t.warnings {
		r.out.Warn(e.origin, warning)
	}

	e.origin.Locate = locator(e.Spec, podPaths)
	origin, owner, prefix := e.origin, e.meta.controller(), strings.TrimSuffix(e.meta.GenerateName, "-")
	r.podNames[e.meta.key()] = true
	if owner != (reference{}) {
		r.ownedBy(owner).addPod(pod, terminating)
	}
	if !r.out.ExpectPods(origin, 1) {
		return nil
	}
	r.out.Postpone(func() {
		switch {
		case !r.admit(origin, pod, t, r.ownerSelector(origin, pod, owner)):
		case pod.Name == "":
			pod.Name = prefix
			r.addReplicas(origin, pod, 1)
		default:
			r.out.AddPod(origin, pod)
		}
	})
	return nil
}

// admit gives a pod what comes from other objects: its priority, and the pods to spread it from.
func (r *Reader) admit(origin intake.Origin, pod *pb.PodSpec, t *template, ownerSelector *pb.LabelSelector) bool {
	priority, known := r.priorities.of(t)
	if !known {
		r.out.Failf(origin, "priorityClassName: there is no PriorityClass %q in the files; add it, or set priority", t.priorityClass)
		return false
	}
	pod.Priority = priority
	if len(pod.Spread) == 0 {
		pod.DefaultSpreadSelector = r.services.spreadSelector(pod, ownerSelector)
	}
	return true
}

// addReplicas adds count copies of a pod, under the first numbered names that no other pod has.
func (r *Reader) addReplicas(origin intake.Origin, pod *pb.PodSpec, count int) {
	checked := r.out.CheckPod(origin, pod)
	if checked == nil {
		return
	}
	number := r.nextNumbers[checked.Key]
	for ; count > 0; number++ {
		if r.isTaken(model.Key{Namespace: pod.Namespace, Name: intake.Numbered(pod.Name, number)}) {
			continue
		}
		if !r.out.AddPodReplica(origin, pod, checked, number) {
			return
		}
		count--
	}
	r.nextNumbers[checked.Key] = number
}

func (r *Reader) isTaken(key model.Key) bool {
	return r.podNames[key] || r.out.HasPod(key) || r.isOrdinal(key)
}
