package core

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/core/internal/cluster"
	"github.com/berth-scheduler/berth/internal/core/internal/nodeset"
	"github.com/berth-scheduler/berth/internal/core/internal/preempt"
	"github.com/berth-scheduler/berth/internal/core/internal/rules"
)

// A nodeCost is what clearing a node costs: the first three parts of the highest price, how many pods go, the
// last part of that price, and the slot.
type nodeCost [6]int64

func costAt(n *cluster.Node, highest price, pods int) nodeCost {
	return nodeCost{highest[0], highest[1], highest[2], int64(pods), highest[3], int64(n.Slot)}
}

// noPrice is lower than any pod's.
var noPrice = price{-2}

func byCost(a, b nodeCost) int { return slices.Compare(a[:], b[:]) }

// isBelow reports whether it is less than that of any clearing with a pod of some price.
func (cost nodeCost) isBelow(p price) bool { return slices.Compare(cost[:3], p[:3]) < 0 }

func (cost nodeCost) slot() int { return int(cost[len(cost)-1]) }

// rankNodes returns the cheapest few of all the nodes that can be cleared for a class. Each first gets a cost that
// its real one cannot be below, and is tried only if that could put it among them.
func (c *clearing) rankNodes(class *cluster.Class, possible nodeset.Set, trial *preempt.Trial) (nodes []*cluster.Node) {
	var bounds, best []nodeCost
	var priced []pricedLoad
	need := class.Load()
	for slot := range c.promisingNodes(possible).All() {
		if !possible.Has(slot) || rules.Copies(class, c.cluster.At(slot), true) == 0 {
			continue
		}
		if bound, ok := c.bound(c.cluster.At(slot), need, &priced); ok {
			bounds = append(bounds, bound)
		}
	}
	slices.SortFunc(bounds, byCost)
	wanted := shortlisted(len(bounds))
	for _, bound := range bounds {
		if len(best) == wanted && byCost(best[wanted-1], bound) < 0 {
			break
		}
		n := c.cluster.At(bound.slot())
		if offers, ok := c.mustGo(n, trial); ok {
			cost := c.costOf(n, offers)
			at, _ := slices.BinarySearchFunc(best, cost, byCost)
			best = slices.Insert(best, at, cost)[:min(len(best)+1, wanted)]
		}
	}
	for _, cost := range best {
		nodes = append(nodes, c.cluster.At(cost.slot()))
	}
	return nodes
}

// promisingNodes returns all the possible nodes on which a pod is leaving or may be made to, and perhaps others.
func (c *clearing) promisingNodes(possible nodeset.Set) nodeset.Set {
	const fewOneIn = 16
	if possible.Count() < c.cluster.Size()/fewOneIn { // looking at them all is quicker than finding the candidates
		return possible
	}
	nodes, count := make(nodeset.Set, len(c.cluster.Live())), 0
	for p := range c.judge.candidates(nil) {
		if count++; count > c.cluster.Size() { // looking at every node is then the quicker
			c.review.effort += count
			return c.cluster.Live()
		} else if p.Node != nil {
			nodes.Put(p.Node.Slot, true)
		}
	}
	for p := range c.evicting {
		if p.Node != nil {
			nodes.Put(p.Node.Slot, true)
		}
	}
	c.review.effort += count + len(c.evicting)
	return nodes
}

type pricedLoad struct {
	cluster.Load
	price price
}

// bound goes by rough sizes alone. Counting from the cheapest pod, there is a first at which enough is freed.
// Any clearing has a pod at least that dear, and as many pods as it would take if all were the largest.
func (c *clearing) bound(n *cluster.Node, need cluster.Load, scratch *[]pricedLoad) (_ nodeCost, ok bool) {
	c.review.effort += len(n.Pods)
	free, priced, vacating := n.Free(), (*scratch)[:0], false
	var largest cluster.Load
	for _, held := range n.Pods {
		if held.Is(cluster.Vacating) {
			free, vacating = free.Plus(held.Load()), true
		} else if price, ok := c.judge.price(held); ok {
			load := held.Load()
			priced, largest = append(priced, pricedLoad{load, price}), largest.AtLeast(load)
		}
	}
	if *scratch = priced; vacating && free.Covers(need) {
		return costAt(n, noPrice, 0), true
	}
	fewest := max(free.StepsToCover(need, largest), 1)
	slices.SortFunc(priced, func(a, b pricedLoad) int { return slices.Compare(a.price[:], b.price[:]) })
	for _, p := range priced {
		if free = free.Plus(p.Load); free.Covers(need) {
			return costAt(n, p.price, fewest), true
		}
	}
	return nodeCost{}, false
}

func (c *clearing) costOf(n *cluster.Node, offers []offer) nodeCost {
	if len(offers) == 0 {
		return costAt(n, noPrice, 0)
	}
	pods := len(offers)
	for _, o := range offers {
		if o.whole != nil {
			pods += c.gangOf(o.Record).live
		}
	}
	return costAt(n, slices.MaxFunc(offers, byPrice).price, pods)
}
