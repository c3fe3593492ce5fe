package queue

// A roll is a list, in no order, whose items know their positions and so can leave at once.
type roll[T any] struct {
	items []T
	// positions points to where each item keeps its own, which is its index plus one, or zero when it is not listed.
	positions []*int
}

func (r *roll[T]) add(item T, position *int) {
	r.items, r.positions = append(r.items, item), append(r.positions, position)
	*position = len(r.items)
}

func (r *roll[T]) remove(position *int) {
	at, last := *position-1, len(r.items)-1
	if at < 0 {
		return
	}
	r.items[at], r.positions[at] = r.items[last], r.positions[last]
	*r.positions[at], *position = at+1, 0
	clear(r.items[last:])
	clear(r.positions[last:])
	r.items, r.positions = r.items[:last], r.positions[:last]
}
