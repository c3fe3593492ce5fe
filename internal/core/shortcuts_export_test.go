package core

import (
	"fmt"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/internal/cluster"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// CheckShortcuts compares what one review's holdings, rebuffs and forecast say of some waiting pods
// with what a look at every pod does.
func (s *Scheduler) CheckShortcuts(waiting []*model.Pod) error {
	r := s.newReview()
	for _, record := range waiting {
		p := s.pods.Get(record.Key)
		if p.ticket.Group() == nil {
			continue
		}
		party := s.partyOf(p)
		for _, check := range []func() error{
			func() error { return r.checkCandidates(party) },
			func() error { return r.checkInVain(party) },
			func() error { return r.checkForecast(party) },
		} {
			if err := check(); err != nil {
				return fmt.Errorf("%s: %w", record.Key, err)
			}
		}
	}
	return nil
}

func (r *review) checkCandidates(party *party) error {
	e := r.evictorFor(party)
	candidates := slices.Collect(e.candidates(nil))
	for p := range (waiter{review: r}).candidates(nil) {
		_, priced := e.price(&p.Pod)
		if priced && p.Is(cluster.Evictable) && e.mayTake(p.Class.Account.Queue, p.Priority(), p.charge()) && !slices.Contains(candidates, p) {
			return fmt.Errorf("%s may be taken, but is no candidate", p.Record.Key)
		}
	}
	return nil
}

func (r *review) checkInVain(party *party) error {
	room := r.clearFor(party, func() judge { return r.evictorFor(party) }, shortlists{}, nil)
	if seats, _ := r.planEvictions(party); seats == nil && room.seats != nil && r.mayEvictFor(party) {
		return fmt.Errorf("it is taken to be in vain, but would get %s", describeClearance(room))
	}
	return nil
}

func (r *review) checkForecast(party *party) error {
	with := func(f *forecast) string {
		return describeClearance(r.clearFor(party, func() judge { return waiter{review: r} }, shortlists{}, f))
	}
	if got, want := with(r.forecastFor(party)), with(nil); got != want {
		return fmt.Errorf("the forecast gives %s, and the rankings %s", got, want)
	}
	return nil
}

func describeClearance(room clearance) string {
	var names []string
	for _, seat := range room.seats {
		names = append(names, seat.node.Name)
	}
	for _, p := range room.leavers {
		names = append(names, p.Record.Name)
	}
	return fmt.Sprintf("%v, with %d for limits", names, room.forLimits)
}
