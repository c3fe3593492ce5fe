package core

import (
	"cmp"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/internal/cluster"
	"github.com/berth-scheduler/berth/internal/core/internal/nodeset"
	"github.com/berth-scheduler/berth/internal/core/internal/rules"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// maxSurveyed is how many of a party's shapes have their room counted. The others are supposed to fit anywhere.
const maxSurveyed = 16

// A spot is a node that may have room for some of a party.
type spot struct {
	node *cluster.Node
	// free is, by shape, no less than how many guests fit it now. Where pods may make way, most is the same
	// for the empty node, and otherwise it is free.
	free, most []int32
}

// A domain is spots that agree in some labels.
type domain struct {
	spots []spot
	// holds is no less than how many of the party it can seat, and spare how many it could now if there were more.
	holds, spare int
}

// arrange seats the party in the narrowest kind of domain that has room for it, and of those in the tightest.
// If it fails, tried says whether sizes alone did not rule it out. They go on doing so until room is freed.
func (t *seating) arrange() (done, tried bool) {
	if t.gang == nil {
		return t.attempt(func() { t.seatAmong(nil) }), true
	}
	if t.clearing == nil && !t.mightFit() {
		return false, false
	}
	keys := t.topology()
	for level, domains := range t.tiers(keys) {
		domains = slices.DeleteFunc(domains, func(d domain) bool { return d.holds < t.need })
		slices.SortStableFunc(domains, t.byPromise)
		for _, d := range domains {
			if tried = true; t.seatIn(d, keys[:level]) {
				return true, true
			}
		}
	}
	return false, tried
}

// topology returns the labels by which the gang has yet to choose a domain.
func (t *seating) topology() []string {
	if t.gang.record.Domain != nil {
		return nil // its members' own searches keep to it
	}
	return t.gang.spec.Topology()
}

// byPromise puts first the domains that take the most extra members too. Then comes the tightest or, if
// pods must make way, the emptiest.
func (t *seating) byPromise(a, b domain) int {
	if t.clearing != nil {
		return cmp.Compare(b.spare, a.spare)
	}
	most := int(cmp.Or(t.gang.spec.MaxSize, model.MaxGroupSize))
	return cmp.Or(cmp.Compare(min(b.holds, most), min(a.holds, most)), cmp.Compare(a.spare, b.spare))
}

// seatIn tries a domain, within which the finer labels divide it further.
func (t *seating) seatIn(d domain, finer []string) bool {
	done := t.attempt(func() { t.fill(d, finer) })
	if !done && len(t.shapes) > 1 && t.clearing == nil {
		// Spreading the first guests may have left no gap for the others.
		t.profile = t.profiles[model.ProfilePack]
		done = t.attempt(func() { t.fill(d, finer) })
		t.profile = nil
	}
	return done
}

// fill uses as few of a domain's parts as it can: the largest, until the rest of the party fits a smaller one.
func (t *seating) fill(d domain, finer []string) {
	if last := len(finer) - 1; last >= 0 && t.clearing == nil {
		parts, _ := t.split(d.spots, finer[last])
		slices.SortStableFunc(parts, func(a, b domain) int { return cmp.Or(cmp.Compare(b.holds, a.holds), cmp.Compare(b.spare, a.spare)) })
		for len(parts) > 0 && !t.isDone() {
			at := 0
			for at+1 < len(parts) && parts[at+1].holds >= t.need-len(t.seats) {
				at++
			}
			t.fill(parts[at], finer[:last])
			parts = slices.Delete(parts, at, at+1)
		}
	}
	if !t.isDone() {
		t.seatAmong(t.setOf(d))
	}
}

func (t *seating) setOf(d domain) nodeset.Set {
	nodes := make(nodeset.Set, len(t.cluster.Live()))
	for _, spot := range d.spots {
		nodes.Put(spot.node.Slot, true)
	}
	return nodes
}

// tiers returns the domains of each label, narrowest first. Unless the last is required, the whole cluster follows.
func (t *seating) tiers(keys []string) [][]domain {
	whole := t.measure(t.survey())
	required := len(keys) > 0 && t.gang.spec.RequiredTopology != ""
	tiers, enclosing := make([][]domain, len(keys)), [][]spot{whole.spots}
	for level, key := range slices.Backward(keys) {
		var enclosed [][]spot
		for _, spots := range enclosing {
			parts, unlabelled := t.split(spots, key)
			tiers[level] = append(tiers[level], parts...)
			for _, part := range parts {
				enclosed = append(enclosed, part.spots)
			}
			if !required || level < len(keys)-1 {
				enclosed = append(enclosed, unlabelled)
			}
		}
		enclosing = enclosed
	}
	if required {
		return tiers
	}
	return append(tiers, []domain{whole})
}

func (t *seating) split(spots []spot, key string) (parts []domain, unlabelled []spot) {
	index := map[string]int{}
	for _, spot := range spots {
		value, ok := spot.node.Labels.Get(key)
		if !ok {
			unlabelled = append(unlabelled, spot)
			continue
		}
		at, known := index[value]
		if !known {
			at, index[value], parts = len(parts), len(parts), append(parts, domain{})
		}
		parts[at].spots = append(parts[at].spots, spot)
	}
	for i := range parts {
		parts[i] = t.measure(parts[i].spots)
	}
	return parts, unlabelled
}

func (t *seating) measure(spots []spot) domain {
	d := domain{spots: spots}
	for i, shape := range t.shapes {
		if i >= maxSurveyed {
			d.holds += shape.guests
			continue
		}
		most := 0
		for _, spot := range spots {
			most, d.spare = most+int(spot.most[i]), d.spare+int(spot.free[i])
		}
		d.holds += min(most, shape.guests)
	}
	return d
}

// roomFor returns the nodes that may have room for a shape. It is good until the next search.
func (t *seating) roomFor(shape shape) nodeset.Set {
	request := t.searchAmong(shape.sample, nil)
	if request.Avoid = nil; t.clearing != nil {
		nodes, _ := t.searcher.Trials(withoutLimits(request))
		return nodes
	}
	return t.searcher.Roomy(request)
}

// mightFit is a quick look at the limits and the whole cluster. A gang that waits is given it at every release.
func (t *seating) mightFit() bool {
	holds := 0
	for i, shape := range t.shapes {
		wanted, found := min(shape.guests, shape.sample.Class.Account.Copies()), 0
		if i >= maxSurveyed {
			holds += wanted
			continue
		}
		for slot := range t.roomFor(shape).All() {
			if found += rules.Copies(shape.sample.Class, t.cluster.At(slot), false); found >= wanted {
				break
			}
		}
		holds += min(found, wanted)
	}
	return holds >= t.need
}

func (t *seating) survey() []spot {
	shapes := t.shapes[:min(len(t.shapes), maxSurveyed)]
	rooms, all := make([]nodeset.Set, len(shapes)), make(nodeset.Set, len(t.cluster.Live()))
	for i, shape := range shapes {
		rooms[i] = slices.Clone(t.roomFor(shape))
		all.Add(rooms[i])
	}
	if len(t.shapes) > maxSurveyed {
		all = t.cluster.Live()
	}
	spots, counts := make([]spot, 0, all.Count()), make([]int32, 2*len(shapes)*all.Count())
	for slot := range all.All() {
		here := spot{node: t.cluster.At(slot), free: counts[:len(shapes)]}
		if here.most = here.free; t.clearing != nil {
			here.most = counts[len(shapes):][:len(shapes)]
		}
		for i, shape := range shapes {
			if !rooms[i].Has(slot) {
				continue
			}
			if here.free[i] = int32(rules.Copies(shape.sample.Class, here.node, false)); t.clearing != nil {
				here.most[i] = int32(rules.Copies(shape.sample.Class, here.node, true))
			}
		}
		spots, counts = append(spots, here), counts[2*len(shapes):]
	}
	return spots
}
