package kube

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/berth-scheduler/berth/clients/cli/internal/files/document"
	"github.com/berth-scheduler/berth/clients/cli/internal/files/intake"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// A podGroup is the coscheduling plugin's, or Volcano's.
type podGroup struct {
	origin intake.Origin
	min    int32
	queue  string
}

func (r *Reader) readPodGroup(e *entry) *document.Error {
	var spec struct {
		_ struct{} `ignore:"minResources priorityClassName scheduleTimeoutSeconds"`

		MinMember count
		Queue     string
		// These are only warned of.
		MinTaskMember, NetworkTopology, SubGroupPolicy document.Value
	}
	if err := e.bind("spec", e.Spec, &spec); err != nil {
		return err
	}
	if other, taken := r.podGroups[e.meta.key()]; taken {
		return intake.Repeats(other.origin.Place)
	}
	for _, field := range []string{"minTaskMember", "networkTopology", "subGroupPolicy"} {
		if e.Spec.Member(field).Kind() != document.Null {
			e.out.Warn(e.origin, field+" is ignored: any minMember of its pods will do, on any nodes")
		}
	}
	r.podGroups[e.meta.key()] = podGroup{e.origin, int32(spec.MinMember), spec.Queue}
	return nil
}

// A membership is the PodGroup and the queue that an object's labels and annotations name.
type membership struct{ group, queue string }

func (m *metadata) membership() membership {
	return membership{
		group: cmp.Or(m.Labels["scheduling.x-k8s.io/pod-group"], m.Labels["pod-group.scheduling.sigs.k8s.io"], m.Annotations.group),
		queue: cmp.Or(m.Labels["kueue.x-k8s.io/queue-name"], m.Labels["kai.scheduler/queue"], m.Annotations.queue),
	}
}

// enrol returns a pod's group and queue. It drops those that are not to be found: a dump of a cluster
// may name many, and is still worth reading.
func (r *Reader) enrol(origin intake.Origin, namespace string, m membership) (group *pb.GroupSpec, queue string) {
	if m.group != "" {
		found, known := r.podGroups[model.Key{Namespace: namespace, Name: m.group}]
		if !known {
			r.out.Warn(origin, "its PodGroup is not in the files, so each pod is placed alone")
		} else if found.min > 0 {
			group = r.out.JoinGroup(found.origin, namespace, &pb.GroupSpec{Name: m.group, MinSize: found.min})
		}
		m.queue = cmp.Or(found.queue, m.queue)
	}
	if m.queue != "" && !r.hasQueue(m.queue) {
		r.out.Warn(origin, fmt.Sprintf(`there is no queue %.80q, so the default one is used; add it in a document with "queues:"`, m.queue))
		return group, ""
	}
	return group, m.queue
}

func (r *Reader) hasQueue(name string) bool {
	if name == model.DefaultQueue || r.out.HasQueue(name) {
		return true
	}
	if r.server.Queues != nil {
		var err error
		if r.otherQueues, err = r.server.Queues(); err != nil {
			r.out.Fail(fmt.Errorf("listing the server's queues: %w", err))
		}
		r.server.Queues = nil // once is enough
	}
	return slices.ContainsFunc(r.otherQueues, func(q *pb.Queue) bool { return q.GetSpec().GetName() == name })
}
