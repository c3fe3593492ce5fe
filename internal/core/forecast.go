package core

import (
	"cmp"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/internal/cluster"
	"github.com/berth-scheduler/berth/internal/core/internal/nodeset"
	"github.com/berth-scheduler/berth/internal/core/internal/preempt"
	"github.com/berth-scheduler/berth/internal/core/internal/share"
)

// A forecast is the placed pods in the order in which they are expected to end. That is the same for every
// pod that has no room set aside yet, so each need only read it as far as the first node that would do.
// It gives the same choices as a clearing's own rankings.
type forecast struct {
	// vacated is the slots of the pods that are vacating, which come before any ending. One that has been
	// evicted since is among both, which only makes its node look more promising.
	vacated  []int
	endings  []ending
	outlooks []outlook // by slot
	reading  int
}

// An ending has copies of all that sorting and reading need, since each look at a pod would miss the processor's cache.
type ending struct {
	held                 *cluster.Pod
	price                price
	assignment, sequence int64
	load                 cluster.Load
	slot                 int
}

// An outlook is what a forecast knows of a node.
type outlook struct {
	vacating, largest cluster.Load
	// The rest is of the last reading that came to the node. Room is before any ending, and after those so far.
	reading       int
	settled       bool
	before, after cluster.Load
}

// endingsToALook is how many can be read for the effort of a look at a pod.
const endingsToALook = 8

func (r *review) newForecast() *forecast {
	f, w := &forecast{outlooks: make([]outlook, 64*len(r.cluster.Live()))}, waiter{review: r}
	for n := range r.cluster.Nodes() {
		for _, held := range n.Pods {
			if f.noteIfVacating(held) {
				continue
			}
			if price, ok := w.price(held); ok {
				f.endings = append(f.endings, ending{held, price, held.Record.Assignment, held.Record.Sequence, held.Load(), n.Slot})
				f.outlooks[n.Slot].largest = f.outlooks[n.Slot].largest.AtLeast(held.Load())
			}
		}
	}
	slices.SortFunc(f.endings, func(a, b ending) int {
		return cmp.Or(slices.Compare(a.price[:], b.price[:]), cmp.Compare(b.assignment, a.assignment), cmp.Compare(b.sequence, a.sequence))
	})
	return f
}

func (f *forecast) noteIfVacating(p *cluster.Pod) bool {
	if f == nil || p.Node == nil || !p.Is(cluster.Vacating) {
		return false
	}
	o := &f.outlooks[p.Node.Slot]
	o.vacating, f.vacated = o.vacating.Plus(p.Load()), append(f.vacated, p.Node.Slot)
	return true
}

// soonestNode returns the node that rankNodes would put first, if any. No other may have been cleared yet.
func (f *forecast) soonestNode(c *clearing, class *cluster.Class, possible nodeset.Set, trial *preempt.Trial) (best []*cluster.Node) {
	f.reading++
	need, read := class.Load(), 0
	var cheapest nodeCost
	free := func(slot int, load cluster.Load, at price) {
		o, n := &f.outlooks[slot], c.cluster.At(slot)
		if read++; o.reading != f.reading {
			if o.reading, o.settled = f.reading, !possible.Has(slot); !o.settled {
				o.before = n.Free().Plus(o.vacating)
				o.after = o.before
			}
		}
		if o.after = o.after.Plus(load); o.settled || !o.after.Covers(need) {
			return
		}
		if o.settled = true; best != nil && byCost(cheapest, costAt(n, at, o.before.StepsToCover(need, o.largest))) < 0 {
			return
		}
		if offers, ok := c.mustGo(n, trial); ok {
			if cost := c.costOf(n, offers); best == nil || byCost(cost, cheapest) < 0 {
				best, cheapest = append(best[:0], n), cost
			}
		}
	}
	for _, slot := range f.vacated {
		free(slot, cluster.Load{}, noPrice)
	}
	for i := 0; i < len(f.endings) && (best == nil || !cheapest.isBelow(f.endings[i].price)); i++ {
		free(f.endings[i].slot, f.endings[i].load, f.endings[i].price)
	}
	c.review.effort += read / endingsToALook
	return best
}

// soonestRelief returns the pods that rankRelief would put first: the more, the more have gone so far.
func (f *forecast) soonestRelief(c *clearing, short *share.Shortage) (pods []*pod) {
	for i := 0; i < len(f.endings) && len(pods) <= len(c.leavers); i++ {
		held := f.endings[i].held
		if c.review.effort++; held.Node == nil || !held.Class.Account.Relieves(short) {
			continue
		}
		if p := c.podOf(held); p != nil && isLive(p) {
			pods = append(pods, p)
		}
	}
	return pods
}
