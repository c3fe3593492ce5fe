package core

import (
	"time"

	"github.com/berth-scheduler/berth/internal/core/internal/table"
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

type grave struct{ stone model.Tombstone }

func (g *grave) Key() podID { return podID{g.stone.Key, g.stone.UID} }

type tombstones struct {
	oldestFirst []*grave
	// withUIDs is those that have one.
	withUIDs *table.Table[podID, *grave]
}

func newTombstones() tombstones { return tombstones{withUIDs: table.New[podID, *grave](0)} }

func (t *tombstones) has(key model.Key, uid string) bool {
	return uid != "" && t.withUIDs.Get(podID{key, uid}) != nil
}

func (t *tombstones) add(stone model.Tombstone) {
	g := &grave{stone}
	if t.oldestFirst = append(t.oldestFirst, g); stone.UID != "" {
		t.withUIDs.Add(g)
	}
}

func (t *tombstones) oldest() *model.Tombstone { return &t.oldestFirst[0].stone }

func (t *tombstones) dropOldest() {
	if t.oldest().UID != "" {
		t.withUIDs.Remove(t.oldestFirst[0])
	}
	t.oldestFirst[0] = nil
	t.oldestFirst = t.oldestFirst[1:]
}

// latest returns the names of what has gone, from the last back to the first that is not recent.
func (t *tombstones) latest(isRecent func(*model.Tombstone) bool) map[model.Key]bool {
	gone := map[model.Key]bool{}
	for i := len(t.oldestFirst) - 1; i >= 0 && isRecent(&t.oldestFirst[i].stone); i-- {
		gone[t.oldestFirst[i].stone.Key] = true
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
	for len(t.oldestFirst) > ReleaseMemoryCount || t.oldest().At.Add(ReleaseMemoryAge) < s.now {
		s.head.ForgottenRevision = max(s.head.ForgottenRevision, t.oldest().Revision) // a restore sets it ahead
		t.dropOldest()
		s.open.ExpiredTombstones++
	}
}
