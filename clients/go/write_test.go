package berth_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	berth "github.com/berth-scheduler/berth/clients/go"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/wire"
)

const (
	submitPods  = pb.PodService_SubmitPods_FullMethodName
	placePods   = pb.PodService_PlacePods_FullMethodName
	reportPods  = pb.PodService_ReportPods_FullMethodName
	releasePods = pb.PodService_ReleasePods_FullMethodName
)

func TestSubmitSplitsWhatOneCallCannotTake(t *testing.T) {
	large := numbered("large", wire.MaxRequestBytes/wire.MaxAnnotationBytes+1)
	for _, pod := range large {
		pod.Annotations = map[string]string{"script": strings.Repeat("x", wire.MaxAnnotationBytes)}
	}
	for name, pods := range map[string][]*pb.PodSpec{"too many": numbered("small", wire.MaxBatchItems+1), "too large": large} {
		t.Run(name, func(t *testing.T) {
			s := newServer(t)
			calls := 0
			client := s.dial(afterEach(submitPods, func(call int, err error) error { calls = call; return err }))
			results, err := client.Submit(s.ctx, pods...)
			accepted(t, results, err)
			listed := s.podNames()
			if calls != 2 || len(results) != len(pods) || len(listed) != len(pods) {
				t.Fatalf("%d pods took %d calls, and gave %d results and a list of %d", len(pods), calls, len(results), len(listed))
			}
			for i, pod := range pods {
				if got := results[i].GetPlacement().GetName(); got != pod.GetName() || listed[i] != got {
					t.Fatalf("pod %s has the result of %s, and is listed as %s", pod.GetName(), got, listed[i])
				}
			}
		})
	}
}

func TestAFailedWriteReturnsTheResultsBeforeIt(t *testing.T) {
	s := newServer(t)
	client := s.dial(loseReply(submitPods, 2, status.Error(codes.Internal, "broken")))
	results, err := client.Submit(s.ctx, numbered("web", wire.MaxBatchItems+1)...)
	wantCode(t, err, codes.Internal)
	if len(results) != wire.MaxBatchItems {
		t.Errorf("got %d results, want those of the first call", len(results))
	}
}

func TestOnlyNewPodsAreGivenUIDs(t *testing.T) {
	s := newServer(t)
	s.addNodes("n1")
	client := s.dial()
	pods := []*pb.PodSpec{pod("a", "1"), pod("b", "1"), {Name: "c", Uid: "mine"}, {Name: "d", Running: &pb.Running{Node: "n1"}}}
	results, err := client.Submit(s.ctx, pods...)
	accepted(t, results, err)

	uid := func(i int) string { return results[i].GetPlacement().GetUid() }
	if uid(0) == "" || uid(1) == "" || uid(0) == uid(1) || uid(2) != "mine" || uid(3) != "" {
		t.Errorf("got the uids %q, %q, %q and %q; want two new ones, mine and none", uid(0), uid(1), uid(2), uid(3))
	}
	if !proto.Equal(pods[0], pod("a", "1")) {
		t.Errorf("the caller's pod became %v", pods[0])
	}
	if node := collect(t, client.ListNodes(s.ctx, nil))[0]; node.GetSpec().GetUid() != "" {
		t.Errorf("the node was given a uid: %v", node)
	}
}

func TestWritesSurviveALostReply(t *testing.T) {
	s := newServer(t)
	client := s.dial(loseReply(pb.NodeService_RegisterNodes_FullMethodName, 1, errCutOff),
		loseReply(submitPods, 1, errCutOff), loseReply(reportPods, 1, errCutOff), loseReply(releasePods, 1, errCutOff))

	nodes, err := client.RegisterNodes(s.ctx, &pb.NodeSpec{Name: "n1"})
	accepted(t, nodes, err)
	results, err := client.Submit(s.ctx, &pb.PodSpec{Name: "web"})
	accepted(t, results, err)
	var placement *pb.Placement
	for next := watch(t, s.ctx, client, ""); placement.GetNode() == ""; {
		for _, event := range next().Events {
			placement = event.GetPlacement()
		}
	}
	results, err = client.Report(s.ctx,
		&pb.PodReport{Pod: berth.Ref(placement), AssignmentId: placement.GetAssignmentId(), Outcome: pb.Outcome_OUTCOME_REJECTED})
	accepted(t, results, err)
	if got := results[0].GetPlacement().GetRejections(); got != 1 {
		t.Errorf("one rejection was counted %d times", got)
	}
	results, err = client.Release(s.ctx, berth.Ref(placement))
	accepted(t, results, err)
	wantNames(t, s.podNames())
}

func TestAReleaseByNameSparesTheNextHolder(t *testing.T) {
	s := newServer(t)
	client := s.dial(afterEach(releasePods, func(call int, err error) error {
		if call > 1 {
			return err
		}
		results, err := s.dial().Submit(s.ctx, pod("web", "1"))
		accepted(t, results, err)
		return errCutOff
	}))
	_, err := client.Release(s.ctx, &pb.PodRef{Name: "web"})
	wantCode(t, err, codes.Unavailable)
	wantNames(t, s.podNames(), "web")
}

func TestAWriteWaitsForTheServerToComeBack(t *testing.T) {
	s := newServer(t)
	s.stop()
	client := s.dial(afterEach(submitPods, func(call int, err error) error {
		if call == 2 {
			wantCode(t, err, codes.Unavailable)
			s.start()
		}
		return err
	}))
	results, err := client.Submit(s.ctx, pod("web", "1"))
	accepted(t, results, err)
	wantNames(t, s.podNames(), "web")
}

func TestRetriesEnd(t *testing.T) {
	s := newServer(t)
	s.stop()
	for _, limit := range []time.Duration{0, time.Millisecond} {
		_, err := s.dial(berth.WithRetryTime(limit)).Submit(s.ctx, pod("web", "1"))
		wantCode(t, err, codes.Unavailable)
	}

	ctx, cancel := context.WithCancel(s.ctx)
	defer cancel()
	_, err := s.dial(afterEach(submitPods, func(_ int, err error) error { cancel(); return err })).Submit(ctx, pod("web", "1"))
	wantCode(t, err, codes.Canceled)
}

func TestAbridgedResultsAreCompleted(t *testing.T) {
	s := newServer(t)
	// Names of the greatest length make a full batch's results too large for one message.
	pods := numbered(strings.Repeat("n", wire.MaxNameBytes-len("-00000")), wire.MaxBatchItems)
	for _, pod := range pods {
		pod.Namespace = strings.Repeat("s", 300)
	}
	fetched := 0
	client := s.dial(afterEach(pb.PodService_GetPod_FullMethodName, func(call int, err error) error { fetched = call; return err }))
	results, err := client.Submit(s.ctx, pods...)
	accepted(t, results, err)
	if fetched == 0 {
		t.Fatal("no result was abridged")
	}
	for i, result := range results {
		if p := result.GetPlacement(); p.GetName() != pods[i].GetName() || p.GetUid() == "" {
			t.Fatalf("result %d is %v", i, p)
		}
	}
}

func TestRefusalsAreErrorsWithReasons(t *testing.T) {
	s := newServer(t)
	client := s.dial()
	results, err := client.Submit(s.ctx, pod("web", "1"), pod("bad", "two"), pod("web", "1"), nil)
	check(t, berth.CallError(err))
	for i, want := range []pb.ErrorReason{
		pb.ErrorReason_ERROR_REASON_UNSPECIFIED, pb.ErrorReason_ERROR_REASON_INVALID_FIELD,
		pb.ErrorReason_ERROR_REASON_POD_EXISTS, pb.ErrorReason_ERROR_REASON_INVALID_FIELD,
	} {
		if got := berth.Reason(berth.ResultError(results[i])); got != want {
			t.Errorf("item %d has the reason %v, want %v", i, got, want)
		}
	}
	check(t, berth.ResultError(results[0]))

	err = fmt.Errorf("deploying: %w", err)
	wantCode(t, err, codes.InvalidArgument)
	if item, ok := errors.AsType[*berth.Error](err); !ok || item.Field != "requests.cpu" {
		t.Errorf("the first refusal is %#v", item)
	}
	if text := err.Error(); !strings.Contains(text, `requests.cpu: "two" is not a quantity`) || !errors.Is(err, berth.ErrPodExists) {
		t.Errorf("a refusal is missing from %q", text)
	}

	_, err = client.Nodes.GetNode(s.ctx, &pb.GetNodeRequest{Name: "n1"})
	if got := berth.Reason(fmt.Errorf("looking: %w", err)); got != pb.ErrorReason_ERROR_REASON_NODE_NOT_FOUND {
		t.Errorf("%v has the reason %v", err, got)
	}
}
