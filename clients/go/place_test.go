package berth_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	berth "github.com/berth-scheduler/berth/clients/go"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/wire"
)

func TestPlaceGivesANodeOrAReason(t *testing.T) {
	s := newServer(t)
	s.addNodes("n1")
	client := s.dial()
	placement, err := client.Place(s.ctx, 0, pod("fits", "3"))
	if err != nil || placement.GetNode() != "n1" {
		t.Errorf("the first pod got %v, %v", placement, err)
	}
	placement, err = client.Place(s.ctx, 0, pod("too-late", "3"))
	if placement != nil || !errors.Is(err, berth.ErrNoNodeFits) || errors.Is(err, berth.ErrPodExists) || !strings.Contains(err.Error(), "too little cpu") {
		t.Errorf("the second pod got %v, %v", placement, err)
	}
	wantNames(t, s.podNames(), "fits")
}

func TestPlaceAllKeepsThePlacementsBesideARefusal(t *testing.T) {
	s := newServer(t)
	s.addNodes("n1")
	results, err := s.dial().PlaceAll(s.ctx, 0, pod("fits", "3"), pod("too-late", "3"))
	refusals, _ := errors.AsType[berth.BatchError](err)
	if len(refusals) != 1 || refusals[0].Index != 1 || !errors.Is(err, berth.ErrNoNodeFits) || results[0].GetPlacement().GetNode() != "n1" {
		t.Errorf("got %v, %v", results, err)
	}
	wantNames(t, s.podNames(), "fits")
}

func TestPlaceFindsItsPlacementAfterALostReply(t *testing.T) {
	s := newServer(t)
	s.addNodes("n1")
	results, err := s.dial(loseReply(placePods, 1, errCutOff)).PlaceAll(s.ctx, 0, pod("web", "4"))
	accepted(t, results, err)
	if got := results[0]; got.GetPlacement().GetNode() != "n1" || got.GetCreated() {
		t.Errorf("the retry gave %v, want the placement that the first call made", got)
	}
}

func TestPlaceWaitsForRoomAcrossARestart(t *testing.T) {
	s := newServer(t)
	client := s.dial()
	var placing errgroup.Group
	var results []*pb.PodResult
	placing.Go(func() (err error) {
		results, err = client.PlaceAll(s.ctx, time.Hour, pod("web", "1"))
		return err
	})
	for next := watch(t, s.ctx, client, ""); len(next().Events) == 0; {
		continue // until the pod waits
	}
	s.stop()
	s.start()
	s.addNodes("n1")
	check(t, placing.Wait())
	if results[0].GetPlacement().GetNode() != "n1" {
		t.Errorf("got %v", results[0])
	}
}

func TestAFailedPlaceReleasesTheUIDsThatItMade(t *testing.T) {
	s := newServer(t)
	s.addNodes("n1")
	ctx, cancel := context.WithCancel(s.ctx)
	defer cancel()
	client := s.dial(afterEach(placePods, func(int, error) error {
		wantNames(t, s.podNames(), "made", "own")
		cancel()
		return status.FromContextError(ctx.Err()).Err()
	}))
	_, err := client.PlaceAll(ctx, 0, pod("made", "1"), &pb.PodSpec{Name: "own", Uid: "mine"})
	wantCode(t, err, codes.Canceled)
	wantNames(t, s.podNames(), "own")
}

func TestAFailedPlaceKeepsThePodsThatItReturns(t *testing.T) {
	s := newServer(t)
	s.addNodes("n1")
	pods := append(numbered("web", wire.MaxBatchItems+1), &pb.PodSpec{Name: "with-uid", Uid: "mine"})
	results, err := s.dial(loseReply(placePods, 2, status.Error(codes.Internal, "broken"))).PlaceAll(s.ctx, 0, pods...)
	wantCode(t, err, codes.Internal)
	var want []string
	for _, result := range results {
		want = append(want, result.GetPlacement().GetName())
	}
	if len(want) != wire.MaxBatchItems {
		t.Fatalf("got %d results, want those of the first call", len(want))
	}
	wantNames(t, s.podNames(), append(want, "with-uid")...)
}

func TestPlaceSaysIfItCannotRelease(t *testing.T) {
	s := newServer(t)
	s.stop()
	_, err := s.dial(berth.WithRetryTime(0)).Place(s.ctx, 0, pod("web", "1"))
	wantCode(t, err, codes.Unavailable)
	if !strings.Contains(err.Error(), "could not be released") {
		t.Errorf("got %q", err)
	}
}

func TestPlaceAgainRejectsOnceAndGivesAnotherNode(t *testing.T) {
	s := newServer(t)
	s.addNodes("n1", "n2")
	client := s.dial(loseReply(placePods, 2, errCutOff))
	web := pod("web", "1")
	first, err := client.Place(s.ctx, 0, web)
	check(t, err)

	next, err := client.PlaceAgain(s.ctx, time.Minute, web, first, pb.RejectionCause_REJECTION_CAUSE_NODE_FAULT, "no disk")
	check(t, err)
	if next.GetNode() == first.GetNode() || next.GetUid() != first.GetUid() || next.GetRejections() != 1 {
		t.Errorf("after %v came %v", first, next)
	}
	if web.GetUid() != "" {
		t.Errorf("the caller's pod became %v", web)
	}
}
