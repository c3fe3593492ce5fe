package core_test

import (
	"testing"

	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// A cluster from a backup has tombstones that are older than the oldest listing that it can judge.
func TestDroppingAnOldTombstoneLetsNoOlderListingIn(t *testing.T) {
	from := core.Empty()
	from.Head.Revision, from.Head.ForgottenRevision = 100, 100
	from.Tombstones = []model.Tombstone{{Key: model.Key{Namespace: "ns", Name: "old"}, UID: "u", At: 1, Revision: 5}}
	s, err := core.Restore(from)
	if err != nil {
		t.Fatal(err)
	}
	s.Advance(model.Time(2 * core.ReleaseMemoryAge))
	s.Release(core.PodRef{Key: model.Key{Namespace: "ns", Name: "new"}, UID: "u"})
	if changes := s.Commit(); changes.ExpiredTombstones != 1 || changes.Head.ForgottenRevision != 100 {
		t.Errorf("%d tombstones expired, and revision %d is forgotten; want 1 and 100", changes.ExpiredTombstones, changes.Head.ForgottenRevision)
	}
}
