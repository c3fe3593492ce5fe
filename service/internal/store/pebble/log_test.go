package pebble

import (
	"errors"
	"fmt"
	"iter"
	"log/slog"
	"slices"
	"testing"

	"github.com/berth-scheduler/berth/service/internal/store"
)

// contents is a store.Reader that lists what it is given.
type contents []string

func (c *contents) ReadChunk(data []byte) error {
	*c = append(*c, string(data))
	return nil
}

func (c *contents) ReadRecord(revision int64, data []byte) error {
	*c = append(*c, fmt.Sprint(revision, "=", string(data)))
	return nil
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// load checks what a cluster holds, and returns its log.
func load(t *testing.T, s *Store, cluster string, want ...string) store.Log {
	t.Helper()
	var got contents
	l, err := s.Load(cluster, &got)
	check(t, err)
	if !slices.Equal(got, want) {
		t.Fatalf("cluster %s holds %q, want %q", cluster, got, want)
	}
	return l
}

func records(texts ...string) (list [][]byte) {
	for _, text := range texts {
		list = append(list, []byte(text))
	}
	return list
}

// chunks yields the texts, and then the error if there is one.
func chunks(last error, texts ...string) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		for _, data := range records(texts...) {
			if !yield(data, nil) {
				return
			}
		}
		if last != nil {
			yield(nil, last)
		}
	}
}

// newCluster returns a store whose cluster c has a checkpoint at revision 1, and records 2 and 3.
func newCluster(t *testing.T) (*Store, store.Log) {
	t.Helper()
	s, err := Open(t.TempDir(), nil, slog.New(slog.DiscardHandler))
	check(t, err)
	t.Cleanup(func() { check(t, s.Close()) })
	l := load(t, s, "c")
	check(t, l.Checkpoint(1, chunks(nil, "first")))
	check(t, l.Append(2, records("a", "b")))
	return s, l
}

func TestLoadingFencesTheEarlierLog(t *testing.T) {
	s, earlier := newCluster(t)
	later := load(t, s, "c", "first", "2=a", "3=b")
	for _, err := range []error{earlier.Append(4, records("stale")), earlier.Checkpoint(3, chunks(nil, "stale"))} {
		if !errors.Is(err, store.ErrFenced) {
			t.Errorf("got %v, want ErrFenced", err)
		}
	}
	if later.ID() != earlier.ID() {
		t.Error("the log's id changed")
	}
	check(t, later.Append(4, records("c")))
	load(t, s, "c", "first", "2=a", "3=b", "4=c")
}

func TestAWriteOutOfOrderIsRefused(t *testing.T) {
	s, l := newCluster(t)
	for name, err := range map[string]error{
		"a repeat":                    l.Append(3, records("x")),
		"a gap":                       l.Append(5, records("x")),
		"a checkpoint that is no use": l.Checkpoint(1, chunks(nil, "x")),
		"a checkpoint past the log":   l.Checkpoint(4, chunks(nil, "x")),
	} {
		if err == nil {
			t.Errorf("%s is accepted", name)
		}
	}
	load(t, s, "c", "first", "2=a", "3=b")
}

func TestACheckpointCountsOnlyOnceItIsWhole(t *testing.T) {
	s, l := newCluster(t)
	cut := errors.New("cut short")
	if err := l.Checkpoint(2, chunks(cut, "x", "y", "z")); !errors.Is(err, cut) {
		t.Fatalf("got %v, want %v", err, cut)
	}
	l = load(t, s, "c", "first", "2=a", "3=b")
	check(t, l.Checkpoint(2, chunks(nil, "second")))
	load(t, s, "c", "second", "3=b")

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

func TestClustersAreKeptApart(t *testing.T) {
	s, _ := newCluster(t)
	check(t, load(t, s, "cc").Checkpoint(9, chunks(nil, "other")))
	load(t, s, "c", "first", "2=a", "3=b")
}

func TestAMissingKeyIsDamage(t *testing.T) {
	k := keysOf("c")
	for name, key := range map[string][]byte{"marker": k.marker(), "chunk": k.chunk(1, 0), "record": k.record(2), "last record": k.record(3)} {
		t.Run(name, func(t *testing.T) {
			s, _ := newCluster(t)
			check(t, s.db.Delete(key, nil))
			if _, err := s.Load("c", new(contents)); !errors.Is(err, store.ErrDamaged) {
				t.Errorf("got %v, want ErrDamaged", err)
			}
		})
	}
}
