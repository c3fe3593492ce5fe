package berth

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"maps"
	"slices"
	"sync"

	"google.golang.org/protobuf/proto"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

// ErrMirrorClosed is the error of a Mirror after Close.
var ErrMirrorClosed = errors.New("the mirror is closed")

// A Mirror is a local copy of some placements, which a watch keeps up to date. It moves from one whole
// revision to another, and is safe for concurrent use. Its placements must not be altered.
type Mirror struct {
	stop context.CancelCauseFunc
	done chan struct{}
	err  error // set before done is closed

	mu         sync.Mutex
	placements map[podKey]*pb.Placement // nil until the first snapshot
	readers    map[*unread]struct{}
	updated    chan struct{} // closed and replaced by each update
}

// Change is how one pod's placement differs from when its reader last looked.
type Change struct {
	// Before is nil for a pod that is new to the mirror, and After for one that has left it.
	Before, After *pb.Placement
	// Removal says why it left. It is unspecified if that is not known, as after a reset.
	Removal pb.RemovalReason
}

type podKey struct{ namespace, name string }

func keyOf(pod *pb.Placement) podKey { return podKey{pod.GetNamespace(), pod.GetName()} }

func (k podKey) compare(other podKey) int {
	return cmp.Or(cmp.Compare(k.namespace, other.namespace), cmp.Compare(k.name, other.name))
}

// StartMirror mirrors the pods that a filter picks; nil picks all. It returns once it has them, waiting
// for the server as Watch does. The mirror stops when ctx ends, it or the client is closed, or the
// server refuses the watch.
func (c *Client) StartMirror(ctx context.Context, filter *pb.PodFilter) (*Mirror, error) {
	filled := make(chan struct{})
	m := &Mirror{done: make(chan struct{}), readers: map[*unread]struct{}{}, updated: filled}
	ctx, m.stop = context.WithCancelCause(ctx)
	go m.run(ctx, c.Watch(ctx, filter, ""))
	select {
	case <-filled:
		return m, nil
	case <-m.done:
		return nil, m.err
	}
}

func (m *Mirror) run(ctx context.Context, updates iter.Seq2[Update[*pb.PlacementEvent], error]) {
	defer close(m.done)
	for update, err := range updates {
		if err != nil {
			m.stop(err)
			m.err = context.Cause(ctx)
			return
		}
		if update.Snapshot || len(update.Events) > 0 {
			m.apply(update)
		}
	}
}

func (m *Mirror) apply(update Update[*pb.PlacementEvent]) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if update.Snapshot {
		old := m.placements
		m.placements = make(map[podKey]*pb.Placement, len(update.Events))
		for key, before := range old {
			m.tell(key, Change{Before: before})
		}
	}
	for _, event := range update.Events {
		key := keyOf(event.GetPlacement())
		change := Change{Before: m.placements[key], Removal: event.GetRemoval()}
		if change.Removal == pb.RemovalReason_REMOVAL_REASON_UNSPECIFIED {
			change.After = event.GetPlacement()
			m.placements[key] = change.After
		} else {
			delete(m.placements, key)
		}
		m.tell(key, change)
	}
	close(m.updated)
	m.updated = make(chan struct{})
}

func (m *Mirror) tell(key podKey, change Change) {
	for reader := range m.readers {
		reader.add(key, change)
	}
}

// Get returns a pod's placement, or nil if the mirror has none. An empty namespace means "default".
func (m *Mirror) Get(namespace, name string) *pb.Placement {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.placements[podKey{cmp.Or(namespace, "default"), name}]
}

// Placements returns the placements, by namespace and name.
func (m *Mirror) Placements() []*pb.Placement {
	m.mu.Lock()
	all := slices.Collect(maps.Values(m.placements))
	m.mu.Unlock()
	slices.SortFunc(all, func(a, b *pb.Placement) int { return keyOf(a).compare(keyOf(b)) })
	return all
}

// Wait calls a condition now and whenever the mirror has changed, until it holds. The condition may
// call Get and Placements. Wait fails if ctx ends or the mirror stops first.
func (m *Mirror) Wait(ctx context.Context, condition func() bool) error {
	for {
		m.mu.Lock()
		updated := m.updated
		m.mu.Unlock()
		if condition() {
			return nil
		}
		select {
		case <-updated:
		case <-m.done:
			return m.err
		case <-ctx.Done():
			return contextError(ctx)
		}
	}
}

// Changes yields all that the mirror has, as new, even if that is nothing; and then what has changed
// since, by namespace and name. After a reset that is only what differs. A slow reader holds nothing up,
// and misses the states in between. A name that has passed to another uid comes as a pod that has
// left and then a new one. An error, as from Wait, is the last thing yielded.
func (m *Mirror) Changes(ctx context.Context) iter.Seq2[[]Change, error] {
	return func(yield func([]Change, error) bool) {
		reader := m.subscribe()
		defer m.unsubscribe(reader)
		for changes := m.take(reader); yield(changes, nil); {
			err := m.Wait(ctx, func() bool {
				changes = m.take(reader)
				return len(changes) > 0
			})
			if err = cmp.Or(err, contextError(ctx)); err != nil {
				yield(nil, err)
				return
			}
		}
	}
}

func (m *Mirror) subscribe() *unread {
	m.mu.Lock()
	defer m.mu.Unlock()
	reader := &unread{}
	for key, placement := range m.placements {
		reader.add(key, Change{After: placement})
	}
	m.readers[reader] = struct{}{}
	return reader
}

func (m *Mirror) unsubscribe(reader *unread) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.readers, reader)
}

func (m *Mirror) take(reader *unread) []Change {
	m.mu.Lock()
	taken := *reader
	*reader = unread{}
	m.mu.Unlock()
	return taken.changes()
}

// Err returns why the mirror has stopped, or nil if it has not. A stopped mirror keeps what it last had.
func (m *Mirror) Err() error {
	select {
	case <-m.done:
		return m.err
	default:
		return nil
	}
}

// Close stops the mirror.
func (m *Mirror) Close() {
	m.stop(ErrMirrorClosed)
	<-m.done
}

// unread is what one reader has yet to hear. It has an entry only for a pod that the reader knows or
// the mirror has, however far behind the reader falls.
type unread map[podKey]Change

func (u unread) add(key podKey, change Change) {
	if earlier, ok := u[key]; ok {
		change.Before = earlier.Before
		if earlier.After == nil || earlier.After.GetUid() != earlier.Before.GetUid() {
			change.Removal = earlier.Removal // that of the pod which the reader knows
		}
	}
	if u[key] = change; change.Before == nil && change.After == nil {
		delete(u, key)
	}
}

func (u unread) changes() (all []Change) {
	for _, key := range slices.SortedFunc(maps.Keys(u), podKey.compare) {
		switch c := u[key]; {
		case c.After == nil:
			all = append(all, c)
		case c.Before != nil && c.Before.GetUid() != c.After.GetUid():
			all = append(all, Change{Before: c.Before, Removal: c.Removal}, Change{After: c.After})
		case !proto.Equal(c.Before, c.After):
			all = append(all, Change{Before: c.Before, After: c.After})
		}
	}
	return all
}
