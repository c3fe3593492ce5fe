package watch

import (
	"sync"
	"time"

	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/core/model"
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

// readChanges is where a read stops, so that a stalled watcher keeps little from being freed.
const readChanges = 2000

// Entry is one revision.
type Entry struct {
	Revision int64
	Epoch    int64
	At       model.Time
	Pods     []core.PodChange
	Nodes    []core.Change[model.Node]
	Bytes    int

	appended int64 // in Unix nanoseconds
}

// Weight is what the entry counts towards Window.Changes.
func (e Entry) Weight() int { return max(1, len(e.Pods)+len(e.Nodes)) }

// Log is a window of revisions. It is safe for concurrent use.
type Log struct {
	window    Window
	followers sync.Map // of *Follower

	mu         sync.RWMutex
	floor      int64 // the revision before the first entry
	floorEpoch int64
	entries    []Entry
	held       Window
	grown      chan struct{}
}

// NewLog returns an empty log whose first entry will follow the given revision.
func NewLog(revision int64, epoch int64, window Window) *Log {
	return &Log{window: window, floor: revision, floorEpoch: epoch, grown: make(chan struct{})}
}

// Append adds the next revisions, drops what no longer fits, and wakes the watchers.
func (l *Log) Append(entries ...Entry) {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := time.Now().UnixNano()
	for _, entry := range entries {
		entry.appended = now
		l.entries = append(l.entries, entry)
		l.held.Changes += entry.Weight()
		l.held.Bytes += entry.Bytes
	}
	for len(l.entries) > 1 && (l.held.Changes > l.window.Changes || l.held.Bytes > l.window.Bytes) {
		oldest := l.entries[0]
		l.held.Changes -= oldest.Weight()
		l.held.Bytes -= oldest.Bytes
		l.floor, l.floorEpoch = oldest.Revision, oldest.Epoch
		l.entries[0] = Entry{}
		l.entries = l.entries[1:]
	}
	close(l.grown)
	l.grown = make(chan struct{})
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
		return l.entries[at-1], true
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

// Window returns the log's limits.
func (l *Log) Window() Window { return l.window }

// Read appends to buffer some of the entries that follow a revision, and returns a channel that is
// closed by the next Append. If the revision is out of bounds, ok is false.
func (l *Log) Read(after int64, buffer []Entry) (entries []Entry, grown <-chan struct{}, ok bool) {
	l.mu.RLock()
	defer l.mu.RUnlock()
	if after < l.floor || after > l.floor+int64(len(l.entries)) {
		return buffer, nil, false
	}
	changes := 0
	for _, entry := range l.entries[after-l.floor:] {
		buffer = append(buffer, entry)
		if changes += entry.Weight(); changes >= readChanges {
			break
		}
	}
	return buffer, l.grown, true
}
