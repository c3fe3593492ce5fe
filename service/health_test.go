package service

import (
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core/model"
)

func beatingNode(name string) *pb.NodeSpec {
	return &pb.NodeSpec{Name: name, Heartbeats: true, Allocatable: labels{"cpu": "8", "memory": "8Gi"}}
}

func beatOf(name string, pressures ...*pb.Pressure) *pb.NodeHeartbeat {
	return &pb.NodeHeartbeat{Node: &pb.NodeRef{Name: name}, Pressures: pressures}
}

func (r *rig) sendHeartbeats(beats ...*pb.NodeHeartbeat) *pb.HeartbeatResponse {
	r.t.Helper()
	return call(r, r.Heartbeat, &pb.HeartbeatRequest{Heartbeats: beats})
}

func TestAHeartbeatAdvancesNoRevision(t *testing.T) {
	r := newRig(t)
	revision := call(r, r.RegisterNodes, &pb.RegisterNodesRequest{Nodes: []*pb.NodeSpec{beatingNode("n"), node("mute", "1")}}).GetRevision()
	for _, load := range []float64{0.25, 0.5} {
		beat := beatOf("n")
		beat.Numbers = map[string]float64{"load": load}
		reply := r.sendHeartbeats(beatOf(""), beat, beatOf("mute"), beatOf("absent"))
		equal(t, "errors", each(reply.GetResults(), func(h *pb.HeartbeatResult) pb.ErrorReason { return h.GetError().GetReason() }), []pb.ErrorReason{
			pb.ErrorReason_ERROR_REASON_INVALID_FIELD, 0, pb.ErrorReason_ERROR_REASON_WRONG_STATE, pb.ErrorReason_ERROR_REASON_NODE_NOT_FOUND,
		})
		equal(t, "revision", reply.GetRevision(), revision)
		equal(t, "live numbers", r.node("n").GetLiveNumbers(), beat.GetNumbers())
		equal(t, "listed live numbers", call(r, r.ListNodes, &pb.ListNodesRequest{}).GetNodes()[1].GetLiveNumbers(), beat.GetNumbers())
	}
	r.restart()
	equal(t, "live numbers after a restart", r.node("n").GetLiveNumbers(), nil)
}

func TestASilentNodeLosesItsPodsAndStaysSilentAcrossARestart(t *testing.T) {
	r := newRig(t)
	version := r.register(beatingNode("failing"), beatingNode("sound"))[0].GetVersion()
	held := adopted(pod("held", "1"), "failing")
	held.DoNotEvict = true
	r.submit(adopted(pod("p", "1"), "failing"), held)
	r.configure(&pb.ClusterSettings{HeartbeatTimeout: durationpb.New(time.Second), SilenceToleration: durationpb.New(0)})
	r.eventually("the pod was evicted", func() bool {
		r.sendHeartbeats(beatOf("sound"))
		return r.placement("p").GetEviction().GetReason() == pb.EvictionReason_EVICTION_REASON_NODE_SILENT
	})
	health := r.node("failing").GetHealth()
	waited := health.GetUnreachableTime().AsTime().Sub(health.GetSilentTime().AsTime())
	equal(t, "the grace after a start follows the new timeout", waited < model.DefaultSettings().HeartbeatTimeout/2, true)
	r.configure(&pb.ClusterSettings{HeartbeatTimeout: durationpb.New(time.Hour)})
	r.sendHeartbeats(beatOf("sound"))

	r.restartUnchanged()
	failing := r.node("failing")
	equal(t, "silent", failing.GetHealth().GetSilentTime().IsValid(), true)
	equal(t, "version", failing.GetVersion(), version)
	equal(t, "silent nodes", r.counts().GetSilentNodes(), 1)
	equal(t, "endpoints", r.endpointsOf(&pb.ListEndpointsRequest{}), []string{"held 0 not ready", "p 0 not ready"})
	r.sendHeartbeats(beatOf("failing"))
	equal(t, "first endpoint", r.endpointsOf(&pb.ListEndpointsRequest{})[0], "held 0")
	equal(t, "health", r.node("failing").GetHealth(), &pb.NodeHealth{})
}

func TestPressureNamesThePodsToEvictAndOutlivesARestart(t *testing.T) {
	r := newRig(t)
	r.register(beatingNode("n"))
	modest, greedy := adopted(pod("modest", "1"), "n"), adopted(pod("greedy", "1"), "n")
	modest.Requests["memory"], greedy.Requests["memory"] = "4Gi", "1Gi"
	r.submit(modest, greedy)
	reply := r.sendHeartbeats(beatOf("n", &pb.Pressure{
		Kind: pb.PressureKind_PRESSURE_KIND_MEMORY, Excess: "1Gi",
		Usage: []*pb.PodUsage{{Pod: named("modest"), Amount: "3Gi"}, {Pod: named("greedy"), Amount: "2Gi"}},
	}))
	equal(t, "results", reply.GetResults(), []*pb.HeartbeatResult{{Evicting: []*pb.PodRef{fullRef("greedy")}}})
	r.restartUnchanged()
	r.awaitEviction("greedy", pb.EvictionReason_EVICTION_REASON_NODE_PRESSURE)
	equal(t, "pressures", r.node("n").GetHealth().GetPressures(), []pb.PressureKind{pb.PressureKind_PRESSURE_KIND_MEMORY})
}

func TestANodeThatKeepsFailingIsSetAside(t *testing.T) {
	r := newRig(t)
	r.register(node("n", "1"))
	for _, p := range numbered("p", 3, smallPod) {
		rejection := reportOf(r.place(p), pb.Outcome_OUTCOME_REJECTED)
		rejection.Rejection = &pb.Rejection{Cause: pb.RejectionCause_REJECTION_CAUSE_NODE_FAULT, Message: "no runtime"}
		r.report(rejection)
	}
	health := r.node("n").GetHealth()
	equal(t, "set aside", health.GetSetAsideUntil().IsValid(), true)
	r.restart()
	health = r.node("n").GetHealth()
	equal(t, "faults", health.GetFaults(), 3)
	equal(t, "last fault", health.GetLastFault(), "no runtime")
}
