// Package overview sums a cluster up for the dashboard.
//
// All that grows with the cluster is read from an immutable view, off the writer. The writer is asked only
// why a few pods wait, one at a time. Callers share a survey for twenty times as long as it took to make,
// so that it costs the same however many are looking.
package overview

import (
	"context"
	"maps"
	"sync"
	"time"
	"weak"

	"golang.org/x/sync/semaphore"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/service/internal/activity"
	"github.com/berth-scheduler/berth/service/internal/engine"
)

const (
	restFactor = 20
	// A survey is at most maxLag behind. One of the present revision lasts maxAge, since reasons tell the time.
	maxLag = 5 * time.Second
	maxAge = 15 * time.Second
)

// Surveys keeps the latest survey of each cluster that is being looked at. The zero value is ready.
type Surveys struct {
	mu    sync.Mutex
	desks map[weak.Pointer[engine.Engine]]*desk
}

// A desk is where one cluster is surveyed, by one caller at a time.
type desk struct {
	turn    *semaphore.Weighted
	latest  *survey   // guarded by turn
	visited time.Time // guarded by Surveys.mu
}

// A survey never changes once it is made.
type survey struct {
	revision int64
	began    time.Time
	took     time.Duration
	fleet    *fleet
	backlog  *backlog
}

// Describe returns the overview of a cluster, with each node's figures for one resource.
func (s *Surveys) Describe(ctx context.Context, e *engine.Engine, resource string) (*pb.GetOverviewResponse, error) {
	found, err := s.deskOf(e).survey(ctx, e)
	if err != nil {
		return nil, err
	}
	reply := &pb.GetOverviewResponse{Revision: found.revision, PeriodSeconds: activity.PeriodLength.Seconds()}
	found.fleet.describe(reply, resource)
	found.backlog.describe(reply)
	for _, period := range e.Activity() {
		reply.Activity = append(reply.Activity, &pb.ActivityPeriod{
			Placements: int32(period.Placements), P50Seconds: float32(period.P50.Seconds()), P99Seconds: float32(period.P99.Seconds()),
		})
	}
	return reply, nil
}

func (s *Surveys) deskOf(e *engine.Engine) *desk {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.desks, func(_ weak.Pointer[engine.Engine], d *desk) bool { return time.Since(d.visited) > maxAge })
	if s.desks == nil {
		s.desks = map[weak.Pointer[engine.Engine]]*desk{}
	}
	key := weak.Make(e)
	if s.desks[key] == nil {
		s.desks[key] = &desk{turn: semaphore.NewWeighted(1)}
	}
	s.desks[key].visited = time.Now()
	return s.desks[key]
}

func (d *desk) survey(ctx context.Context, e *engine.Engine) (*survey, error) {
	if d.turn.Acquire(ctx, 1) != nil {
		return nil, context.Cause(ctx)
	}
	defer d.turn.Release(1)
	view, err := e.View(ctx)
	if err != nil {
		return nil, err
	}
	if d.latest != nil && d.latest.serves(view.Revision(), time.Now()) {
		return d.latest, nil
	}
	made := &survey{revision: view.Revision(), began: time.Now()}
	made.fleet = surveyFleet(view, e.Settings().Overcommit)
	if made.backlog, err = surveyBacklog(ctx, e, view); err != nil {
		return nil, err
	}
	made.took, d.latest = time.Since(made.began), made
	return made, nil
}

func (s *survey) serves(revision int64, now time.Time) bool {
	if revision == s.revision {
		return now.Sub(s.began) < maxAge
	}
	return now.Sub(s.began) < min(restFactor*s.took, maxLag)
}
