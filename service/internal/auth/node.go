package auth

import (
	"cmp"
	"fmt"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/service/internal/rpc"
)

// registersItself lets the node join no source, in whose resyncs it would count as a removal.
func (s *scope) registersItself(r *pb.RegisterNodesRequest) error {
	r.Source = ""
	return each("nodes", r.GetNodes(), func(spec *pb.NodeSpec) error { return s.checkNode(spec.GetName()) })
}

func (s *scope) beatsForItself(r *pb.HeartbeatRequest) error {
	return each("heartbeats", r.GetHeartbeats(), func(beat *pb.NodeHeartbeat) error { return s.checkNode(beat.GetNode().GetName()) })
}

func (s *scope) getsItself(r *pb.GetNodeRequest) error { return s.checkNode(r.GetName()) }

func (s *scope) picksOwnNode(r filtered) error {
	if r.GetFilter().GetNode() != s.node {
		return fmt.Errorf("a node may see only its own pods; set filter.node to %q", s.node)
	}
	return nil
}

// pinReports leaves it to the scheduler to check where each pod is, in the same step as the report.
func (s *scope) pinReports(r *pb.ReportPodsRequest) error {
	return each("reports", r.GetReports(), func(report *pb.PodReport) error { return s.pin(&report.OnlyOnNode) })
}

func (s *scope) pinReleases(r *pb.ReleasePodsRequest) error {
	return each("releases", r.GetReleases(), func(release *pb.PodRelease) error { return s.pin(&release.OnlyOnNode) })
}

func (s *scope) pin(onlyOnNode *string) error {
	*onlyOnNode = cmp.Or(*onlyOnNode, s.node)
	return s.checkNode(*onlyOnNode)
}

func (s *scope) checkNode(name string) error {
	if name != s.node {
		return fmt.Errorf("it is the node %q, not %.64q; name only its own", s.node, name)
	}
	return nil
}

// hideConflicts drops sentences that can name pods on other nodes.
func hideConflicts(_ *scope, reply any, err error) error {
	if err == nil {
		if usage := reply.(*pb.GetNodeResponse).GetNode().GetUsage(); usage != nil {
			usage.Conflicts = nil
		}
	}
	return err
}

// hidePodElsewhere gives one answer for a pod that is on another node, has another uid or does not exist.
func hidePodElsewhere(s *scope, reply any, err error) error {
	if err == nil {
		if placement := reply.(*pb.GetPodResponse).GetPod().GetPlacement(); placement.GetNode() == s.node {
			s.censorPlacement(placement)
			s.censorHistory(reply.(*pb.GetPodResponse).GetHistory())
			return nil
		}
	} else if !hasReason(err, pb.ErrorReason_ERROR_REASON_POD_NOT_FOUND, pb.ErrorReason_ERROR_REASON_UID_MISMATCH) {
		return err
	}
	return rpc.Error(codes.NotFound, pb.ErrorReason_ERROR_REASON_POD_NOT_FOUND,
		fmt.Sprintf("there is no such pod on %s; if a copy is running, stop it", s.node))
}

func hasReason(err error, reasons ...pb.ErrorReason) bool {
	for _, detail := range status.Convert(err).Details() {
		for _, reason := range reasons {
			if info, ok := detail.(interface{ GetReason() string }); ok && "ERROR_REASON_"+info.GetReason() == reason.String() {
				return true
			}
		}
	}
	return false
}

// hideOtherNodes keeps from a node where its pods went, and who is coming for their room.
func hideOtherNodes(s *scope, reply any, err error) error {
	if err != nil {
		return err
	}
	switch reply := reply.(type) {
	case interface{ GetResults() []*pb.PodResult }:
		for _, result := range reply.GetResults() {
			result.Placement = s.censorPlacement(result.GetPlacement())
		}
	case *pb.ListPodsResponse:
		for _, pod := range reply.GetPods() {
			pod.Placement = s.censorPlacement(pod.GetPlacement())
		}
	case *pb.WatchPlacementsResponse:
		for _, event := range reply.GetEvents() {
			if event.GetPlacement().GetNode() != s.node {
				event.Message = ""
			}
			event.Placement = s.censorPlacement(event.GetPlacement())
		}
	}
	return nil
}

func (s *scope) censorPlacement(p *pb.Placement) *pb.Placement {
	if p == nil {
		return nil
	}
	if p.GetNode() != s.node {
		return &pb.Placement{Namespace: p.GetNamespace(), Name: p.GetName(), Uid: p.GetUid(), State: p.GetState(), Version: p.GetVersion()}
	}
	switch p.GetEviction().GetReason() {
	case pb.EvictionReason_EVICTION_REASON_PREEMPTED, pb.EvictionReason_EVICTION_REASON_REPLACED, pb.EvictionReason_EVICTION_REASON_RECLAIMED:
		p.Eviction.Message = "another pod needs its room"
	case pb.EvictionReason_EVICTION_REASON_GROUP_BROKEN:
		p.Eviction.Message = "its group has fallen below its minimum"
	case pb.EvictionReason_EVICTION_REASON_MOVED:
		p.Eviction.Message, p.Eviction.Destination = "it is being moved", ""
	default:
	}
	return p
}
