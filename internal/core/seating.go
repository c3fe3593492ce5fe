package core

import (
	"cmp"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/internal/cluster"
	"github.com/berth-scheduler/berth/internal/core/internal/nodeset"
	"github.com/berth-scheduler/berth/internal/core/internal/rules"
	"github.com/berth-scheduler/berth/internal/core/internal/search"
	"github.com/berth-scheduler/berth/internal/core/internal/share"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// A party is pods of which some number must be placed together: the members that a gang lacks, or a lone pod.
type party struct {
	gang *gang // nil for a lone pod, even if that is an extra member
	lead *pod
	need int
	// guests are in the order in which they are tried: the oldest that would do, largest first, and then the rest.
	guests []guest
	shapes []shape
	charge share.Charge
}

type guest struct {
	*pod
	shape  int
	seated bool
}

// A shape is guests that need the same room. Its sample stands for them.
type shape struct {
	sample *pod
	guests int
}

// partyOf returns the party of a pod that has a ticket, or of any pending member of a gang that enters together.
func (s *Scheduler) partyOf(p *pod) *party {
	g := s.gangOf(p.Record)
	if g == nil || g.entrance() != together {
		return &party{lead: p, need: 1, guests: []guest{{pod: p}}, shapes: []shape{{p, 1}}, charge: p.Class.Account.Charge}
	}
	waiting := g.where(isWaiting)
	lead := waiting[0]
	waiting = replacedLast(waiting)
	party := &party{gang: g, lead: lead, need: g.lacking(), guests: make([]guest, len(waiting)), charge: chargeOf(waiting[:g.lacking()])}
	ofClass, ofName := map[*cluster.Class]int{}, map[string]int{}
	var sizes []float64
	for i, member := range waiting {
		at, known := ofClass[member.Class]
		if !known {
			name := s.cluster.Shape(member.Class)
			if at, known = ofName[name]; !known {
				at, party.shapes = len(party.shapes), append(party.shapes, shape{sample: member})
				sizes = append(sizes, s.books.Size(member.Class.Account.Charge))
			}
			ofClass[member.Class], ofName[name] = at, at
		}
		party.guests[i] = guest{pod: member, shape: at}
		party.shapes[at].guests++
	}
	if len(party.shapes) > 1 {
		slices.SortStableFunc(party.guests[:party.need], func(a, b guest) int { return cmp.Compare(sizes[b.shape], sizes[a.shape]) })
	}
	return party
}

// replacedLast puts last the members that others of them replace. Placed first, those would only be evicted again.
func replacedLast(members []*pod) []*pod {
	replaced := map[string]bool{}
	for _, p := range members {
		if p.Record.Replaces != "" {
			replaced[p.Record.Replaces] = true
		}
	}
	if len(replaced) == 0 {
		return members
	}
	var first, last []*pod
	for _, p := range members {
		if replaced[p.Record.Name] {
			last = append(last, p)
		} else {
			first = append(first, p)
		}
	}
	return append(first, last...)
}

func chargeOf(pods []*pod) (total share.Charge) {
	for _, p := range pods {
		total = total.Plus(p.Class.Account.Charge)
	}
	return total
}

// viewerFor returns the weakest of the guests' views, since the party can have only room that all of them may.
func (s *Scheduler) viewerFor(party *party) viewer {
	weakest := s.viewerOf(party.lead.Class)
	for _, shape := range party.shapes {
		v := s.viewerOf(shape.sample.Class)
		weakest.priority, weakest.neverPreempts = min(weakest.priority, v.priority), weakest.neverPreempts || v.neverPreempts
		if v.endsAt == 0 || weakest.endsAt != 0 && v.endsAt > weakest.endsAt {
			weakest.endsAt = v.endsAt
		}
	}
	return weakest
}

// A seating rehearses a party's placement. Its guests' own nominations are no obstacle to it.
type seating struct {
	*rehearsal
	*party
	seats []seat
	// unseated is an index of guests below which all are seated.
	unseated int
	// profile, if not nil, scores in place of the guests' own.
	profile *rules.Profile
	// clearing, if not nil, finds pods to make way for a guest that has no room.
	clearing *clearing
}

// A seat is a node for a pod, and what it would hold there.
type seat struct {
	pod    *pod
	node   *cluster.Node
	grants []model.Grant
	ports  []uint16
	// decision is set if the seat may be assigned.
	decision model.Decision
}

func (s *Scheduler) seatOn(p *pod, n *cluster.Node, id int64) seat {
	return seat{pod: p, node: n, grants: s.grantDevices(p.Class, n), ports: rules.GrantPorts(p.Record.Spec.Ports, n, id)}
}

// occupy counts a double of a pod in its seat, where every rule and limit sees it, until vacate is called.
func (s *Scheduler) occupy(seat seat, columns share.Column) (vacate func()) {
	p := seat.pod
	double := &cluster.Pod{Record: p.Record, Class: p.Class, Grants: seat.grants, Ports: model.NumberPorts(p.Record.Spec.Ports, seat.ports)}
	account := &p.Class.Account
	charge := account.ChargeFor(seat.grants)
	s.cluster.Count(double, seat.node)
	s.books.Post(account, charge, columns, +1)
	return func() {
		s.cluster.Uncount(double)
		s.books.Post(account, charge, columns, -1)
	}
}

func (s *Scheduler) beginSeating(party *party, as viewer) *seating {
	s.lookAs(as)
	t := &seating{rehearsal: s.rehearse(), party: party}
	for _, g := range party.guests {
		if g.Record.Nomination != nil {
			t.steps = append(t.steps, s.without(g.pod))
		}
	}
	t.seats, t.steps = make([]seat, 0, party.need), slices.Grow(t.steps, party.need)
	return t
}

func (t *seating) isDone() bool { return len(t.seats) >= t.need }

// searchAmong returns the search for a guest's node. Nil means among all of them.
func (t *seating) searchAmong(p *pod, nodes nodeset.Set) *search.Request {
	request := t.searchFor(p.Record, p.Class)
	request.LastZone, request.Profile = t.lastZone, cmp.Or(t.profile, request.Profile)
	if nodes != nil {
		request.Own = append(request.Own, rules.Among(nodes))
	}
	return &request
}

// seatAmong seats as many guests as it can on some nodes, until the party has enough.
func (t *seating) seatAmong(nodes nodeset.Set) {
	if t.clearing != nil && t.gang != nil {
		t.clearing.shortlists = shortlists{} // they were of other nodes
	}
	for again := true; again && !t.isDone(); {
		// One may need another near it that comes later, and so be worth a second try.
		before, clingy := len(t.seats), false
		stuck, hopeful := make([]bool, len(t.shapes)), len(t.shapes)
		for t.guests[t.unseated].seated {
			t.unseated++
		}
		for i := t.unseated; i < len(t.guests) && hopeful > 0 && !t.isDone(); i++ {
			g := &t.guests[i]
			if g.seated || stuck[g.shape] {
				continue
			}
			request := t.searchAmong(g.pod, nodes)
			if n := t.nodeFor(request); n != nil {
				t.seat(i, n)
			} else if clingy = clingy || len(g.Record.Spec.PodAffinity.Required) > 0; request.Avoid == nil {
				stuck[g.shape], hopeful = true, hopeful-1
			}
		}
		again = clingy && len(t.seats) > before
	}
}

func (t *seating) nodeFor(request *search.Request) *cluster.Node {
	if t.clearing != nil {
		return t.clearing.nodeFor(request)
	}
	return t.best(request)
}

// seat counts a guest on a node. It is not unconfirmed there, or a limit on those could keep a gang out for ever.
func (t *seating) seat(i int, n *cluster.Node) {
	g, lastZone := &t.guests[i], t.lastZone
	seat := t.seatOn(g.pod, n, t.head.LastAssignment+int64(len(t.seats))+1)
	seat.decision = t.decisionFor(g.pod, n)
	vacate := t.occupy(seat, share.Used)
	g.seated, t.seats, t.lastZone = true, append(t.seats, seat), n.Zone
	t.steps = append(t.steps, func() {
		vacate()
		g.seated, t.seats, t.lastZone, t.unseated = false, t.seats[:len(t.seats)-1], lastZone, min(t.unseated, i)
	})
}

// attempt keeps what a function does if that gives the party enough seats, and otherwise undoes it.
func (t *seating) attempt(seat func()) bool {
	mark := len(t.steps)
	if seat(); !t.isDone() {
		t.rewind(mark)
	}
	return t.isDone()
}

// seatAsNominated tries each guest on the node where room is kept for it.
func (t *seating) seatAsNominated() bool {
	return t.attempt(func() {
		for i, g := range t.guests {
			if g.Record.Nomination == nil || t.isDone() {
				continue
			}
			n := t.best(t.searchAmong(g.pod, nil))
			if n == nil || n.Name != g.Record.Nomination.Node || !t.keepsDomain(n) {
				return
			}
			t.seat(i, n)
		}
	})
}

// keepsDomain reports whether a node is in the same required domain as the seats so far. Its labels may
// have changed since it was nominated.
func (t *seating) keepsDomain(n *cluster.Node) bool {
	key := t.gang.spec.RequiredTopology
	value, ok := n.Labels.Get(key)
	if ok && len(t.seats) > 0 {
		first, _ := t.seats[0].node.Labels.Get(key)
		return value == first
	}
	return ok || key == ""
}

// finish ends the rehearsal, and returns the seats if there are enough.
func (t *seating) finish() (seats []seat) {
	if t.isDone() {
		seats = slices.Clone(t.seats)
	}
	t.end()
	return seats
}
