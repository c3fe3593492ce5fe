package wire

import (
	"cmp"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// PodRefFromProto converts a pod's name.
func PodRefFromProto(ref *pb.PodRef) (core.PodRef, *core.Error) { return read(ref, readPodRef) }

func readPodRef(r *reader, ref *pb.PodRef) core.PodRef {
	return core.PodRef{Key: r.key(ref.GetNamespace(), ref.GetName()), UID: r.optionalName("uid", ref.GetUid())}
}

// PodRefToProto returns a pod's name.
func PodRefToProto(ref core.PodRef) *pb.PodRef {
	return &pb.PodRef{Namespace: ref.Namespace, Name: ref.Name, Uid: ref.UID}
}

// OwnerFromProto converts an item of ReleaseOwners. Unlike a pod's name, an owner's may have a slash.
func OwnerFromProto(owner *pb.OwnerRef) (model.Key, *core.Error) {
	return read(owner, func(r *reader, o *pb.OwnerRef) model.Key {
		return model.Key{Namespace: r.keyPart("namespace", cmp.Or(o.GetNamespace(), model.DefaultNamespace)), Name: r.name("name", o.GetName())}
	})
}

func (r *reader) podAtVersion(pod *pb.PodRef, version int64) core.PodRef {
	ref := nested(r, "pod", pod, readPodRef)
	ref.ExpectedVersion = notNegative(r, "expected_version", version)
	return ref
}

// PodReleaseFromProto converts an item of ReleasePods.
func PodReleaseFromProto(release *pb.PodRelease) (core.PodRef, *core.Error) {
	return read(release, func(r *reader, release *pb.PodRelease) core.PodRef {
		ref := r.podAtVersion(release.GetPod(), release.GetExpectedVersion())
		ref.OnlyOnNode = r.optionalName("only_on_node", release.GetOnlyOnNode())
		return ref
	})
}

// PodUpdateFromProto converts an item of UpdatePods.
func PodUpdateFromProto(update *pb.PodUpdate) (core.PodUpdate, *core.Error) {
	return read(update, readPodUpdate)
}

func readPodUpdate(r *reader, u *pb.PodUpdate) core.PodUpdate {
	update := core.PodUpdate{
		PodRef:       r.podAtVersion(u.GetPod(), u.GetExpectedVersion()),
		SetLabels:    r.labels("set_labels", u.GetSetLabels()),
		RemoveLabels: list(r, "remove_labels", u.GetRemoveLabels(), MaxLabels, readName),
		AddGates:     r.nameSet("add_gates", u.GetAddGates(), MaxGates),
		RemoveGates:  r.nameSet("remove_gates", u.GetRemoveGates(), MaxGates),
		SetRequests:  r.requests("set_requests", u.GetSetRequests()),
	}
	if u != nil && u.Priority != nil {
		update.Priority = new(u.GetPriority())
	}
	if u != nil && u.MaxPriority != nil {
		update.MaxPriority = new(u.GetMaxPriority())
	}
	if u != nil && u.DoNotEvict != nil {
		update.DoNotEvict = new(u.GetDoNotEvict())
	}
	return update
}

// ReportFromProto converts an item of ReportPods.
func ReportFromProto(report *pb.PodReport) (core.Report, *core.Error) {
	return read(report, readReport)
}

func readReport(r *reader, p *pb.PodReport) core.Report {
	report := core.Report{PodRef: nested(r, "pod", p.GetPod(), readPodRef), Assignment: p.GetAssignmentId()}
	report.OnlyOnNode = r.optionalName("only_on_node", p.GetOnlyOnNode())
	if report.Assignment <= 0 {
		r.fail("assignment_id", "%d names no assignment; give the assignment_id of the pod's placement", report.Assignment)
	}
	report.Outcome = core.Outcome(enum(r, "outcome", p.GetOutcome(), pb.Outcome_OUTCOME_RUNNING, pb.Outcome_OUTCOME_RESIZED,
		"RUNNING, REJECTED, STOPPED, REFUSED or RESIZED"))
	rejection := nested(r, "rejection", p.GetRejection(), readRejection)
	if report.Outcome != core.Rejected && rejection != (model.Rejection{}) {
		r.fail("rejection", "is set, but the outcome is not REJECTED; change the outcome, or remove the rejection")
	}
	report.Cause, report.Message = rejection.Cause, rejection.Message
	report.Eviction = r.outcomeID("eviction_id", p.GetEvictionId(), p.GetOutcome(), pb.Outcome_OUTCOME_REFUSED)
	report.Resize = r.outcomeID("resize_id", p.GetResizeId(), p.GetOutcome(), pb.Outcome_OUTCOME_RESIZED)
	if report.NotReady = p.GetNotReady(); report.NotReady && report.Outcome != core.Started {
		r.fail("not_ready", "is set, but the outcome is not RUNNING; change the outcome, or remove it")
	}
	return report
}

// outcomeID reads an id that one outcome needs, and no other may have.
func (r *reader) outcomeID(field string, id int64, outcome, needs pb.Outcome) int64 {
	switch {
	case outcome == needs && id <= 0:
		r.fail(field, "%d names nothing, and %v needs it; give the id from the pod's placement", id, needs)
	case outcome != needs && id != 0:
		r.fail(field, "is set, but the outcome is not %v; change the outcome, or remove it", needs)
	}
	return id
}

// readRejection mends the message instead of refusing it. It is often another program's output, and
// a refused rejection would leave the pod holding its room.
func readRejection(r *reader, rejection *pb.Rejection) model.Rejection {
	const first, last = pb.RejectionCause_REJECTION_CAUSE_NODE_BUSY, pb.RejectionCause_REJECTION_CAUSE_POD_FAULT
	cause := enum(r, "cause", cmp.Or(rejection.GetCause(), first), first, last, "NODE_BUSY, NODE_FAULT or POD_FAULT")
	return model.Rejection{Cause: model.RejectionCause(cause - first), Message: oneLine(rejection.GetMessage())}
}

// WaitFromProto converts the `wait` of PlacePods. Nil gives zero.
func WaitFromProto(wait *durationpb.Duration) (time.Duration, *core.Error) {
	return read(wait, func(r *reader, wait *durationpb.Duration) time.Duration { return r.duration("wait", wait, 0, MaxWait) })
}

// PlaceRequestFromProto converts an item of PlacePods.
func PlaceRequestFromProto(item *pb.PodToPlace, wait time.Duration) (core.PlaceRequest, *core.Error) {
	return read(item, func(r *reader, item *pb.PodToPlace) core.PlaceRequest {
		request := core.PlaceRequest{
			Pod:    nested(r, "pod", item.GetPod(), readPodToPlace),
			Wait:   between(r, "wait", wait, 0, MaxWait),
			Reject: nested(r, "rejection", item.GetRejection(), readRejection),
		}
		const noTime = "needs time for evictions, and the call has none; give it a wait, and a deadline beyond that"
		if wait == 0 && item.GetPod().GetPreempt() {
			r.fail("pod.preempt", noTime)
		}
		if wait == 0 && item.GetPod().GetReplaces() != "" {
			r.fail("pod.replaces", noTime)
		}
		if item.GetRejectedAssignmentId() == 0 && request.Reject != (model.Rejection{}) {
			r.fail("rejected_assignment_id", "is not set, but there is a rejection; give the assignment that did not work")
		}
		request.Reject.Assignment = notNegative(r, "rejected_assignment_id", item.GetRejectedAssignmentId())
		return request
	})
}

func readPodToPlace(r *reader, p *pb.PodSpec) *model.Pod {
	pod := readPod(r, p)
	if pod.UID == "" {
		r.fail("uid", "is empty; give a new one, so that the call can be retried or undone")
	}
	if p.GetRunning() != nil {
		r.fail("running", "a pod that runs already needs no placing; send it to SubmitPods")
	}
	return pod
}
