package berth

import (
	"context"
	"slices"
	"sync"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

// A backlog is the changes that are not yet known to be durable. Changes are counted from the first
// that it was ever given.
type backlog struct {
	limit int

	mu           sync.Mutex
	items        []*pb.StateItem
	acknowledged int64 // how many came before items
	waiting      int   // callers of add and flush
	changed      chan struct{}
}

func (b *backlog) add(ctx context.Context, items []*pb.StateItem) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	for len(items) > 0 {
		if err := b.await(ctx, func() bool { return len(b.items) < b.limit }); err != nil {
			return err
		}
		fitting := min(len(items), b.limit-len(b.items))
		b.items, items = append(b.items, items[:fitting]...), items[fitting:]
		b.announce()
	}
	return nil
}

func (b *backlog) flush(ctx context.Context) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	all := b.acknowledged + int64(len(b.items))
	return b.await(ctx, func() bool { return b.acknowledged >= all })
}

// unsent returns the changes after the first so many, the count by the last of them, and a channel that
// is closed when there may be more.
func (b *backlog) unsent(sent int64) (items []*pb.StateItem, count int64, changed <-chan struct{}) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.items[max(0, sent-b.acknowledged):]), b.acknowledged + int64(len(b.items)), b.changed
}

// acknowledge drops the oldest changes.
func (b *backlog) acknowledge(count int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	clear(b.items[:count])
	b.items, b.acknowledged = b.items[count:], b.acknowledged+int64(count)
	b.announce()
}

// holdsUpCallers reports whether anyone is waiting for an acknowledgement.
func (b *backlog) holdsUpCallers() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.waiting > 0
}

// await lets go of the lock while it waits.
func (b *backlog) await(ctx context.Context, ready func() bool) error {
	for !ready() {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		changed := b.changed
		b.waiting++
		b.mu.Unlock()
		select {
		case <-changed:
		case <-ctx.Done():
		}
		b.mu.Lock()
		b.waiting--
	}
	return nil
}

func (b *backlog) announce() {
	close(b.changed)
	b.changed = make(chan struct{})
}
