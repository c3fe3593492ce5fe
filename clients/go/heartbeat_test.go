package berth_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc/codes"

	berth "github.com/berth-scheduler/berth/clients/go"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

func beating(name, uid string) *pb.NodeSpec {
	return berth.Node{Name: name, UID: uid, Heartbeats: true}.Spec()
}

func (s *server) awaitLoad(node string) {
	s.t.Helper()
	for client := s.dial(); ; time.Sleep(time.Millisecond) {
		check(s.t, s.ctx.Err())
		if response, _ := client.Nodes.GetNode(s.ctx, &pb.GetNodeRequest{Name: node}); response.GetNode().GetLiveNumbers()["load"] == 0.5 {
			return
		}
	}
}

func TestHeartbeatsOutliveOutagesRemovalsAndRefusedNodes(t *testing.T) {
	s := newServer(t)
	client := s.dial()
	_, err := client.RegisterNodes(s.ctx, beating("replaced", "old"), beating("replaced", "new"))
	check(t, err)
	ctx, cancel := context.WithCancel(s.ctx)
	defer cancel()
	heard := make(chan error)
	var loop errgroup.Group
	loop.Go(func() error {
		return client.RunHeartbeats(ctx, berth.HeartbeatConfig{
			Nodes:    []*pb.NodeSpec{beating("n1", ""), beating("replaced", "old")},
			Interval: 5 * time.Millisecond,
			Measure:  func(beat *pb.NodeHeartbeat) { beat.Numbers = map[string]float64{"load": 0.5} },
			OnError: func(err error) {
				select {
				case heard <- err:
				default:
				}
			},
		})
	})
	hear := func() error {
		select {
		case err := <-heard:
			return err
		case <-s.ctx.Done():
			return s.ctx.Err()
		}
	}
	s.awaitLoad("n1")
	if refusals, _ := errors.AsType[berth.BatchError](hear()); len(refusals) != 1 || refusals[0].Index != 1 {
		t.Errorf("heard %v, want that the second node was replaced", refusals)
	}
	s.stop()
	for berth.CallError(hear()) == nil {
		continue // until the outage
	}
	s.start()
	s.awaitLoad("n1")
	_, err = s.dial().RemoveNodes(s.ctx, &pb.NodeRef{Name: "n1"})
	check(t, err)
	s.awaitLoad("n1")
	cancel()
	wantCode(t, loop.Wait(), codes.Canceled)
}

func TestHeartbeatsThatCannotWorkStop(t *testing.T) {
	s := newServer(t)
	one, closed := []*pb.NodeSpec{beating("n1", "")}, s.dial()
	check(t, closed.Close())
	run := func(client *berth.Client, nodes ...*pb.NodeSpec) error {
		return client.RunHeartbeats(s.ctx, berth.HeartbeatConfig{Nodes: nodes})
	}
	for want, err := range map[string]error{
		"is empty":           run(s.dial()),
		"set its Heartbeats": run(s.dial(), &pb.NodeSpec{Name: "n1"}),
		"is negative":        s.dial().RunHeartbeats(s.ctx, berth.HeartbeatConfig{Nodes: one, Interval: -1}),
		"allocatable.cpu":    run(s.dial(), berth.Node{Name: "n1", CPU: "two", Heartbeats: true}.Spec()),
		"elsewhere":          run(s.dial(berth.WithCluster("elsewhere")), one...),
		"closing":            run(closed, one...),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
