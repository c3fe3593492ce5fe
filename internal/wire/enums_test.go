package wire_test

import (
	"strings"
	"testing"

	"google.golang.org/grpc/codes"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/wire"
)

// A round trip would not notice two enums that are numbered differently.
func TestEnumsKeepTheirMeaning(t *testing.T) {
	for name, want := range map[string]model.Operator{
		"IN": model.In, "NOT_IN": model.NotIn, "EXISTS": model.Exists, "DOES_NOT_EXIST": model.DoesNotExist,
		"GT": model.GreaterThan, "LT": model.LessThan, "GE": model.AtLeast, "LE": model.AtMost,
	} {
		values := `values: "1"`
		if strings.Contains(name, "EXIST") {
			values = ""
		}
		pod := mustRead(t, readPod, parse[*pb.PodSpec](t, `name: "p" devices {selector {key: "k" operator: OPERATOR_`+name+" "+values+`}}`))
		wantEqual(t, name, pod.Spec.Devices[0].Selector[0].Operator, want)
	}
	for name, want := range map[string]model.Effect{"NO_SCHEDULE": model.NoSchedule, "PREFER_NO_SCHEDULE": model.PreferNoSchedule, "NO_EXECUTE": model.NoExecute} {
		node := mustRead(t, wire.NodeSpecFromProto, parse[*pb.NodeSpec](t, `name: "n" taints {key: "k" effect: TAINT_EFFECT_`+name+`}`))
		wantEqual(t, name, node.Taints[0].Effect, want)
	}
	for name, want := range map[string]model.Protocol{"UNSPECIFIED": model.TCP, "TCP": model.TCP, "UDP": model.UDP, "SCTP": model.SCTP} {
		pod := mustRead(t, readPod, parse[*pb.PodSpec](t, `name: "p" ports {port: 80 protocol: PROTOCOL_`+name+`}`))
		wantEqual(t, name, pod.Spec.Ports[0].Protocol, want)
	}
	for name, want := range map[string]model.Reclaim{"FAIR_SHARE": model.ReclaimFairShare, "GUARANTEE": model.ReclaimGuarantee, "NEVER": model.ReclaimNever} {
		wantEqual(t, name, mustRead(t, wire.QueueFromProto, parse[*pb.QueueSpec](t, `name: "q" reclaim: RECLAIM_`+name)).Reclaim, want)
	}
	const report = `pod {name: "p"} assignment_id: 1 outcome: OUTCOME_`
	for name, want := range map[string]model.RejectionCause{
		"UNSPECIFIED": model.NodeBusy, "NODE_BUSY": model.NodeBusy, "NODE_FAULT": model.NodeFault, "POD_FAULT": model.PodFault,
	} {
		got := mustRead(t, wire.ReportFromProto, parse[*pb.PodReport](t, report+`REJECTED rejection {cause: REJECTION_CAUSE_`+name+`}`))
		wantEqual(t, name, got.Cause, want)
	}
	for name, want := range map[string]core.Outcome{
		"RUNNING": core.Started, "REJECTED": core.Rejected, "STOPPED": core.Stopped, "REFUSED eviction_id: 1": core.Refused, "RESIZED resize_id: 1": core.Resized,
	} {
		wantEqual(t, name, mustRead(t, wire.ReportFromProto, parse[*pb.PodReport](t, report+name)).Outcome, want)
	}
	for name, want := range map[string]model.Access{"UNSPECIFIED": model.SingleNode, "SINGLE_NODE": model.SingleNode, "SINGLE_POD": model.SinglePod, "SHARED": model.Shared} {
		pod := mustRead(t, readPod, parse[*pb.PodSpec](t, `name: "p" volumes {id: "v" access: VOLUME_ACCESS_`+name+`}`))
		wantEqual(t, name, pod.Spec.Volumes[0].Access, want)
	}
	for name, want := range map[string]model.PressureKind{"MEMORY": model.MemoryPressure, "DISK": model.DiskPressure, "PID": model.PIDPressure} {
		beat := mustRead(t, wire.HeartbeatFromProto, parse[*pb.NodeHeartbeat](t, `node {name: "n"} pressures {kind: PRESSURE_KIND_`+name+`}`))
		wantEqual(t, name, beat.Pressures[0].Kind, want)
	}
}

func TestEnumsOfRepliesKeepTheirMeaning(t *testing.T) {
	for want, reason := range map[string]model.EvictionReason{
		"PREEMPTED": model.Preempted, "REPLACED": model.Replaced, "DRAINED": model.Drained, "TAINTED": model.Tainted,
		"NODE_SILENT": model.NodeSilent, "NODE_PRESSURE": model.NodePressure, "STRAY": model.Stray,
		"RECLAIMED": model.Reclaimed, "GROUP_BROKEN": model.GroupBroke, "DEVICE_UNHEALTHY": model.DeviceUnhealthy, "MOVED": model.Moved,
	} {
		pod := &model.Pod{Spec: &model.PodSpec{}, Status: model.Status{Eviction: &model.Eviction{Reason: reason}}}
		wantEqual(t, want, wire.PlacementToProto(pod).GetEviction().GetReason().String(), "EVICTION_REASON_"+want)
	}
	for want, cause := range map[string]model.WaitCause{
		"TURN": model.WaitTurn, "NO_NODE_FITS": model.WaitNoNodeFits, "NOMINATED": model.WaitNominated,
		"GATED": model.WaitGated, "PAUSED": model.WaitPaused, "UNSYNCED": model.WaitUnsynced,
		"QUOTA": model.WaitQuota, "GROUP": model.WaitGroup,
	} {
		wantEqual(t, want, wire.PodToProto(&model.Pod{Spec: &model.PodSpec{}}, model.Wait{Cause: cause}).GetPendingCause().String(), "PENDING_CAUSE_"+want)
	}
	for want, state := range map[string]model.MoveState{
		"PLANNED": model.MovePlanned, "EVICTING": model.MoveEvicting, "BLOCKED": model.MoveBlocked, "STAYS": model.MoveStays,
	} {
		wantEqual(t, want, wire.MoveToProto(model.Move{State: state}).GetState().String(), "DRAIN_MOVE_STATE_"+want)
	}
	for want, removal := range map[string]core.Removal{
		"RELEASED": core.RemovalReleased, "REJECTED": core.RemovalRejected, "NOT_PLACED": core.RemovalNotPlaced,
		"WAIT_DEADLINE": core.RemovalWaitDeadline, "NOT_LISTED": core.RemovalNotListed,
	} {
		wantEqual(t, want, wire.RemovalToProto(removal).String(), "REMOVAL_REASON_"+want)
	}
	for want, state := range map[string]model.GroupState{
		"PENDING": model.GroupPending, "PLACED": model.GroupPlaced, "BROKEN": model.GroupBroken, "STOPPING": model.GroupStopping,
	} {
		wantEqual(t, want, wire.GroupToProto(model.GroupStatus{State: state}).GetState().String(), "GROUP_STATE_"+want)
	}
	for state := range model.Evicting + 1 {
		wantEqual(t, state.String(), wire.StateToProto(state).String(), "POD_STATE_"+strings.ToUpper(state.String()))
	}
}

func wantEqual[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func TestEachRefusalHasAReasonOfItsOwnAndACode(t *testing.T) {
	seen := map[pb.ErrorReason]bool{pb.ErrorReason_ERROR_REASON_UNSPECIFIED: true}
	for reason := core.InvalidField; reason <= core.GroupNotFound; reason++ {
		item := wire.ErrorToProto(&core.Error{Reason: reason})
		if code := codes.Code(item.GetCode()); seen[item.GetReason()] || code == codes.OK || code == codes.Unknown {
			t.Errorf("reason %d became %v", reason, item)
		}
		seen[item.GetReason()] = true
	}
	wantEqual(t, "an unknown reason", codes.Code(wire.ErrorToProto(&core.Error{Reason: 200}).GetCode()), codes.Unknown)
}
