package core

import (
	"time"

	"github.com/berth-scheduler/berth/core/model"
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
	t.known[podID{stone.Key, stone.UID}] = struct{}{}
}

// bury remembers that a uid is gone. Old tombstones are dropped only here, so that forgetting never
// costs a write of its own.
func (s *Scheduler) bury(key model.Key, uid string) {
	t := &s.tombstones
	if uid == "" || t.has(key, uid) {
		return
	}
	s.edit()
	stone := model.Tombstone{Key: key, UID: uid, At: s.now}
	t.add(stone)
	s.open.Tombstones = append(s.open.Tombstones, stone)
	for len(t.oldestFirst) > ReleaseMemoryCount || t.oldestFirst[0].At.Add(ReleaseMemoryAge) < s.now {
		delete(t.known, podID{t.oldestFirst[0].Key, t.oldestFirst[0].UID})
		t.oldestFirst[0] = model.Tombstone{}
		t.oldestFirst = t.oldestFirst[1:]
		s.open.ExpiredTombstones++
	}
}
