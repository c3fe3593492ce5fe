package core

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/internal/cluster"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// effortOfTrial is what the smallest one costs. Effort is counted in pods placed and nodes added.
const effortOfTrial = 10

// An arrival is a node that a trial registers.
type arrival struct {
	*nodeOffer
	name        string
	withDaemons bool
}

// A trial is what the scheduler did once a basket had registered.
type trial struct {
	basket
	cost   float64
	placed []*pod
	// By offer, pods counts those that its bought nodes got, and unused the nodes that got none.
	pods, unused []int
	// load is about the least that any basket must hold, to place the same pods.
	load bulk
}

// try registers the coming nodes and a basket in place of the last, and lets the scheduler answer. The cluster
// stays so until the next try. Nodes that it refuses are left out.
func (b *buyer) try(wanted basket) *trial {
	if len(b.added)+len(b.coming)+wanted.nodes > 0 {
		b.takeBack()
	}
	t := &trial{basket: b.emptyBasket(), pods: make([]int, len(b.offers)), unused: make([]int, len(b.offers))}
	for _, a := range b.coming {
		b.register(a)
	}
	bought := map[*cluster.Node]*nodeOffer{}
	for i, o := range b.offers {
		for range wanted.counts[i] {
			n := b.register(arrival{o, fmt.Sprint("to buy ", t.nodes), true})
			if n == nil {
				b.room = t.nodes
				break
			}
			bought[n] = o
			t.add(o, 1)
		}
	}
	b.schedule()
	b.takeStock(t, bought)
	b.effort += effortOfTrial + len(b.open.Pods) + len(b.added) + (len(b.waiting)+b.cluster.Size())/16
	return t
}

func (b *buyer) register(a arrival) *cluster.Node {
	if b.cancelled() || b.RegisterNode(a.specNamed(a.name)).Err != nil {
		return nil
	}
	n := b.cluster.Node(a.name)
	b.added = append(b.added, n)
	for i := 0; a.withDaemons && i < len(a.daemons); i++ {
		record := *a.daemons[i]
		record.Name = fmt.Sprint(i, " of ", a.name)
		b.adopt(&record, model.Status{State: model.Running, Node: a.name})
		b.create(&record)
	}
	return n
}

// schedule is Schedule to the end, but that drains stand still.
func (b *buyer) schedule() {
	for more := true; more && !b.cancelled(); {
		b.doWhatIsDue()
		more = b.serveQueue(stepsBetweenLooks) || b.review()
	}
}

func (b *buyer) takeStock(t *trial, bought map[*cluster.Node]*nodeOffer) {
	t.cost = b.costOf(&t.basket)
	others := map[*cluster.Node]struct{}{}
	for _, p := range b.waiting {
		if !isLive(p) {
			continue
		}
		t.placed = append(t.placed, p)
		if o := bought[p.Node]; o != nil {
			t.pods[o.index]++
			t.load = t.load.plus(bulk{float64(p.Class.Need.CPU), float64(p.Class.Need.Memory)}, 1)
		} else {
			others[p.Node] = struct{}{}
		}
	}
	for _, n := range b.added {
		if o := bought[n]; o == nil {
			others[n] = struct{}{}
		} else if b.whyInUse(n) == "" {
			t.unused[o.index]++
		}
	}
	for n := range others {
		t.load = t.load.plus(freeOn(n), -1)
	}
}

// takeBack undoes the open revision. All else follows from the records, so it is enough to put those back,
// and unlike a restore that costs no more than the trial did.
func (b *buyer) takeBack() {
	for _, change := range slices.Backward(b.open.Groups) {
		key := cmp.Or(change.Before, change.After).Key
		if g := b.gangs.byKey[key]; g != nil {
			g.record = cmp.Or(change.Before, &model.Group{Key: key})
			b.neglect(g)
		}
	}
	b.queue.WakeAll()
	for _, change := range b.open.Pods {
		p := b.pods.Get(change.After.Key)
		if b.leave(p); change.Before != nil {
			p.Record = change.Before
			b.enter(p)
			continue
		}
		b.observe(p, -1)
		b.cluster.ReleaseClass(p.Class)
		b.pods.Remove(p)
	}
	for _, n := range b.added {
		early := b.podsOn(n) // they were adopted ahead of their node
		for _, p := range early {
			b.leave(p)
		}
		b.cluster.RemoveNode(n)
		b.trackNode(n, n.Record, nil)
		for _, p := range early {
			b.enter(p)
		}
	}
	b.head, b.open, b.added, b.vacated = b.start, Changes{}, nil, nil
	b.tendGangs()
}
