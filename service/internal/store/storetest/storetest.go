// Package storetest is the one suite that every store.Store must pass.
package storetest

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/berth-scheduler/berth/service/internal/store"
)

var errCut = errors.New("cut short")

// Run tests the stores that open returns, each of which must be empty.
func Run(t *testing.T, open func(*testing.T) store.Store) {
	// Each test is given cluster c, with the checkpoint "first" at revision 1, and records 2 and 3.
	for name, test := range map[string]func(*testing.T, store.Store, store.Log){
		"loading fences the earlier log":           loadingFences,
		"loading fences a checkpoint under way":    loadingFencesACheckpoint,
		"a write out of order is refused":          writesOutOfOrder,
		"a checkpoint counts only once whole":      checkpointCutShort,
		"appends go on beside a checkpoint":        appendsBesideACheckpoint,
		"records and chunks may be large or many":  largeWrites,
		"a reader's error is damage":               unreadableData,
		"a name is taken once":                     createTwice,
		"a create that is cut short does nothing":  createCutShort,
		"replacing leaves nothing of the old life": replacing,
		"deleting leaves nothing of the old life":  deleting,
		"clusters are kept apart":                  clustersApart,
	} {
		t.Run(name, func(t *testing.T) {
			s := open(t)
			check(t, s.Create(t.Context(), "c", 1, chunks(nil, "first"), false))
			l := load(t, s, "c", "first")
			check(t, l.Append(2, records("a", "b")))
			test(t, s, l)
		})
	}
}

func loadUnchanged(t *testing.T, s store.Store) store.Log {
	t.Helper()
	return load(t, s, "c", "first", "2=a", "3=b")
}

func loadingFences(t *testing.T, s store.Store, earlier store.Log) {
	check(t, earlier.Confirm())
	later := loadUnchanged(t, s)
	wantFenced(t, earlier)
	if later.ID() != earlier.ID() {
		t.Error("the log's id changed")
	}
	check(t, later.Confirm())
	check(t, later.Append(4, records("c")))
	load(t, s, "c", "first", "2=a", "3=b", "4=c")
}

func loadingFencesACheckpoint(t *testing.T, s store.Store, l store.Log) {
	wantError(t, l.Checkpoint(3, func(yield func([]byte, error) bool) {
		if yield([]byte("stale"), nil) {
			loadUnchanged(t, s)
		}
	}), store.ErrFenced)
	loadUnchanged(t, s)
}

func writesOutOfOrder(t *testing.T, s store.Store, l store.Log) {
	for name, write := range map[string]func() error{
		"a repeat":                    func() error { return l.Append(3, records("x")) },
		"a gap":                       func() error { return l.Append(5, records("x")) },
		"a checkpoint that is no use": func() error { return l.Checkpoint(1, chunks(nil, "x")) },
		"a checkpoint past the log":   func() error { return l.Checkpoint(4, chunks(nil, "x")) },
	} {
		if write() == nil {
			t.Errorf("%s is accepted", name)
		}
		l = loadUnchanged(t, s)
	}
}

func checkpointCutShort(t *testing.T, s store.Store, l store.Log) {
	wantError(t, l.Checkpoint(2, chunks(errCut, noise(2<<20), "y", "z")), errCut)
	check(t, loadUnchanged(t, s).Checkpoint(2, chunks(nil, "second")))
	check(t, load(t, s, "c", "second", "3=b").Checkpoint(3, chunks(nil, "third", "fourth")))
	check(t, load(t, s, "c", "third", "fourth").Append(4, records("c")))
	load(t, s, "c", "third", "fourth", "4=c")
}

func appendsBesideACheckpoint(t *testing.T, s store.Store, l store.Log) {
	check(t, l.Checkpoint(3, func(yield func([]byte, error) bool) {
		_ = yield([]byte("x"), nil) && yield([]byte("y"), errors.Join(l.Append(4, records("c")), l.Confirm()))
	}))
	check(t, l.Append(5, records("d")))
	load(t, s, "c", "x", "y", "4=c", "5=d")
}

// noise returns text that does not compress.
func noise(size int) string {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data) // it never fails
	return string(data)
}

func largeWrites(t *testing.T, s store.Store, l store.Log) {
	texts := []string{noise(5 << 20), "small", noise(1<<20 + 1)}
	for i := range 300 {
		texts = append(texts, strconv.Itoa(i))
	}
	var numbered []string
	for i, text := range texts {
		numbered = append(numbered, fmt.Sprint(4+i, "=", text))
	}
	check(t, l.Append(4, records(texts...)))
	l = load(t, s, "c", slices.Concat([]string{"first", "2=a", "3=b"}, numbered)...)
	check(t, l.Checkpoint(5, chunks(nil, texts...)))
	load(t, s, "c", slices.Concat(texts, numbered[2:])...)
	check(t, s.Create(t.Context(), "d", 1, chunks(nil, texts...), false))
	load(t, s, "d", texts...)
}

type refusingReader struct{ contents }

func (*refusingReader) ReadRecord(int64, []byte) error { return errors.New("unreadable") }

func unreadableData(t *testing.T, s store.Store, _ store.Log) {
	_, err := s.Load("c", new(refusingReader))
	wantError(t, err, store.ErrDamaged)
}

func createTwice(t *testing.T, s store.Store, l store.Log) {
	wantError(t, s.Create(t.Context(), "c", 9, chunks(nil, "other"), false), store.ErrExists)
	check(t, l.Confirm())
	loadUnchanged(t, s)
}

func createCutShort(t *testing.T, s store.Store, _ store.Log) {
	for _, name := range []string{"c", "d"} {
		wantError(t, s.Create(t.Context(), name, 1, chunks(errCut, noise(2<<20), "y"), true), errCut)
	}
	loadUnchanged(t, s)
	wantClusters(t, s, "c")
	_, err := s.Load("d", new(contents))
	wantError(t, err, store.ErrNotFound)
	check(t, s.Create(t.Context(), "d", 1, chunks(nil, "whole"), true))
	load(t, s, "d", "whole")
}

func replacing(t *testing.T, s store.Store, old store.Log) {
	for _, revision := range []int64{1, 2, 1 << 50, 1} {
		check(t, s.Create(t.Context(), "c", revision, chunks(nil, "new"), true))
		wantError(t, old.Confirm(), store.ErrFenced)
		l := load(t, s, "c", "new")
		if l.ID() == old.ID() {
			t.Error("the log kept its id")
		}
		check(t, l.Append(revision+1, records("x", "y")))
		old = l
	}
	check(t, s.Create(t.Context(), "c", 3, chunks(nil, "last"), true))
	wantFenced(t, old)
	load(t, s, "c", "last")
}

func deleting(t *testing.T, s store.Store, old store.Log) {
	check(t, s.Delete(t.Context(), "c"))
	wantFenced(t, old)
	wantClusters(t, s)
	wantError(t, s.Delete(t.Context(), "c"), store.ErrNotFound)
	_, err := s.Load("c", new(contents))
	wantError(t, err, store.ErrNotFound)

	check(t, s.Create(t.Context(), "c", 1, chunks(nil, "again"), false))
	wantFenced(t, old)
	if load(t, s, "c", "again").ID() == old.ID() {
		t.Error("the log has the id of the one that was deleted")
	}
}

func clustersApart(t *testing.T, s store.Store, l store.Log) {
	others := []string{"cc", "c-1", "b"}
	for _, name := range others {
		check(t, s.Create(t.Context(), name, 2, chunks(nil, name), false))
		check(t, load(t, s, name, name).Append(3, records(name)))
	}
	wantClusters(t, s, "b", "c", "c-1", "cc")
	check(t, l.Confirm())
	check(t, loadUnchanged(t, s).Checkpoint(3, chunks(nil, "second")))
	check(t, s.Delete(t.Context(), "c"))
	for _, name := range others {
		load(t, s, name, name, "3="+name)
	}
}
