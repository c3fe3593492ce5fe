package watch

import (
	"context"
	"slices"
	"sync/atomic"
	"time"
)

const (
	// readChanges is where a read stops, so that a stalled watcher keeps little from being freed.
	readChanges = 2000

	// A message costs far more than an event in it. So the followers of nodes share turnsPerCore a second,
	// which is about a tenth of a core's time. Beyond that they wait, and each finds more to send at once.
	turnsPerCore = 10_000
	spareTurns   = 1000
)

// A Follower is one watcher's hold on a log. It belongs to one goroutine.
type Follower struct {
	log  *Log
	node string // empty if every revision may concern it
	wake chan struct{}

	// Once it has caught up, it need read nothing before due: the next revision that concerns it, or zero
	// while there is none.
	caughtUp bool
	due      int64 // Append sets it, holding the log's lock

	// behindSince is in Unix nanoseconds, or zero while the watcher has nothing to send.
	behindSince atomic.Int64
}

// Follow counts a watcher until it leaves. Given a node, it is spared the revisions in which no pod
// changed there, came or left.
func (l *Log) Follow(node string) *Follower {
	f := &Follower{log: l, node: node, wake: make(chan struct{}, 1)}
	f.behindSince.Store(time.Now().UnixNano()) // it has yet to send anything
	l.mu.Lock()
	defer l.mu.Unlock()
	l.followers[node] = append(l.followers[node], f)
	return f
}

// Leave undoes Follow.
func (f *Follower) Leave() {
	l := f.log
	l.mu.Lock()
	defer l.mu.Unlock()
	l.followers[f.node] = slices.DeleteFunc(l.followers[f.node], func(other *Follower) bool { return other == f })
	if len(l.followers[f.node]) == 0 {
		delete(l.followers, f.node)
	}
}

// Wake has a value when it is worth reading again.
func (f *Follower) Wake() <-chan struct{} { return f.wake }

// AwaitTurn comes between a wake and a Read. It returns at once unless very many nodes' followers are
// being woken, and early if ctx ends.
func (f *Follower) AwaitTurn(ctx context.Context) {
	if f.node != "" {
		_ = f.log.turns.Wait(ctx)
	}
}

func (f *Follower) rouse() {
	select {
	case f.wake <- struct{}{}:
	default:
	}
}

// Read appends to buffer some consecutive entries that follow a revision, and passes over none that
// concerns the follower. The next Read must follow the last of them, or something later. If the log
// no longer has what the follower needs, ok is false.
func (f *Follower) Read(after int64, buffer []*Entry) (entries []*Entry, ok bool) {
	l := f.log
	l.mu.RLock()
	defer l.mu.RUnlock()
	latest := l.floor + int64(len(l.entries))
	switch {
	case f.caughtUp && f.due != 0:
		after = max(after, f.due-1)
	case f.caughtUp:
		after = max(after, latest-1) // that entry moves its cursor on
	}
	if f.caughtUp, f.due = false, 0; after < l.floor || after > latest {
		return buffer, false
	}

	unread, count := l.entries[after-l.floor:], 0
	for changes := 0; count < len(unread) && changes < readChanges; count++ {
		changes += unread[count].weight()
	}
	if f.caughtUp = count == len(unread); count > 0 {
		f.behindSince.Store(unread[0].appended)
	}
	return append(buffer, unread[:count]...), true
}

// CaughtUp reports whether the last Read reached the end. If not, no wake need come for the rest.
func (f *Follower) CaughtUp() bool { return f.caughtUp }

// Sent says that the watcher has sent all that it has read.
func (f *Follower) Sent() { f.behindSince.Store(0) }

// Followers returns how many watchers there are, and for how long the slowest has had something to send.
func (l *Log) Followers() (count int, lag time.Duration) {
	l.mu.RLock()
	defer l.mu.RUnlock()
	now := time.Now().UnixNano()
	for _, followers := range l.followers {
		count += len(followers)
		for _, f := range followers {
			if since := f.behindSince.Load(); since != 0 {
				lag = max(lag, time.Duration(now-since))
			}
		}
	}
	return count, lag
}

// notify wakes the followers that an entry concerns. The caller holds l.mu.
func (l *Log) notify(entry *Entry) {
	call := func(node string) {
		for _, f := range l.followers[node] {
			if f.due == 0 {
				f.due = entry.Revision
				f.rouse()
			}
		}
	}
	call("")
	if _, general := l.followers[""]; len(l.followers) == 0 || general && len(l.followers) == 1 {
		return
	}
	for i := range entry.Pods {
		for node := range nodesOf(&entry.Pods[i]) {
			call(node)
		}
	}
}
