package core

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/internal/cluster"
	"github.com/berth-scheduler/berth/internal/core/internal/rules"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// maxMisses is how many of a constraint's pods may find no better node before the rest are taken to have none.
const maxMisses = 16

// A flock is the pods that have one spread constraint and count towards it.
type flock struct {
	pods []*pod // the youngest first
	// The constraint is the at'th of those of the sample that count its own pods.
	sample *cluster.Class
	at     int
	// round is 0 for a required constraint, and 1 for a preferred one.
	round int
}

// PlanSpreading returns at most so many moves that bring spread constraints nearer to their skew, the
// required ones first. Only pods that are picked move. It changes nothing, and what it returns means nothing
// if it was cancelled.
func (s *Scheduler) PlanSpreading(picks func(namespace string, labels model.Labels) bool, most int, cancelled func() bool) *model.Rebalance {
	b := s.newRebalancer(most, cancelled)
	for _, f := range b.flocks(picks) {
		if cancelled() {
			break
		}
		b.evenOut(f)
	}
	return b.finish()
}

func (b *rebalancer) flocks(picks func(string, model.Labels) bool) []*flock {
	byKey := map[rules.EvennessKey]*flock{}
	// In order, so that which class is a flock's sample never varies.
	var pods []*pod
	for class := range b.cluster.Classes() {
		if len(class.Spec.Spread) == 0 || !picks(class.Namespace, class.Spec.Labels) {
			continue
		}
		for _, held := range class.Pods {
			if p := b.original(held); p != nil && !p.Is(cluster.Leaving) {
				pods = append(pods, p)
			}
		}
	}
	slices.SortFunc(pods, func(p, q *pod) int { return bySequence(q, p) })
	ofClass := map[*cluster.Class][]*flock{}
	for _, p := range pods {
		flocks, known := ofClass[p.Class]
		if !known {
			for i, e := range rules.EvennessesOf(b.cluster, p.Class) {
				if byKey[e.Key()] == nil {
					byKey[e.Key()] = &flock{sample: p.Class, at: i}
				}
				if e.Preferred {
					byKey[e.Key()].round = 1
				}
				flocks = append(flocks, byKey[e.Key()])
			}
			ofClass[p.Class] = flocks
		}
		for _, f := range flocks {
			f.pods = append(f.pods, p)
		}
	}
	return slices.SortedFunc(maps.Values(byKey), func(f, g *flock) int {
		return cmp.Or(cmp.Compare(f.round, g.round), bySequence(f.pods[0], g.pods[0]), cmp.Compare(f.at, g.at))
	})
}

// evenness must be asked for again after each search.
func (b *rebalancer) evenness(f *flock) rules.Evenness {
	return rules.EvennessesOf(b.cluster, f.sample)[f.at]
}

// mostCrowded returns the pod whose domain is furthest beyond the skew, or nil if none is beyond it.
func mostCrowded(pods []*pod, e rules.Evenness) (worst *pod) {
	most := e.Fewest() + int64(e.MaxSkew)
	for _, p := range pods {
		if p.Node != nil && e.At(p.Node) > most && e.Covers(p.Node) { // one that has moved has no node
			worst, most = p, e.At(p.Node)
		}
	}
	return worst
}

// evenOut moves pods from a flock's fullest domains until it is within its skew, or none can go.
func (b *rebalancer) evenOut(f *flock) {
	if mostCrowded(f.pods, b.evenness(f)) == nil {
		return
	}
	free := slices.DeleteFunc(slices.Clone(f.pods), func(p *pod) bool { return p.Node == nil || b.whyStays(p) != "" })
	for misses := 0; misses < maxMisses && b.movesLeft() > 0 && !b.cancelled(); {
		p := mostCrowded(free, b.evenness(f))
		if p == nil {
			break
		} else if !b.thinOut(f, p) {
			misses++
			free = slices.DeleteFunc(free, func(q *pod) bool { return q.Class == p.Class && q.Node == p.Node })
		}
	}

	e := b.evenness(f)
	if p := mostCrowded(f.pods, e); p != nil {
		b.fallShort(p.Node, p, func() string {
			crowd := e.At(p.Node)
			skew := fmt.Sprintf("its %s has %d and the emptiest %d, which is beyond max skew %d", e.Noun(), crowd, e.Fewest(), e.MaxSkew)
			return skew + ", but " + b.whyCrowded(f, p, crowd)
		})
	}
}

func (b *rebalancer) whyCrowded(f *flock, p *pod, crowd int64) string {
	if why := b.whyStays(p); why != "" {
		return why
	} else if b.movesLeft() == 0 {
		return b.outOfMoves()
	}
	offered, mark := b.evenerNodes(f, p, crowd-2), len(b.steps)
	defer b.rewind(mark)
	if b.relocate(p, offered) {
		return "too many others found no better node; plan again after these moves"
	}
	return b.whyStuck(p, offered)
}

// thinOut moves a pod to the emptiest domain that will take it, if that leaves the two more even.
func (b *rebalancer) thinOut(f *flock, p *pod) bool {
	useful := b.evenness(f).At(p.Node) - 2
	offered := b.evenerNodes(f, p, useful)
	roomy := slices.Collect(b.searcher.Roomy(b.searchAmong(p, offered)).All())
	e, fewest := b.evenness(f), useful
	for _, slot := range roomy {
		fewest = min(fewest, e.At(b.cluster.At(slot)))
	}
	return fewest < useful && b.relocate(p, b.evenerNodes(f, p, fewest)) || b.relocate(p, offered)
}

// evenerNodes returns the nodes whose domains have at most so many of a flock, and on which a pod would leave
// each of its constraints within its skew or no worse.
func (b *rebalancer) evenerNodes(f *flock, p *pod, most int64) rules.Offered {
	nodes, from := b.everyNode(), p.Node
	b.evenness(f).KeepUpTo(nodes, most)
	defer b.without(p)()
	for _, e := range rules.EvennessesOf(b.cluster, p.Class) {
		if e.Covers(from) {
			e.KeepUpTo(nodes, max(e.At(from), e.Fewest()+int64(e.MaxSkew)-1))
		}
	}
	return rules.Offered{Among: rules.Among(nodes), Others: "no better for its spread"}
}
