//go:build unix

package main

import (
	"context"
	"fmt"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/testing/protocmp"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

func TestAKilledServerLosesNothingThatItAcknowledged(t *testing.T) {
	const kills, callers, callsPerLife = 5, 8, 300
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	dir := t.TempDir()
	promised := ledger{pods: map[string]promise{}}
	var live follower

	s := serve(ctx, t, dir)
	_, err := pb.NewNodeServiceClient(s.conn).RegisterNodes(ctx, &pb.RegisterNodesRequest{
		Nodes: []*pb.NodeSpec{{Name: "a"}, {Name: "b"}, {Name: "c"}},
	})
	check(t, err)
	check(t, live.follow(ctx, s, 1))
	origin := live.cursor

	for life := range kills {
		var running sync.WaitGroup
		untilKilled := func(work func() error) {
			running.Go(func() {
				if err := work(); status.Code(err) != codes.Unavailable {
					t.Errorf("life %d: %v", life, err)
					cancel()
				}
			})
		}
		untilKilled(func() error { return live.follow(ctx, s, forEver) })
		for caller := range callers {
			untilKilled(func() error { return promised.load(ctx, s, fmt.Sprintf("p%d-%d", life, caller)) })
		}
		for ctx.Err() == nil && promised.calls() < (life+1)*callsPerLife {
			time.Sleep(time.Millisecond)
		}
		s.end(os.Kill)
		running.Wait()
		check(t, ctx.Err())

		s = serve(ctx, t, dir)
		var fresh follower
		check(t, fresh.follow(ctx, s, 1))
		promised.audit(t, fresh.pods)
	}

	// The watch that was cut off at each kill has seen just what one that was never cut off sees.
	var fresh follower
	check(t, fresh.follow(ctx, s, 1))
	replay := follower{cursor: origin, pods: map[string]*pb.Placement{}}
	check(t, replay.follow(ctx, s, fresh.revision))
	check(t, live.follow(ctx, s, fresh.revision))
	if diff := cmp.Diff(replay.events, live.events); diff != "" {
		t.Errorf("events (-replayed +live):\n%s", diff)
	}
	if diff := cmp.Diff(fresh.pods, live.pods, protocmp.Transform()); diff != "" {
		t.Errorf("pods (-snapshot +followed):\n%s", diff)
	}
	t.Logf("%d calls, %d events, %d pods left", promised.calls(), len(live.events), len(live.pods))
}

// A promise is what the server has acknowledged of one pod.
type promise struct {
	placement *pb.Placement
	// A release that was asked for may have happened. One that was acknowledged must have.
	releaseAsked, released bool
}

// A ledger holds the promises, by the pod's name.
type ledger struct {
	mu           sync.Mutex
	pods         map[string]promise
	acknowledged int
}

func (l *ledger) calls() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.acknowledged
}

func (l *ledger) note(p promise) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.pods[p.placement.GetName()] = p
	if p.releaseAsked == p.released {
		l.acknowledged++
	}
}

// load places and confirms pods, and releases every other one, until a call fails.
func (l *ledger) load(ctx context.Context, s server, prefix string) error {
	client := pb.NewPodServiceClient(s.conn)
	for i := 0; ; i++ {
		ref := &pb.PodRef{Name: fmt.Sprint(prefix, "-", i), Uid: "uid"}
		placement, err := only(client.PlacePods(ctx, &pb.PlacePodsRequest{
			Items: []*pb.PodToPlace{{Pod: &pb.PodSpec{Name: ref.GetName(), Uid: ref.GetUid()}}},
		}))
		if err != nil {
			return err
		}
		l.note(promise{placement: placement})

		placement, err = only(client.ReportPods(ctx, &pb.ReportPodsRequest{
			Reports: []*pb.PodReport{{Pod: ref, AssignmentId: placement.GetAssignmentId(), Outcome: pb.Outcome_OUTCOME_RUNNING}},
		}))
		if err != nil {
			return err
		}
		l.note(promise{placement: placement})

		if i%2 == 0 {
			l.note(promise{placement: placement, releaseAsked: true})
			if _, err := only(client.ReleasePods(ctx, &pb.ReleasePodsRequest{Releases: []*pb.PodRelease{{Pod: ref}}})); err != nil {
				return err
			}
			l.note(promise{placement: placement, releaseAsked: true, released: true})
		}
	}
}

// only returns the outcome of a call with one item.
func only[Reply interface{ GetResults() []*pb.PodResult }](reply Reply, err error) (*pb.Placement, error) {
	if err != nil {
		return nil, err
	}
	result := reply.GetResults()[0]
	if result.GetError() != nil {
		return nil, fmt.Errorf("refused: %v", result.GetError())
	}
	return result.GetPlacement(), nil
}

func (l *ledger) audit(t *testing.T, pods map[string]*pb.Placement) {
	t.Helper()
	holders := map[int64]string{}
	for name, p := range l.pods {
		want, got := p.placement, pods[name]
		switch {
		case got == nil && p.releaseAsked:
		case p.released:
			t.Errorf("%s was released, and is back", name)
		case got.GetNode() != want.GetNode() || got.GetAssignmentId() != want.GetAssignmentId() ||
			got.GetState() < want.GetState() || got.GetVersion() < want.GetVersion():
			t.Errorf("%s was acknowledged as %v, and is now %v", name, want, got)
		}
		if other, taken := holders[want.GetAssignmentId()]; taken {
			t.Errorf("%s and %s were given the same assignment id", name, other)
		}
		holders[want.GetAssignmentId()] = name
	}
}

const forEver = 1<<63 - 1

// A follower keeps a copy of the placements, by a watch that it resumes from its cursor.
type follower struct {
	cursor   string
	revision int64
	pods     map[string]*pb.Placement
	events   []string // since its snapshot
}

// follow reads until it has seen a revision, or the stream breaks.
func (f *follower) follow(ctx context.Context, s server, until int64) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := pb.NewPlacementServiceClient(s.conn).WatchPlacements(ctx, &pb.WatchPlacementsRequest{Cursor: f.cursor})
	if err != nil {
		return err
	}
	var unit []*pb.PlacementEvent
	for f.revision < until {
		message, err := stream.Recv()
		if err != nil {
			return err
		}
		if message.GetResetReason() != pb.ResetReason_RESET_REASON_UNSPECIFIED {
			return fmt.Errorf("the watch was reset: %v", message.GetResetReason())
		}
		if unit = append(unit, message.GetEvents()...); message.GetCursor() == "" {
			continue
		}
		if message.GetSnapshot() {
			f.pods = map[string]*pb.Placement{}
		}
		for _, event := range unit {
			p := event.GetPlacement()
			if p.GetVersion() <= f.revision {
				return fmt.Errorf("after revision %d came %v", f.revision, event)
			}
			if f.pods[p.GetName()] = p; event.GetRemoval() != pb.RemovalReason_REMOVAL_REASON_UNSPECIFIED {
				delete(f.pods, p.GetName())
			}
			if !message.GetSnapshot() {
				f.events = append(f.events, fmt.Sprint(p.GetVersion(), " ", p.GetName(), " ", p.GetState(), " ", event.GetRemoval()))
			}
		}
		unit, f.cursor, f.revision = nil, message.GetCursor(), message.GetRevision()
	}
	return nil
}
