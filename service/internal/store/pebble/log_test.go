package pebble

import (
	"errors"
	"log/slog"
	"slices"
	"testing"

	"github.com/berth-scheduler/berth/service/internal/store"
	"github.com/berth-scheduler/berth/service/internal/store/storetest"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T) *Store {
	t.Helper()
	s, err := Open(t.TempDir(), nil, slog.New(slog.DiscardHandler))
	check(t, err)
	t.Cleanup(func() { check(t, s.Close()) })
	return s
}

func TestStore(t *testing.T) {
	storetest.Run(t, func(t *testing.T) store.Store { return open(t) })
}

type discard struct{}

func (discard) ReadChunk([]byte) error         { return nil }
func (discard) ReadRecord(int64, []byte) error { return nil }

func oneChunk(yield func([]byte, error) bool) { yield([]byte("chunk"), nil) }

// newCluster returns a store whose cluster c has a checkpoint at revision 1, and records 2 and 3.
func newCluster(t *testing.T) (*Store, store.Log) {
	t.Helper()
	s := open(t)
	check(t, s.Create(t.Context(), "c", 1, oneChunk, false))
	l, err := s.Load("c", discard{})
	check(t, err)
	check(t, l.Append(2, [][]byte{{2}, {3}}))
	return s, l
}

func TestACheckpointSweepsUpThoseThatWereCutShort(t *testing.T) {
	s, l := newCluster(t)
	for _, revision := range []int64{2, 3} {
		if l.Checkpoint(revision, func(yield func([]byte, error) bool) {
			_ = yield([]byte("x"), nil) && yield([]byte("y"), nil) && yield(nil, errors.New("cut short"))
		}) == nil {
			t.Fatal("a checkpoint that was cut short succeeded")
		}
	}
	check(t, l.Checkpoint(2, oneChunk))

	it, err := s.db.NewIter(nil)
	check(t, err)
	keys := 0
	for it.First(); it.Valid(); it.Next() {
		keys++
	}
	check(t, it.Close())
	if keys != 3 {
		t.Errorf("%d keys are left, want the marker, a chunk and a record", keys)
	}
}

func TestAMissingKeyIsDamage(t *testing.T) {
	k := keysOf("c")
	for name, lost := range map[string][][]byte{
		"marker":      {k.marker()},
		"chunk":       {k.chunk(1, 0)},
		"record":      {k.record(2)},
		"last record": {k.record(3)},
		"all":         {k.marker(), k.chunk(1, 0), k.record(2), k.record(3)},
	} {
		t.Run(name, func(t *testing.T) {
			s, _ := newCluster(t)
			for _, key := range lost {
				check(t, s.db.Delete(key, nil))
			}
			if names, err := s.Clusters(t.Context()); !slices.Equal(names, []string{"c"}) {
				t.Errorf("the clusters are %q, %v; want c", names, err)
			}
			if _, err := s.Load("c", discard{}); !errors.Is(err, store.ErrDamaged) {
				t.Errorf("got %v, want ErrDamaged", err)
			}
		})
	}
}
