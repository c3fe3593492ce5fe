package core

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/core/internal/cluster"
	"github.com/berth-scheduler/berth/internal/core/internal/rules"
	"github.com/berth-scheduler/berth/internal/core/internal/search"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// maxTypesExplained keeps the reason why no type fits to a sentence.
const maxTypesExplained = 4

// A nodeOffer is a type of node in one location.
type nodeOffer struct {
	*model.Location
	kind             *model.NodeType
	index, kindIndex int
	// price is never zero, so that among free nodes fewer are better.
	price   float64
	labels  model.Labels
	daemons []*model.Pod
	// free is what an empty one has for the waiting pods. It is known once any have been sized up.
	free bulk
}

// A bulk is the two resources by which a basket can quickly be seen to be too small.
type bulk struct{ cpu, memory float64 }

func (b bulk) plus(other bulk, times int) bulk {
	return bulk{b.cpu + other.cpu*float64(times), b.memory + other.memory*float64(times)}
}

func freeOn(n *cluster.Node) bulk {
	return bulk{float64(max(n.Stock(model.CPU).Free(), 0)), float64(max(n.Stock(model.Memory).Free(), 0))}
}

func offersOf(query *model.DemandQuery) (offers []*nodeOffer) {
	free := 1.0
	for _, kind := range query.Types {
		if kind.Price > 0 {
			free = min(free, kind.Price/1e6)
		}
	}
	daemons := make([]*model.Pod, len(query.Daemons))
	for i, daemon := range query.Daemons {
		daemons[i] = asNodesOwn(daemon)
	}
	for k := range query.Types {
		kind := &query.Types[k]
		for l := range kind.Locations {
			o := &nodeOffer{Location: &kind.Locations[l], kind: kind, index: len(offers), kindIndex: k, price: max(kind.Price, free)}
			o.labels = (&model.Node{NodeSpec: *o.Spec}).AllLabels()
			for i, daemon := range query.Daemons {
				if _, blocked := daemon.Spec.Tolerations.Blocker(o.Spec.Taints); !blocked && daemon.Spec.SelectsNode(o.Spec.Name, o.labels) {
					o.daemons = append(o.daemons, daemons[i])
				}
			}
			offers = append(offers, o)
		}
	}
	return offers
}

// asNodesOwn makes a pod one that belongs to its node. It is never searched for, so any node's name will do,
// and the copies on all nodes can be twins.
func asNodesOwn(daemon *model.Pod) *model.Pod {
	spec := *daemon.Spec
	spec.NodeName, spec.Profile = "its own", ""
	spec.Tolerations = append(slices.Clip(spec.Tolerations), model.Toleration{Key: model.TaintUnschedulable, AnyValue: true, Effect: model.NoSchedule})
	return &model.Pod{Key: daemon.Key, Spec: &spec, DoNotEvict: true}
}

// specNamed returns the spec of one node. A name with a space in it can be no real node's.
func (o *nodeOffer) specNamed(name string) *model.NodeSpec {
	spec := *o.Spec
	spec.Name, spec.Heartbeats = name, false
	return &spec
}

// A basket is how many nodes to buy of each offer.
type basket struct {
	counts []int
	ofKind []int
	nodes  int
}

func (b *buyer) emptyBasket() basket {
	return basket{counts: make([]int, len(b.offers)), ofKind: make([]int, len(b.offers))}
}

func (k *basket) clone() basket {
	return basket{slices.Clone(k.counts), slices.Clone(k.ofKind), k.nodes}
}

func (k *basket) add(o *nodeOffer, count int) {
	k.counts[o.index] += count
	k.ofKind[o.kindIndex] += count
	k.nodes += count
}

// allowance returns how many more of an offer a basket may have.
func (b *buyer) allowance(k *basket, o *nodeOffer) int {
	return max(min(o.Max-k.counts[o.index], o.kind.Max-k.ofKind[o.kindIndex], b.room-k.nodes), 0)
}

func (b *buyer) costOf(k *basket) (cost float64) {
	for i, count := range k.counts {
		cost += float64(count) * b.offers[i].price
	}
	return cost
}

// isCheaper overlooks the rounding of sums.
func isCheaper(cost, than float64) bool { return cost < than*(1-1e-12) }

// open adds an empty node of an offer, with its daemons, for the length of a rehearsal.
func (o *nodeOffer) open(r *rehearsal) *cluster.Node {
	slot := r.cluster.FreeSlot()
	n := r.cluster.PutNode(&model.Node{NodeSpec: *o.specNamed(fmt.Sprint("on offer ", slot)), Slot: int32(slot)})
	r.steps = append(r.steps, func() { r.cluster.RemoveNode(n) })
	for _, daemon := range o.daemons {
		class := r.cluster.UseClass(daemon.Namespace, daemon.Spec)
		double := &cluster.Pod{Record: daemon, Class: class, Grants: r.grantDevices(class, n), Ports: model.NumberPorts(daemon.Spec.Ports, rules.GrantPorts(daemon.Spec.Ports, n, 0))}
		r.cluster.Count(double, n)
		r.steps = append(r.steps, func() {
			r.cluster.Uncount(double)
			r.cluster.ReleaseClass(class)
		})
	}
	return n
}

// A suitability is how the offers suit a shape of pod, whatever other pods there are.
type suitability struct {
	offers []*nodeOffer
	// worth is the least that a pod's part of a node costs.
	worth float64
}

// shapeOf names what a class asks for. Its labels and the name of its group are no part of that.
func (b *buyer) shapeOf(class *cluster.Class) string {
	shape, known := b.shapes[class]
	if !known {
		spec := *class.Spec
		if spec.DefaultSpread = nil; spec.Group != nil {
			spec.Group = new(*spec.Group)
			spec.Group.Name = ""
		}
		shape = class.Namespace + "/" + b.cluster.Shape(&cluster.Class{Spec: &spec})
		b.shapes[class] = shape
	}
	return shape
}

// openAll returns an empty node of each offer.
func (b *buyer) openAll(r *rehearsal) []*cluster.Node {
	nodes := make([]*cluster.Node, len(b.offers))
	for i, o := range b.offers {
		nodes[i] = o.open(r)
		o.free = freeOn(nodes[i])
	}
	return nodes
}

// ownObstacle returns what keeps a class off a node whatever is on the others, or nil.
func (b *buyer) ownObstacle(class *cluster.Class, n *cluster.Node) rules.Filter {
	request := search.Request{Class: class, Profile: b.profile(class.Spec.Profile)}
	if duration := class.Spec.ExpectedDuration; duration > 0 {
		request.Own = []rules.Filter{rules.Outlasting(b.cluster, b.now.Add(duration))}
	}
	return b.searcher.Obstacle(&request, n, func(f rules.Filter) bool { return !isPeerFilter(f) })
}

func isPeerFilter(f rules.Filter) bool {
	_, ok := f.(rules.PeerFilter)
	return ok
}

// sizeUp gives each lot its suitability.
func (b *buyer) sizeUp(lots []*lot) {
	r := b.rehearse()
	defer r.end()
	var empty []*cluster.Node
	for _, l := range lots {
		shape := b.shapeOf(l.class)
		if l.suitability = b.suitability[shape]; l.suitability != nil {
			continue
		}
		if l.suitability = (&suitability{worth: math.MaxFloat64}); b.cancelled() {
			continue
		}
		if b.suitability[shape] = l.suitability; empty == nil {
			empty = b.openAll(r)
		}
		for i, o := range b.offers {
			if b.ownObstacle(l.class, empty[i]) == nil {
				l.offers = append(l.offers, o)
				l.worth = min(l.worth, o.price/float64(max(rules.Copies(l.class, empty[i], false), 1)))
			}
		}
	}
}

// whyNoTypeFits says what is wrong with the first few types.
func (b *buyer) whyNoTypeFits(class *cluster.Class) string {
	r := b.rehearse()
	defer r.end()
	var parts []string
	for _, o := range b.offers {
		if o.kindIndex == maxTypesExplained {
			parts = append(parts, fmt.Sprintf("and %d more", b.offers[len(b.offers)-1].kindIndex+1-maxTypesExplained))
			break
		}
		if o.Location != &o.kind.Locations[0] {
			continue
		}
		n := o.open(r)
		if filter := b.ownObstacle(class, n); filter != nil {
			parts = append(parts, o.kind.Name+" "+filter.Explain([]*cluster.Node{n})[0].Predicate())
		}
	}
	return "no type fits: " + strings.Join(parts, ", ")
}
