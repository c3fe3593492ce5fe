package core

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/core/internal/cluster"
	"github.com/berth-scheduler/berth/internal/core/internal/preempt"
	"github.com/berth-scheduler/berth/internal/core/internal/rules"
	"github.com/berth-scheduler/berth/internal/core/internal/search"
	"github.com/berth-scheduler/berth/internal/core/internal/share"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// A clearing finds, within a seating, the pods that must go for a guest to have room on a node and under its
// limits. Its judge says which may, and at what price. Pods that are vacating are taken to be gone already.
type clearing struct {
	*rehearsal
	judge  judge
	review *review
	// leavers are the pods that are supposed to have gone, and gone sums those of each gang.
	leavers    []*pod
	forLimits  int
	left       map[*pod]bool
	gone       map[*gang]loss
	shortlists shortlists
	// forecast, if not nil, is a quicker way to the first of each ranking.
	forecast *forecast
	// noNode is set once no node could be cleared for a guest, and rationed once a pod was kept because others went.
	noNode, rationed bool
}

// A clearance is seats for a party, and the pods that must go first.
type clearance struct {
	seats   []seat
	leavers []*pod
	// forLimits is how many of those were picked to relieve a limit, and not to clear a node.
	forLimits int
	// noNode is set if a guest would fit none, even without all the pods that could go by themselves.
	noNode bool
}

// clearFor seats a party where the judge lets pods make way. If it cannot, the clearance is empty.
func (r *review) clearFor(party *party, newJudge func() judge, lists shortlists, f *forecast) clearance {
	as := r.viewerFor(party)
	as.endsAt = 0 // nobody can say when it will start
	t := r.beginSeating(party, as)
	defer t.end()
	c := &clearing{rehearsal: t.rehearsal, judge: newJudge(), review: r, left: map[*pod]bool{}, gone: map[*gang]loss{}, shortlists: lists, forecast: f}
	anyone := false
	c.judge.candidates(nil)(func(*pod) bool { anyone = true; return false })
	if t.clearing = c; !anyone {
		return clearance{}
	}
	t.steps = append(t.steps, r.discountEvicting(party))
	if party.gang != nil {
		r.effort += r.cluster.Size()
	}
	if done, _ := t.arrange(); !done {
		return clearance{noNode: c.noNode && !c.rationed}
	}
	return clearance{seats: slices.Clone(t.seats), leavers: slices.Clone(c.leavers), forLimits: c.forLimits}
}

// discountEvicting takes the pods that are being evicted out of the books, if a party has any limits, until putBack is called.
func (r *review) discountEvicting(party *party) (putBack func()) {
	if !slices.ContainsFunc(party.shapes, func(s shape) bool { return limitSignals(s.sample.Class) != nil }) {
		return func() {}
	}
	r.effort += len(r.evicting)
	post := func(sign int) {
		for p := range r.evicting {
			if p.Record.Destination() == nil { // one that is being moved stays under its limits
				r.post(p, sign)
			}
		}
	}
	post(-1)
	return func() { post(+1) }
}

// isAtImpasse gives the same answer however the pod was parked, or a restore would change what reviews spend.
// It is false of a gang.
func (s *Scheduler) isAtImpasse(party *party) bool {
	if party.gang != nil {
		return false
	}
	p := party.lead
	if twins := p.ticket.Group(); twins != nil && s.queue.AtImpasse(twins) {
		return true
	}
	_, found := s.searcher.Impasse(&search.Request{Class: p.Class, Profile: s.profile(p.Class.Spec.Profile)})
	return found
}

// withoutLimits returns a search that overlooks what a clearing sees to itself, and what passes by itself.
func withoutLimits(request *search.Request) *search.Request {
	request = request.Patiently()
	request.Own = slices.DeleteFunc(slices.Clone(request.Own), func(f rules.Filter) bool { return f.Rule() == rules.DeviceQuota })
	return request
}

// nodeFor returns a node that has been cleared for a pod, or nil if none can be.
func (c *clearing) nodeFor(request *search.Request) *cluster.Node {
	c.review.effort += effortOfSearch
	if short := shortage(request.Class); short != nil && (short.IsHopeless() || !c.judge.mayRelieve(short)) {
		return nil
	}
	mark := len(c.steps)
	request = withoutLimits(request)
	n := c.searcher.Best(request)
	if n == nil {
		n = c.clearNode(request)
	}
	if n == nil || !c.clearLimits(request.Class, rules.MostCharge(request.Class, n)) {
		c.rewind(mark)
		return nil
	}
	return n
}

func (c *clearing) clearNode(request *search.Request) (cleared *cluster.Node) {
	possible, trial := c.searcher.Trials(request)
	var offers []offer
	found := pickFrom(&c.shortlists.of(shortlistKey{class: request.Class}).nodes, func() []*cluster.Node {
		if c.forecast != nil {
			return c.forecast.soonestNode(c, request.Class, possible, trial)
		}
		return c.rankNodes(request.Class, possible, trial)
	}, func(n *cluster.Node) (ok bool) {
		if cleared = n; possible.Has(n.Slot) {
			offers, ok = c.mustGo(n, trial)
		}
		return ok
	})
	if !found {
		c.noNode = true
		return nil
	}
	for _, p := range slices.Clone(cleared.Pods) {
		if p.Is(cluster.Vacating) {
			c.cluster.Uncount(p)
			c.steps = append(c.steps, func() { c.cluster.Count(p, cleared) })
		}
	}
	for _, o := range offers {
		c.dismiss(o)
	}
	return cleared
}

// mustGo returns the cheapest pods without which a node passes a trial. It takes them away cheapest first
// until it does, and then puts back each that can be.
func (c *clearing) mustGo(n *cluster.Node, trial *preempt.Trial) (_ []offer, ok bool) {
	c.review.effort += len(n.Pods)
	trial.Begin(n)
	var offers []offer
	for _, held := range n.Pods {
		if held.Is(cluster.Vacating) {
			trial.Shift(held, -1)
		} else if price, ok := c.judge.price(held); ok {
			if p := c.podOf(held); p != nil {
				offers = append(offers, offer{pod: p, price: price})
			}
		}
	}
	slices.SortFunc(offers, byPrice)
	taken := c.admitted(offers, trial.Passes, func(o offer) { trial.Shift(&o.Pod, -1) })
	if !trial.Passes() {
		return nil, false
	}
	for i, o := range slices.Backward(taken) {
		if trial.Shift(&o.Pod, +1); trial.Passes() {
			taken = slices.Delete(taken, i, i+1)
		} else {
			trial.Shift(&o.Pod, -1)
		}
	}
	// With fewer of its members taken, a gang may not have to go whole after all.
	needed := len(taken)
	taken = c.admitted(taken, func() bool { return false }, func(offer) {})
	c.rationed = c.rationed || len(taken) < needed
	return taken, len(taken) == needed
}

// admitted returns those of the offers that the judge lets go one after another, until that is enough.
func (c *clearing) admitted(offers []offer, enough func() bool, take func(offer)) (taken []offer) {
	defer c.rewind(len(c.steps))
	var wholly []*gang
	for _, o := range offers {
		if enough() {
			break
		}
		g := c.gangOf(o.Record)
		if o.whole = nil; !slices.Contains(wholly, g) {
			var ok bool
			if ok, o.whole = c.judge.admit(o.pod, c.gone[g]); !ok {
				c.rationed = c.rationed || len(taken) > 0
				continue
			}
			if c.unsettle(o); o.whole != nil {
				wholly = append(wholly, g)
			}
		}
		take(o)
		taken = append(taken, o)
	}
	return taken
}

// unsettle supposes that a pod is on its way out, with its gang if that must go too.
func (c *clearing) unsettle(o offer) {
	account, charge, column := &o.Class.Account, o.whole, columnsOf(o.Record)&share.Settled
	if charge == nil {
		charge = o.charge()
	}
	c.books.Post(account, charge, column, -1)
	c.steps = append(c.steps, func() { c.books.Post(account, charge, column, +1) })
	c.countLoss(o.pod)
}

func (c *clearing) countLoss(p *pod) {
	if g := c.gangOf(p.Record); g != nil && isLive(p) {
		before := c.gone[g]
		c.gone[g], c.steps = before.with(p), append(c.steps, func() { c.gone[g] = before })
	}
}

// clearLimits has pods go, wherever they are, until a charge is within a class's limits.
func (c *clearing) clearLimits(class *cluster.Class, charge share.Charge) bool {
	for {
		short := class.Account.Shortage(charge)
		if short == nil || short.IsHopeless() || !c.judge.mayRelieve(short) {
			return short == nil
		}
		list := c.shortlists.of(shortlistKey{class, short.Ledger, short.Resource})
		if !pickFrom(&list.pods, func() []*pod { return c.rankRelief(short) }, func(p *pod) bool {
			o, ok := c.offerOf(p)
			if ok {
				c.dismiss(o)
				c.forLimits, c.steps = c.forLimits+1, append(c.steps, func() { c.forLimits-- })
			}
			return ok
		}) {
			return false
		}
	}
}

func (c *clearing) rankRelief(short *share.Shortage) (pods []*pod) {
	if c.forecast != nil {
		return c.forecast.soonestRelief(c, short)
	}
	var offers []offer
	for p := range c.judge.candidates(short) {
		if c.review.effort++; p.Class.Account.Relieves(short) {
			if o, ok := c.offerOf(p); ok {
				offers = append(offers, o)
			}
		}
	}
	slices.SortFunc(offers, byPrice)
	for _, o := range offers[:shortlisted(len(offers))] {
		pods = append(pods, o.pod)
	}
	return pods
}

// offerOf returns the terms on which a pod would go by itself.
func (c *clearing) offerOf(p *pod) (o offer, ok bool) {
	if c.left[p] || p.Record.State == model.Evicting {
		return o, false
	}
	if o.price, ok = c.judge.price(&p.Pod); ok {
		o.pod = p
		ok, o.whole = c.judge.admit(p, c.gone[c.gangOf(p.Record)])
	}
	return o, ok
}

// dismiss takes a pod out of the rehearsal, with its gang if that must go too.
func (c *clearing) dismiss(o offer) {
	pods := []*pod{o.pod}
	if o.whole != nil {
		pods = c.gangOf(o.Record).where(isLive)
	}
	for _, p := range pods {
		if c.left[p] {
			continue
		}
		c.review.effort += effortOfSearch
		c.left[p], c.leavers = true, append(c.leavers, p)
		c.steps = append(c.steps, c.without(p), func() { c.left[p], c.leavers = false, c.leavers[:len(c.leavers)-1] })
		c.countLoss(p)
	}
}
