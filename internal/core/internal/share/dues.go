package share

import "math"

// dues works out what fraction of a resource a queue is due. It is for show: no decision rests on it.
type dues struct {
	books *Books
	// rivals are the children of a queue that hold or want a resource, until that has been divided among them.
	rivals map[stake][]*Queue
	parts  map[stake]float64
}

// A stake is a queue's interest in a resource. No queue means the whole cluster.
type stake struct {
	queue    *Queue
	resource string
}

func (b *Books) newDues(names []string) *dues {
	d := &dues{books: b, rivals: map[stake][]*Queue{}, parts: map[stake]float64{}}
	for _, name := range names {
		q := b.queues[name]
		var demand sum
		demand.addSum(&q.used, +1)
		demand.addSum(&q.waiting, +1)
		for resource := range demand.all() {
			parent := stake{q.parent, resource}
			d.rivals[parent] = append(d.rivals[parent], q)
		}
	}
	return d
}

func (d *dues) of(q *Queue, resource string) float64 {
	if q == nil {
		return 1
	}
	parent := stake{q.parent, resource}
	if siblings := d.rivals[parent]; siblings != nil {
		delete(d.rivals, parent)
		for i, part := range d.books.divide(resource, d.of(q.parent, resource), siblings) {
			d.parts[stake{siblings[i], resource}] = part
		}
	}
	return d.parts[stake{q, resource}]
}

// appetite returns the fraction of a resource that a queue holds or wants, as far as its limits allow.
func (b *Books) appetite(q *Queue, resource string) float64 {
	demand := func(name string) amount { return q.used.get(name).plus(q.waiting.get(name)) }
	wanted := b.fraction(resource, demand(resource))
	most := wanted
	for _, limit := range q.limit {
		if asked := demand(limit.Name); asked.exceeds(units(limit.Amount)) {
			allowed := wanted * units(limit.Amount).float() / asked.float()
			if limit.Name != resource {
				// The pods that the limit holds back may not be the ones that use this resource.
				allowed = max(allowed, b.fraction(resource, q.used.get(resource)))
			}
			most = min(most, allowed)
		}
	}
	return most
}

// divide shares out a fraction of a resource by weight. No sibling gets more than its appetite, nor less
// than it is guaranteed of that.
func (b *Books) divide(resource string, whole float64, siblings []*Queue) []float64 {
	least, most, parts := make([]float64, len(siblings)), make([]float64, len(siblings)), make([]float64, len(siblings))
	for i, q := range siblings {
		guarantee, _ := q.Record.Guarantee.Get(resource)
		most[i] = b.appetite(q, resource)
		least[i] = min(b.fraction(resource, units(guarantee)), most[i], whole)
	}
	// Bisection finds what one unit of weight gets.
	low, high := 0.0, whole
	for range 60 {
		level, total := (low+high)/2, 0.0
		for i, q := range siblings {
			parts[i] = min(max(level*float64(q.Record.Weight), least[i]), most[i])
			total += parts[i]
		}
		if total > whole {
			high = level
		} else {
			low = level
		}
	}
	for i := range parts {
		parts[i] = math.Round(parts[i]*1e9) / 1e9
	}
	return parts
}
