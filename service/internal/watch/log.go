package watch

import (
	"runtime"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// Window bounds a log. The latest revision is kept whatever its size.
type Window struct {
	// Changes counts changes to pods and nodes. A revision that has none counts as one.
	Changes int
	// Bytes counts the revisions' stored sizes.
	Bytes int
}

// DefaultWindow is a server's window.
var DefaultWindow = Window{Changes: 250_000, Bytes: 64 << 20}

// lapsPerWindow keeps the cursor of a watcher whose objects are idle, in a cluster that is not, well
// inside the window. Every watcher is woken once a lap, to send a new cursor if its last is a lap old.
const lapsPerWindow = 8

// Log is a window of revisions. It is safe for concurrent use.
type Log struct {
	window Window
	turns  *rate.Limiter

	mu         sync.RWMutex
	floor      int64 // the revision before the first entry
	floorEpoch int64
	entries    []*Entry
	given      Window                 // all that was ever appended
	lapStart   Window                 // what had been given when the present lap began
	followers  map[string][]*Follower // by their nodes
}

// NewLog returns an empty log whose first entry will follow the given revision.
func NewLog(revision int64, epoch int64, window Window) *Log {
	return &Log{
		window: window, turns: rate.NewLimiter(rate.Limit(turnsPerCore*runtime.GOMAXPROCS(0)), spareTurns),
		floor: revision, floorEpoch: epoch, followers: map[string][]*Follower{},
	}
}

// Append adds the next revisions, drops what no longer fits, and wakes the watchers that they concern.
func (l *Log) Append(entries ...Entry) {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := time.Now().UnixNano()
	for _, entry := range entries {
		entry.appended, entry.before, entry.byNode = now, l.given, lazyIndex(entry.Pods)
		l.entries = append(l.entries, &entry)
		l.given.Changes += entry.weight()
		l.given.Bytes += entry.Bytes
		l.notify(&entry)
	}
	for len(l.entries) > 1 && l.grownBy(1, l.entries[0].before) {
		l.floor, l.floorEpoch = l.entries[0].Revision, l.entries[0].Epoch
		l.entries[0] = nil
		l.entries = l.entries[1:]
	}
	if l.grownBy(lapsPerWindow, l.lapStart) {
		l.lapStart = l.given
		for _, followers := range l.followers {
			for _, f := range followers {
				f.rouse()
			}
		}
	}
}

// grownBy reports whether more than one in so many parts of the window has been appended since some point.
func (l *Log) grownBy(parts int, since Window) bool {
	return l.given.Changes-since.Changes > l.window.Changes/parts || l.given.Bytes-since.Bytes > l.window.Bytes/parts
}

// Lapped reports whether a cursor at this revision is old enough to be replaced.
func (l *Log) Lapped(revision int64) bool {
	l.mu.RLock()
	defer l.mu.RUnlock()
	next := revision - l.floor
	return next < 0 || next < int64(len(l.entries)) && l.grownBy(lapsPerWindow, l.entries[next].before)
}

// Floor returns the oldest revision that a watcher can read on from.
func (l *Log) Floor() int64 {
	l.mu.RLock()
	defer l.mu.RUnlock()
	return l.floor
}

// At returns one revision, if the log has it.
func (l *Log) At(revision int64) (Entry, bool) {
	l.mu.RLock()
	defer l.mu.RUnlock()
	if at := revision - l.floor; at > 0 && at <= int64(len(l.entries)) {
		return *l.entries[at-1], true
	}
	return Entry{}, false
}

// Diverges reports whether a revision, as made in some epoch, is known to be no part of this log's
// history. That happens when a cluster is restored from a copy, and makes the same revisions anew.
func (l *Log) Diverges(revision int64, epoch int64) bool {
	l.mu.RLock()
	defer l.mu.RUnlock()
	switch at := revision - l.floor; {
	case at < 0:
		return false
	case at == 0:
		return epoch != l.floorEpoch
	default:
		return at > int64(len(l.entries)) || epoch != l.entries[at-1].Epoch
	}
}
