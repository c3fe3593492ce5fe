package berth_test

import (
	"errors"
	"testing"

	"google.golang.org/grpc/codes"

	berth "github.com/berth-scheduler/berth/clients/go"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

func TestReportsTakeAPodThroughItsLife(t *testing.T) {
	s := newServer(t)
	s.addNodes("n1", "n2")
	client := s.dial()
	mirror := s.mirror(client, nil)
	web := &pb.Placement{}
	await := func(state pb.PodState) {
		t.Helper()
		version := web.GetVersion()
		check(t, mirror.Wait(s.ctx, func() bool {
			web = mirror.Get("", "web")
			return web.GetVersion() > version && web.GetState() == state
		}))
	}
	done := func(_ any, err error) { t.Helper(); check(t, err) }

	s.submit(pod("web", "1"))
	await(pb.PodState_POD_STATE_ASSIGNED)
	rejected := web
	done(client.Reject(s.ctx, pb.RejectionCause_REJECTION_CAUSE_NODE_FAULT, "no disk", web))
	await(pb.PodState_POD_STATE_ASSIGNED)
	if got, err := client.GetPod(s.ctx, "", "web"); err != nil || got.GetLastRejection() != "no disk" {
		t.Errorf("after a rejection: %v, %v", got, err)
	}
	if _, err := client.Confirm(s.ctx, rejected); !errors.Is(err, berth.ErrStaleAssignment) {
		t.Errorf("confirming the old assignment gave %v", err)
	}
	done(client.Confirm(s.ctx, web))
	await(pb.PodState_POD_STATE_RUNNING)

	done(client.Nodes.DrainNodes(s.ctx, &pb.DrainNodesRequest{Nodes: []*pb.NodeRef{{Name: web.GetNode()}}, Force: true}))
	await(pb.PodState_POD_STATE_EVICTING)
	done(client.Refuse(s.ctx, web))
	await(pb.PodState_POD_STATE_RUNNING)
	done(client.Stopped(s.ctx, web))
	await(pb.PodState_POD_STATE_ASSIGNED)
	done(client.RemoveNodes(s.ctx, &pb.NodeRef{Name: web.GetNode()}))
	await(pb.PodState_POD_STATE_LOST)
}

func TestRemoveNodesIsRetriedOnlyWithUIDs(t *testing.T) {
	s := newServer(t)
	for uid, want := range map[string]codes.Code{"": codes.Unavailable, "u1": codes.OK} {
		client := s.dial(loseReply(pb.NodeService_RemoveNodes_FullMethodName, 1, errCutOff))
		_, err := client.RemoveNodes(s.ctx, &pb.NodeRef{Name: "n1", Uid: uid})
		wantCode(t, err, want)
	}
}

func TestExplain(t *testing.T) {
	s := newServer(t)
	s.addNodes("n1")
	s.submit(pod("huge", "99"))
	client := s.dial(loseReply(pb.PlacementService_ExplainPod_FullMethodName, 1, errCutOff))
	if why, err := client.Explain(s.ctx, "", "huge"); err != nil || !why.GetNeverFits() {
		t.Errorf("Explain gave %v, %v", why, err)
	}
	if why, err := client.ExplainSpec(s.ctx, pod("small", "1")); err != nil || why.GetChosenNode() != "n1" {
		t.Errorf("ExplainSpec gave %v, %v", why, err)
	}
}
