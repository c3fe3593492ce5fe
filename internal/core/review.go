package core

import (
	"time"

	"github.com/berth-scheduler/berth/internal/core/internal/queue"
	"github.com/berth-scheduler/berth/internal/core/internal/share"
	"github.com/berth-scheduler/berth/internal/core/model"
)

const (
	// reviewPause is the least time between reviews that achieve nothing, unless the clock stands still.
	reviewPause = time.Second
	// Effort is counted in looks at a pod. This much takes 0.1 to 0.4 s.
	maxEffort      = 400_000
	effortOfSearch = 30
)

// A review goes through the parties that cannot be placed, in their turn, and does what is too dear to try
// at every change: it reclaims room from other queues, preempts for and against gangs, sets room aside, and
// gives stumped gangs another try.
//
// Nothing that it does needs a wake-up, since one is held within a second of any change. It begins only when
// all are parked, runs to its end in one step, and stores when it was held; so a restore changes nothing.
type review struct {
	*Scheduler
	order  *share.Order[claimants]
	effort int
	// due is the first time at which something that it refused would be judged otherwise.
	due model.Time
	// places is for how many pods room may be set aside, and tried how many have taken up one.
	places, tried int
	evictionLists shortlists
	// These are worked out when first needed, and last until something is achieved that could make them wrong.
	held     []*holding
	forecast *forecast
	rebuffs  map[*share.Queue][]rebuff
}

// claimants are some of one queue's, in their order. Only the first needs a place among other queues'.
type claimants = []queue.Claimant[*pod]

func (s *Scheduler) newReview() *review {
	return &review{Scheduler: s, places: s.maxSetAside() - len(s.setAside), evictionLists: shortlists{}, rebuffs: map[*share.Queue][]rebuff{}}
}

// nextReview returns when one is called for, or zero.
func (s *Scheduler) nextReview() (at model.Time) {
	last, now := &s.head.Review, max(s.now, 1)
	since, anyParked := s.queue.LongestParked()
	switch {
	case !anyParked || s.hold().Cause != 0:
		return 0
	case last.Resume > 0:
		at = now
	case last.Current:
		at = last.Due
	case s.books.HasLimits() || len(s.gangs.byKey)+len(s.setAside) > 0:
		at = now
	case s.settings.StarvationTimeout > 0:
		at = since.Add(s.settings.StarvationTimeout)
	}
	if at == 0 || at <= now && last.At == s.now {
		return at
	}
	return max(at, last.At.Add(reviewPause))
}

// review holds one if it is due, and reports whether there may be more to do.
func (s *Scheduler) review() (more bool) {
	if at := s.nextReview(); at == 0 || at > max(s.now, 1) {
		return false
	}
	r, last := s.newReview(), s.head.Review
	r.tried = int(last.Tried)
	r.order = share.NewOrder[claimants](s.books)
	for _, list := range s.queue.Claimants() {
		r.line(&share.Item[claimants]{}, list)
	}
	var passed int32
	turn := r.order.First()
	for ; turn != nil && r.effort < maxEffort; turn = r.order.First() {
		c := turn.Value[0]
		if r.line(turn, turn.Value[1:]); more { // what was listed may have changed
			if c.Group.Len() == 0 {
				continue
			}
			c = s.queue.Claimant(c.Group)
		}
		if passed < last.Resume || r.dismiss(c) || !r.serve(c.Group) {
			passed++
		} else if more = true; c.Group.Len() > 0 {
			r.line(&share.Item[claimants]{}, claimants{s.queue.Claimant(c.Group)})
		}
	}
	if more {
		return true
	}
	s.edit()
	s.head.Review = Review{At: s.now, Current: true, Due: r.due}
	if last.Resume > 0 { // it speaks for those before too
		s.head.Review.Current, s.head.Review.Due = last.Current, earliest(last.Due, r.due)
	}
	if turn != nil {
		s.head.Review.Resume, s.head.Review.Tried = passed, int32(r.tried)
	}
	return turn != nil
}

func (r *review) line(turn *share.Item[claimants], list claimants) {
	if turn.Value = list; len(list) == 0 {
		r.order.Remove(turn)
	} else {
		r.order.Set(turn, list[0].Queue, list[0].Place)
	}
}

// dismiss does all that serve would for a claimant that plainly can get nothing, and reports whether it is such.
func (r *review) dismiss(c queue.Claimant[*pod]) bool {
	if !c.Impasse && (r.maySetAside(c.Since) || !r.cannotEvictFor(c)) {
		return false
	}
	r.effort++
	r.awaitStarvation(c.Since)
	return true
}

// cannotEvictFor is false for gangs and nominees, which have more to be done for them.
func (r *review) cannotEvictFor(c queue.Claimant[*pod]) bool {
	if c.Cause == model.WaitNoNodeFits && !r.books.HasLimits() && !r.books.HasQuotas() && len(r.gangs.byKey) == 0 {
		return true
	}
	return (c.Cause == model.WaitNoNodeFits || c.Cause == model.WaitQuota) && r.isRebuffed(c.Group.Class)
}

// serve does what it can for the first of some twins, and reports whether that was anything.
func (r *review) serve(twins *queue.Group[*pod]) bool {
	first := twins.First()
	party := r.partyOf(first)
	r.effort += len(party.guests)
	nominees := party.nominees()
	planned := len(nominees) > 0 && !nominees[0].Record.Nomination.SetAside
	placed := r.retry(party)
	if !placed && (planned || !r.evictFor(party) && !r.setAsideFor(party)) {
		return false
	}
	if clear(r.rebuffs); placed {
		r.held = nil
	}
	if r.forecast != nil && (placed || len(r.gangs.untended) > 0) { // tending a gang may stop its members
		r.forecast, r.effort = nil, r.effort+len(r.forecast.endings) // that of making it again
	}
	r.order.Touch(first.Class.Account.Queue)
	r.doWhatIsDue()
	return true
}

// retry places a stumped gang if it can be now.
func (r *review) retry(party *party) bool {
	if party.gang == nil || !party.gang.record.Stumped {
		return false
	}
	for _, g := range party.guests {
		for i := range g.Record.Rejections {
			r.lookAgainAt(backoffEnd(g.Record, i))
		}
	}
	r.effort += r.cluster.Size() + effortOfSearch*len(party.guests)
	t := r.beginSeating(party, r.viewerFor(party))
	t.arrange()
	seats := t.finish()
	for _, seat := range seats {
		r.assign(seat)
	}
	return seats != nil
}

func (r *review) lookAgainAt(t model.Time) {
	if t > r.now {
		r.due = earliest(r.due, t)
	}
}

func (p *party) nominees() (nominees []*pod) {
	for _, g := range p.guests {
		if g.Record.Nomination != nil {
			nominees = append(nominees, g.pod)
		}
	}
	return nominees
}

// nominate keeps some seats for a party, in place of any that it had.
func (s *Scheduler) nominate(party *party, seats []seat, terms model.Nomination) {
	for _, p := range party.nominees() {
		s.cancelNomination(p)
	}
	as := s.viewerFor(party)
	for _, seat := range seats {
		s.displaceNominees(seat.node, as)
	}
	for _, seat := range seats {
		nomination := terms
		nomination.Node, nomination.Grants, nomination.DynamicPorts = seat.node.Name, seat.grants, seat.ports
		s.move(seat.pod, func(record *model.Pod) { record.Nomination = &nomination })
	}
}
