package watch

import (
	"sync/atomic"
	"time"
)

// A Follower tells a log how far behind one of its watchers is.
type Follower struct {
	log *Log
	// behindSince is in Unix nanoseconds, or zero while the watcher has nothing to send.
	behindSince atomic.Int64
}

// Follow counts a watcher until it leaves. It starts out behind, since it has yet to send anything.
func (l *Log) Follow() *Follower {
	f := &Follower{log: l}
	f.behindSince.Store(time.Now().UnixNano())
	l.followers.Store(f, nil)
	return f
}

// Sending says what the watcher has read, and will send next. No entries mean that it has caught up.
func (f *Follower) Sending(entries []Entry) {
	var since int64
	if len(entries) > 0 {
		since = entries[0].appended
	}
	f.behindSince.Store(since)
}

// Leave ends the count.
func (f *Follower) Leave() { f.log.followers.Delete(f) }

// Followers returns how many watchers there are, and for how long the slowest has had something to send.
func (l *Log) Followers() (count int, lag time.Duration) {
	now := time.Now().UnixNano()
	for f := range l.followers.Range {
		count++
		if since := f.(*Follower).behindSince.Load(); since != 0 {
			lag = max(lag, time.Duration(now-since))
		}
	}
	return count, lag
}
