// Package replay follows the times in a trace on a virtual clock, and measures how long pods wait and
// how well the nodes are used.
//
// A trace says when each pod came and how long it ran. When it starts is the scheduler's to decide, so a
// pod that waits ends later, and every profile has the same work to do.
package replay

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/berth-scheduler/berth/clients/cli/internal/files"
	"github.com/berth-scheduler/berth/clients/cli/internal/files/document"
	"github.com/berth-scheduler/berth/clients/cli/internal/files/intake"
	"github.com/berth-scheduler/berth/clients/cli/internal/files/short"
	"github.com/berth-scheduler/berth/internal/core/model"
)

const (
	// longest bounds every time in a trace, counted from 1970 or from its start.
	longest = 100 * 365 * 24 * time.Hour
	// forEver is the run time of a pod that never ends.
	forEver = time.Duration(math.MaxInt64)
)

// An entry is a pod of the trace.
type entry struct {
	place   string
	pod     *model.Pod
	arrival time.Duration // since the start
	runTime time.Duration
}

// A trace is pods in the order of their arrival.
type trace struct {
	entries []entry
	// start is when the first pod came, or zero if the times are not dates.
	start model.Time
}

// readTrace divides the gaps between arrivals by speedup.
func readTrace(bundle *files.Bundle, speedup float64) (*trace, error) {
	if len(bundle.Times) == 0 {
		return nil, errors.New("no pod in the files has a time, so there is nothing to replay; give pods a creation_time, and a deletion_time or run_time")
	}
	var notation notation
	spans, first := make([]span, len(bundle.Pods)), forEver
	for i, item := range bundle.Pods {
		var err error
		if spans[i], err = notation.span(bundle.Times[item.Model.Key]); err != nil {
			return nil, fmt.Errorf("%s: pod %q: %w", item.Place, item.Model.Name, err)
		}
		if spans[i].created != unset && item.Model.State == model.Pending {
			first = min(first, spans[i].created)
		}
	}
	t := &trace{entries: make([]entry, len(bundle.Pods))}
	switch {
	case first == forEver && notation.dated:
		return nil, errors.New("the times are dates, but no pending pod has a creation_time to start from; give one")
	case first == forEver:
		first = 0
	case notation.dated:
		t.start = model.Time(first)
	}
	for i, item := range bundle.Pods {
		s := spans[i]
		if s.created == unset || item.Model.State != model.Pending {
			s.created = first
			if item.Model.State != model.Pending {
				s.scheduled = unset
			}
		}
		t.entries[i] = entry{item.Place, item.Model, time.Duration(float64(s.created-first) / speedup), s.length()}
	}
	slices.SortStableFunc(t.entries, func(a, b entry) int { return cmp.Compare(a.arrival, b.arrival) })
	return t, nil
}

const unset = time.Duration(-1)

type span struct{ created, scheduled, deleted, runTime time.Duration }

func (s span) length() time.Duration {
	switch {
	case s.runTime != unset:
		return s.runTime
	case s.deleted != unset:
		return max(s.deleted-max(s.created, s.scheduled), 0)
	}
	return forEver
}

// notation holds a trace to one way of writing instants, since dates and offsets cannot be compared.
type notation struct {
	example string
	dated   bool
}

func (n *notation) span(times *intake.Times) (s span, err error) {
	times = cmp.Or(times, &intake.Times{})
	read := func(field, text string, parse func(string) (time.Duration, error)) time.Duration {
		if text == "" || err != nil {
			return unset
		}
		value, fault := parse(text)
		if fault != nil {
			err = fmt.Errorf("%s: %w", field, fault)
		}
		return value
	}
	s = span{
		created:   read("creation_time", times.Creation, n.instant),
		scheduled: read("scheduled_time", times.Scheduled, n.instant),
		deleted:   read("deletion_time", times.Deletion, n.instant),
		runTime:   read("run_time", times.Run, parseLength),
	}
	switch {
	case err != nil:
	case s.deleted != unset && s.runTime != unset:
		err = errors.New("run_time: cannot go with deletion_time; keep one of the two")
	case s.deleted != unset && s.deleted < max(s.created, s.scheduled):
		err = fmt.Errorf("deletion_time: %.40q is before the pod was created or scheduled; mend it, or leave it empty for a pod that never ends", times.Deletion)
	}
	return s, err
}

func (n *notation) instant(text string) (time.Duration, error) {
	var date timestamppb.Timestamp
	dated := short.ParseTime(text, &date) == nil
	value, err := parseLength(text)
	switch {
	case dated:
		if value = date.AsTime().Sub(time.Unix(0, 0)); value <= 0 || value > longest {
			return 0, fmt.Errorf("%.40q is out of range; write a time from 1970 to 2069", text)
		}
	case errors.Is(err, errNoLength):
		return 0, fmt.Errorf("%.40q is not a time; write seconds such as 90, a duration such as 5m, or a date with its zone such as 2026-01-31T09:00:00Z", text)
	case err != nil:
		return 0, err
	}
	if n.example == "" {
		n.example, n.dated = text, dated
	} else if dated != n.dated {
		return 0, fmt.Errorf("%.40q cannot be compared with the earlier %.40q; write all times as dates, or none", text, n.example)
	}
	return value, nil
}

var errNoLength = errors.New("is not a length of time; write seconds such as 90, or a duration such as 1h30m")

func parseLength(text string) (time.Duration, error) {
	seconds, err := document.ParseFloat(text)
	if err != nil {
		duration, err := time.ParseDuration(text)
		if err != nil {
			return 0, fmt.Errorf("%.40q %w", text, errNoLength)
		}
		seconds = duration.Seconds()
	}
	if seconds < 0 || seconds > longest.Seconds() {
		return 0, fmt.Errorf("%.40q is negative or over 100 years; a number alone is in seconds, so write milliseconds as 1500ms", text)
	}
	return time.Duration(math.Round(seconds*1e6)) * time.Microsecond, nil
}
