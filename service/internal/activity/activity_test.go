package activity

import (
	"math"
	"testing"
	"time"

	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/core/model"
)

var start = time.Unix(1_900_000_000, 0)

func revisionOf(statuses ...model.Status) []*core.Changes {
	changes := &core.Changes{Pods: make([]core.PodChange, len(statuses))}
	for i, status := range statuses {
		changes.Pods[i].After = &model.Pod{Status: status}
	}
	return []*core.Changes{changes}
}

func placedAfter(wait time.Duration) model.Status {
	return model.Status{State: model.Assigned, Assignment: 1, WaitingSince: model.Time(start.Add(-wait).UnixNano())}
}

func TestPercentilesAreWithinSevenPercent(t *testing.T) {
	for unit := 10 * time.Microsecond; unit < 24*time.Hour; unit += unit / 3 {
		var log Log
		for i := range 100 {
			log.Record(start, revisionOf(placedAfter(time.Duration(i+1)*unit)))
		}
		got := log.Periods(start.Add(PeriodLength))[0]
		if math.Abs(float64(got.P50)/float64(50*unit)-1) > 0.07 || math.Abs(float64(got.P99)/float64(99*unit)-1) > 0.07 {
			t.Fatalf("1 to 100 times %v gave %+v", unit, got)
		}
	}
}

func TestOnlyBerthsOwnPlacementsCount(t *testing.T) {
	var log Log
	autoConfirmed, adopted := placedAfter(0), placedAfter(0)
	autoConfirmed.State, adopted.State, adopted.Confirmed = model.Running, model.Running, true
	revisions := revisionOf(placedAfter(-time.Hour), autoConfirmed, adopted, model.Status{}, placedAfter(0))
	relabelled := &revisions[0].Pods[4]
	relabelled.Before = relabelled.After
	log.Record(start, revisions)
	if got := log.Periods(start.Add(PeriodLength))[0].Placements; got != 2 {
		t.Fatalf("counted %d placements, not 2", got)
	}
}

func TestQuietPeriodsAreEmptyAndOldOnesAreForgotten(t *testing.T) {
	var log Log
	log.Record(start, revisionOf(placedAfter(time.Second)))
	if got := log.Periods(start.Add(PeriodLength - 1)); len(got) != 0 {
		t.Fatalf("a period that has not ended gave %v", got)
	}
	if got := log.Periods(start.Add(3 * PeriodLength)); len(got) != 3 || got[0].Placements != 1 || got[2] != (Period{}) {
		t.Fatalf("three periods gave %v", got)
	}
	if got := log.Periods(start.Add(1000 * time.Hour)); len(got) != keptPeriods || got[0] != (Period{}) {
		t.Fatalf("a long quiet gave %d periods, from %v", len(got), got[0])
	}
}
