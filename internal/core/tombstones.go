package core

import (
	"time"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// A released uid is remembered for this long, unless this many are released after it.
const (
	ReleaseMemoryAge   = time.Hour
	ReleaseMemoryCount = 500_000
)

type podID struct {
	key model.Key
	uid string
}

type tombstones struct {
	oldestFirst []model.Tombstone
	known       map[podID]struct{}
}

func (t *tombstones) has(key model.Key, uid string) bool {
	if uid == "" {
		return false
	}
	_, ok := t.known[podID{key, uid}]
	return ok
}

func (t *tombstones) add(stone model.Tombstone) {
	t.oldestFirst = append(t.oldestFirst, stone)
	if stone.UID != "" {
		t.known[podID{stone.Key, stone.UID}] = struct{}{}
	}
}

// latest returns the names of what has gone, from the last back to the first that is not recent.
func (t *tombstones) latest(isRecent func(*model.Tombstone) bool) map[model.Key]bool {
	gone := map[model.Key]bool{}
	for i := len(t.oldestFirst) - 1; i >= 0 && isRecent(&t.oldestFirst[i]); i-- {
		gone[t.oldestFirst[i].Key] = true
	}
	return gone
}

// nodeKey is what a node's tombstone goes by.
func nodeKey(name string) model.Key { return model.Key{Name: name} }

// bury remembers that a name's holder is gone, and for good if it has a uid. Old tombstones are dropped
// only here, so that forgetting never costs a write of its own.
func (s *Scheduler) bury(key model.Key, uid string) {
	t := &s.tombstones
	if t.has(key, uid) {
		return
	}
	stone := model.Tombstone{Key: key, UID: uid, At: s.now, Revision: s.edit()}
	t.add(stone)
	s.open.Tombstones = append(s.open.Tombstones, stone)
	for len(t.oldestFirst) > ReleaseMemoryCount || t.oldestFirst[0].At.Add(ReleaseMemoryAge) < s.now {
		s.head.ForgottenRevision = max(s.head.ForgottenRevision, t.oldestFirst[0].Revision) // a restore sets it ahead
		delete(t.known, podID{t.oldestFirst[0].Key, t.oldestFirst[0].UID})
		t.oldestFirst[0] = model.Tombstone{}
		t.oldestFirst = t.oldestFirst[1:]
		s.open.ExpiredTombstones++
	}
}
