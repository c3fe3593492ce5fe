package rules

import (
	"math"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/internal/cluster"
	"github.com/berth-scheduler/berth/internal/core/internal/nodeset"
)

// maxLenses bounds those of one size. Making one again costs a pass over the nodes' words.
const maxLenses = 32

// A lens is a size's indexes over the nodes that some steady filters pass. Those must be in the index: the
// nodes that a pod may not use tend to be the emptiest, and would otherwise head every search.
type lens struct {
	terms            nodeset.Steadiness
	surprises, facts cluster.Reader
	rankings         []*nodeset.Ranking // by zone, and nil until one is searched
	counts           []*cluster.DomainCount
	// generation is that of the caches, which the topologies of its counts do not outlast.
	generation int
}

func (r *Room) lensFor(nodes *nodeset.Meet) *lens {
	at := slices.IndexFunc(r.lenses, func(l *lens) bool { return nodes.Is(l.terms) })
	if at < 0 {
		at = min(len(r.lenses), maxLenses-1)
		r.lenses = append(r.lenses[:at], &lens{terms: nodes.Steadiness(), rankings: make([]*nodeset.Ranking, r.cluster.NumberedZones())})
	}
	if at > 0 {
		r.lenses[at-1], r.lenses[at], at = r.lenses[at], r.lenses[at-1], at-1
	}
	return r.lenses[at]
}

func (l *lens) best(r *Room, nodes *nodeset.Meet, floor int64, turn cluster.Turn) (score int64, best *cluster.Node) {
	c := r.cluster
	l.catchUp(c, &l.surprises, &r.surprises)
	l.catchUp(c, &l.facts, c.Journal(cluster.OnFacts))
	zones := nodes.Zones()
	for zone := range turn.Zones() {
		if zones>>zone&1 == 0 {
			continue
		}
		if l.rankings[zone] == nil {
			l.rankings[zone] = nodeset.NewRanking(c.Words())
			c.Grew(l.rankings[zone].Bytes())
		}
		if value, slot, ok := l.rankings[zone].Best(nodes, zone, &r.scores, floor); ok {
			score, best, floor = value, c.At(slot), value+1 // a later zone loses a tie
		}
	}
	return score, best
}

// worthReplaying returns beyond how many changes a lens does better to start afresh.
func worthReplaying(c *cluster.Cluster) int { return 8 * c.Words() }

func (l *lens) catchUp(c *cluster.Cluster, reader *cluster.Reader, changes *cluster.Journal) {
	slots, listed := reader.Unread(changes, worthReplaying(c))
	numbers := c.ZoneNumbers()
	for _, slot := range slots {
		// If the node has changed zones its old one's bound is too high, which does no harm.
		if ranking := l.rankings[numbers[slot]]; ranking != nil {
			ranking.Spoil(int(slot))
		}
	}
	for _, ranking := range l.rankings {
		if !listed && ranking != nil {
			ranking.SpoilAll()
		}
	}
}

// countDomains returns how many domains have any of some nodes that the filter has just passed.
func (r *Room) countDomains(topology *cluster.Topology, nodes *nodeset.Meet) int {
	c := r.cluster
	if topology.GoesByZone() {
		return topology.CountDomains(nodes, math.MaxInt, nil)
	}
	if r.fits == nil || !nodes.IsSteady() {
		return topology.CountDomains(nodes, math.MaxInt, &r.gauges.dense)
	}
	l := r.lensFor(nodes)
	if l.generation != c.Generation() {
		l.generation, l.counts = c.Generation(), nil
	}
	at := slices.IndexFunc(l.counts, func(d *cluster.DomainCount) bool { return d.Topology == topology })
	if at < 0 {
		at, l.counts = len(l.counts), append(l.counts, &cluster.DomainCount{Topology: topology})
		c.Grew(8 * c.Words())
	}
	return l.counts[at].Of(c, nodes, &r.surprises)
}

func (l *lens) bytes() (total int) {
	for _, ranking := range l.rankings {
		total += ranking.Bytes()
	}
	for _, count := range l.counts {
		total += count.Bytes()
	}
	return total
}
