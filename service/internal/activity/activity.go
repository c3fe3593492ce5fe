// Package activity remembers how many pods a cluster has placed of late, and how quickly.
package activity

import (
	"math"
	"slices"
	"sync"
	"time"

	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/core/model"
)

const (
	// PeriodLength is the time that a Period sums up.
	PeriodLength = 2 * time.Second
	keptPeriods  = 300

	// Latencies are counted in buckets that grow by 12% each, from 10 µs to over a year.
	shortestLatency    = 10 * time.Microsecond
	bucketsPerDoubling = 6
	buckets            = 42 * bucketsPerDoubling
)

// Period is the placements of a short time.
type Period struct {
	Placements int
	P50, P99   time.Duration
}

// Log is the latest periods. The zero value is ready, and begins when it is first used.
type Log struct {
	mu        sync.Mutex
	ended     []Period
	began     time.Time // of the present period
	placed    int
	latencies [buckets]int
}

// Record counts the placements in revisions that have just become durable.
func (l *Log) Record(now time.Time, revisions []*core.Changes) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.advance(now)
	for _, revision := range revisions {
		for _, change := range revision.Pods {
			if change.Removal == 0 && isPlacement(change.Before, change.After) {
				l.placed++
				l.latencies[bucketOf(time.Duration(now.UnixNano()-int64(change.After.WaitingSince)))]++
			}
		}
	}
}

// isPlacement leaves out adopted pods, which are confirmed from the start.
func isPlacement(before, after *model.Pod) bool {
	return (after.State == model.Assigned || after.State == model.Running) && !after.Confirmed &&
		(before == nil || before.Assignment != after.Assignment)
}

// Periods returns those that have ended, oldest first.
func (l *Log) Periods(now time.Time) []Period {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.advance(now)
	return slices.Clone(l.ended)
}

func (l *Log) advance(now time.Time) {
	if l.began.IsZero() {
		l.began = now
	}
	passed := int(now.Sub(l.began) / PeriodLength)
	if passed <= 0 {
		return
	}
	l.ended = append(l.ended, Period{l.placed, l.percentile(50), l.percentile(99)})
	l.ended = append(l.ended, make([]Period, min(passed-1, keptPeriods))...)
	l.ended = l.ended[max(0, len(l.ended)-keptPeriods):]
	l.began, l.placed, l.latencies = l.began.Add(time.Duration(passed)*PeriodLength), 0, [buckets]int{}
}

func bucketOf(latency time.Duration) int {
	doublings := math.Log2(float64(max(latency, shortestLatency)) / float64(shortestLatency))
	return min(int(math.Round(doublings*bucketsPerDoubling)), buckets-1)
}

func (l *Log) percentile(percent int) time.Duration {
	seen := 0
	for bucket, count := range l.latencies {
		if seen += count; count > 0 && 100*seen >= percent*l.placed {
			return time.Duration(float64(shortestLatency) * math.Exp2(float64(bucket)/bucketsPerDoubling))
		}
	}
	return 0
}
