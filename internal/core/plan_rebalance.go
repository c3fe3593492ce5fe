package core

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/internal/cluster"
	"github.com/berth-scheduler/berth/internal/core/internal/nodeset"
	"github.com/berth-scheduler/berth/internal/core/internal/rules"
	"github.com/berth-scheduler/berth/internal/core/internal/search"
	"github.com/berth-scheduler/berth/internal/core/internal/share"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// maxShortfalls is how many a plan explains. Each may take a look at every node.
const maxShortfalls = 100

// A rebalancer rehearses moves one at a time, each finished before the next is looked for. So every prefix
// of its plan is feasible, and takes only one pod at a time from a budget or a group. Which moves can also
// be made together is worked out afterwards.
type rebalancer struct {
	*rehearsal
	model.Rebalance
	hops      []hop
	most      int
	cancelled func() bool
	// scoring, if not nil, chooses destinations in place of the pods' own profiles.
	scoring *rules.Profile
}

// A hop is a rehearsed move.
type hop struct {
	*pod
	from, to *cluster.Node
}

func (s *Scheduler) newRebalancer(most int, cancelled func() bool) *rebalancer {
	s.lookAs(boundByAll)
	return &rebalancer{rehearsal: s.rehearse(), most: most, cancelled: cancelled}
}

// finish puts the cluster back, and returns the plan.
func (b *rebalancer) finish() *model.Rebalance {
	hops := slices.Clone(b.hops)
	b.end()
	var w wave
	for _, h := range hops {
		if w.number == 0 || !w.admits(b.Scheduler, h) {
			w = wave{number: w.number + 1}
		}
		w.hops = append(w.hops, h)
		b.Moves = append(b.Moves, model.PlannedMove{Pod: h.Record, To: h.to.Name, Wave: w.number})
	}
	return &b.Rebalance
}

// fallShort notes something that cannot be done. The node and the pod may be nil.
func (b *rebalancer) fallShort(n *cluster.Node, p *pod, why func() string) {
	if b.ShortfallCount++; len(b.Shortfalls) < maxShortfalls {
		shortfall := model.Shortfall{Pod: p.record(), Reason: why()}
		if n != nil {
			shortfall.Node = n.Name
		}
		b.Shortfalls = append(b.Shortfalls, shortfall)
	}
}

func (b *rebalancer) movesLeft() int { return b.most - len(b.hops) }

func (b *rebalancer) outOfMoves() string {
	return fmt.Sprintf("the plan would have more moves than its limit of %d", b.most)
}

// whyStays returns why a pod that counts on a node may not be moved at all, or "".
func (b *rebalancer) whyStays(p *pod) string {
	if why := b.whyFixed(p); why != "" {
		return why
	}
	if why := b.whyNotSpared(p); why != "" || limitSignals(p.Class) == nil {
		return why
	}
	b.post(p, -1)
	defer b.post(p, +1)
	if short := shortage(p.Class); short != nil {
		return "it could not be placed again: " + short.String()
	}
	return ""
}

// original returns the pod that a holder of room is, or nil for a nominee or a double.
func (b *rebalancer) original(held *cluster.Pod) *pod {
	if held.Is(cluster.Reserved) {
		return nil
	}
	return b.podOf(held)
}

func (b *rebalancer) everyNode() (nodes nodeset.Set) {
	nodes.Assign(b.cluster.Live())
	return nodes
}

func (b *rebalancer) searchAmong(p *pod, offered rules.Offered) *search.Request {
	request := b.searchFor(p.Record, p.Class)
	request.LastZone, request.Patient, request.Profile = b.lastZone, true, cmp.Or(b.scoring, request.Profile)
	request.Own = append(request.Own, offered)
	return &request
}

// relocate moves a pod to the best of some nodes, which must not include its own, if it fits any.
func (b *rebalancer) relocate(p *pod, offered rules.Offered) bool {
	from := p.Node
	putBack := b.without(p)
	to := b.searcher.Best(b.searchAmong(p, offered))
	if to == nil {
		putBack()
		return false
	}
	// It arrives as ready as it left, so its budgets stand as they did.
	seat := b.seatOn(p, to, 0)
	double := &cluster.Pod{
		Record: p.Record, Class: p.Class, Standing: cluster.Standing{Role: p.Role & cluster.Ready},
		Grants: seat.grants, Ports: model.NumberPorts(p.Record.Spec.Ports, seat.ports),
	}
	account, lastZone := &p.Class.Account, b.lastZone
	charge := account.ChargeFor(seat.grants)
	b.cluster.Count(double, to)
	b.books.Post(account, charge, share.Used, +1)
	b.hops, b.lastZone = append(b.hops, hop{p, from, to}), to.Zone
	b.steps = append(b.steps, putBack, func() {
		b.cluster.Uncount(double)
		b.books.Post(account, charge, share.Used, -1)
		b.hops, b.lastZone = b.hops[:len(b.hops)-1], lastZone
	})
	return true
}

// relocateAll moves some pods, the largest first, and returns one that fits nowhere if there is any. It
// leaves the caller to undo the moves of the others.
func (b *rebalancer) relocateAll(pods []*pod, offered rules.Offered) (stuck *pod) {
	pods = b.largestFirst(pods)
	for len(pods) > 0 {
		var later []*pod
		for _, p := range pods {
			switch spec := p.Record.Spec; {
			case b.relocate(p, offered):
			case len(spec.PodAffinity.Required)+len(spec.Spread) > 0:
				later = append(later, p) // another's move may open the way
			default:
				return p
			}
		}
		if len(later) == len(pods) {
			return later[0]
		}
		pods = later
	}
	return nil
}

func (b *rebalancer) largestFirst(pods []*pod) []*pod {
	return slices.SortedFunc(slices.Values(pods), func(p, q *pod) int {
		return cmp.Or(cmp.Compare(b.books.Size(q.Class.Account.Charge), b.books.Size(p.Class.Account.Charge)), bySequence(q, p))
	})
}

// whyStuck explains why relocate has just failed.
func (b *rebalancer) whyStuck(p *pod, offered rules.Offered) string {
	defer b.without(p)()
	return b.searcher.Diagnose(b.searchAmong(p, offered)).String()
}
