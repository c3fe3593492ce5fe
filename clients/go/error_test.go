package berth_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"

	berth "github.com/berth-scheduler/berth/clients/go"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

func TestAFailedCallGivesAnError(t *testing.T) {
	s := newServer(t)
	client := s.dial()
	_, err := client.GetPod(s.ctx, "", "nobody")
	if wantCode(t, err, codes.NotFound); !errors.Is(err, berth.ErrPodNotFound) || berth.CallError(err) == nil {
		t.Errorf("GetPod gave %v", err)
	}

	_, explain := client.ExplainSpec(s.ctx, pod("web", "two"))
	for field, err := range map[string]error{"spec.requests.cpu": explain, "cursor": lastError(client.Watch(s.ctx, nil, "nonsense"))} {
		e, ok := errors.AsType[*berth.Error](err)
		if !ok || e.Field != field || !errors.Is(err, berth.ErrInvalidField) || strings.Count(err.Error(), field+": ") != 1 {
			t.Errorf("a bad %s gave %#v", field, err)
		}
	}
}

func TestAnEndedContextGivesItsOwnError(t *testing.T) {
	s := newServer(t)
	client := s.dial()
	cancelled, cancel := context.WithCancel(s.ctx)
	cancel()
	late, cancel := context.WithTimeout(s.ctx, 0)
	defer cancel()
	for _, ctx := range []context.Context{cancelled, late} {
		_, place := client.Place(ctx, 0, pod("web", "1"))
		_, mirror := client.StartMirror(ctx, nil)
		heartbeats := client.RunHeartbeats(ctx, berth.HeartbeatConfig{Nodes: []*pb.NodeSpec{beating("n1", "")}})
		for i, err := range []error{place, mirror, heartbeats, lastError(client.Watch(ctx, nil, ""))} {
			if !errors.Is(err, ctx.Err()) {
				t.Errorf("call %d gave %v, want %v", i, err, ctx.Err())
			}
		}
	}
}

func TestManyRefusalsMakeAShortMessage(t *testing.T) {
	s := newServer(t)
	_, err := s.dial().Submit(s.ctx, append(numbered("good", 1), make([]*pb.PodSpec, 6000)...)...)
	refusals, _ := errors.AsType[berth.BatchError](err)
	if len(refusals) != 6000 || refusals[5999].Index != 6000 {
		t.Fatalf("got %d refusals: %v", len(refusals), err)
	}
	if text := err.Error(); !strings.HasPrefix(text, "6000 items were refused; the first, at index 1: ") || len(text) > 200 {
		t.Errorf("got %.300q", text)
	}
}
