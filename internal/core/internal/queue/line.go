package queue

import "github.com/berth-scheduler/berth/internal/core/internal/heap"

// Ticket is a pod's place in the queue. The zero value is not in it.
type Ticket[P Pod] struct {
	group *Group[P]
	pod   P
	// sequence is the pod's, repeated here since the next in line is otherwise not in the processor's cache.
	sequence int64
	// It is either in its line's list, or among those that came back.
	ahead, behind *Ticket[P]
	handle        heap.Handle
}

// Group returns the group that the ticket is in, or nil.
func (t *Ticket[P]) Group() *Group[P] { return t.group }

// line is tickets in the order of their pods' sequence numbers. Nearly all join at the back, and so
// need only a list. The heap is for those that come back to an earlier place.
type line[P Pod] struct {
	front, back *Ticket[P]
	returned    heap.Heap[*Ticket[P]]
	length      int
}

func (l *line[P]) add(t *Ticket[P]) {
	l.length++
	switch {
	case l.back == nil:
		l.front, l.back = t, t
	case l.back.sequence < t.sequence:
		t.ahead, l.back.behind, l.back = l.back, t, t
	default:
		l.returned.Set(&t.handle, heap.Key{Major: t.sequence}, t)
	}
}

func (l *line[P]) remove(t *Ticket[P]) {
	if l.length--; t.handle.InHeap() {
		l.returned.Remove(&t.handle)
		return
	}
	if t.ahead == nil {
		l.front = t.behind
	} else {
		t.ahead.behind = t.behind
	}
	if t.behind == nil {
		l.back = t.ahead
	} else {
		t.behind.ahead = t.ahead
	}
	t.ahead, t.behind = nil, nil
}

// first returns the oldest ticket. The line must not be empty.
func (l *line[P]) first() *Ticket[P] {
	if l.returned.Len() > 0 {
		if t, key := l.returned.Min(); l.front == nil || key.Major < l.front.sequence {
			return t
		}
	}
	return l.front
}
