package engine

import (
	"errors"
	"log/slog"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/service/internal/store"
	"github.com/berth-scheduler/berth/service/internal/store/pebble"
)

// A fault takes the place of one Append, and may call it.
type fault func(write func() error) error

// faultyStore is the real store, whose next Append can be made to fail without breaking it.
type faultyStore struct {
	store.Store
	next atomic.Pointer[fault]
}

func (s *faultyStore) Load(cluster string, into store.Reader) (store.Log, error) {
	log, err := s.Store.Load(cluster, into)
	return faultyLog{log, s}, err
}

type faultyLog struct {
	store.Log
	store *faultyStore
}

func (l faultyLog) Append(first int64, records [][]byte) error {
	write := func() error { return l.Log.Append(first, records) }
	if f := l.store.next.Swap(nil); f != nil {
		return (*f)(write)
	}
	return write()
}

func startEngine(t *testing.T) (*Engine, *faultyStore) {
	t.Helper()
	logger := slog.New(slog.DiscardHandler)
	folder, err := pebble.Open(t.TempDir(), nil, logger)
	check(t, err)
	t.Cleanup(func() { check(t, folder.Close()) })
	s := &faultyStore{Store: folder}
	check(t, Create(t.Context(), s, "c", core.Empty(), false))
	e, err := Load(Config{Cluster: "c", Store: s, Logger: logger})
	check(t, err)
	e.Start()
	t.Cleanup(e.Close)
	return e, s
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func register(name string) Work {
	return Work{Apply: func(s *core.Scheduler) { s.RegisterNode(&model.NodeSpec{Name: name}) }}
}

// hasNode waits out a reload, and checks that the scheduler and the view agree.
func hasNode(t *testing.T, e *Engine, name string) (has bool) {
	t.Helper()
	read := Work{Read: func(s *core.Scheduler) { has = s.Node(name) != nil }}
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(time.Millisecond) {
		_, err := e.Do(t.Context(), read)
		if err == nil {
			break
		}
		if time.Now().After(deadline) {
			t.Fatal(err)
		}
	}
	view, err := e.View(t.Context())
	check(t, err)
	if (view.Node(name) != nil) != has {
		t.Fatalf("the view and the scheduler disagree about node %s", name)
	}
	return has
}

func TestAFailedWriteIsNotAcknowledgedAndTheClusterReloads(t *testing.T) {
	errTimeout := errors.New("timed out")
	for name, c := range map[string]struct {
		fault  fault
		stored bool
	}{
		"it did not happen":        {func(func() error) error { return errTimeout }, false},
		"it happened all the same": {func(write func() error) error { return errors.Join(write(), errTimeout) }, true},
	} {
		t.Run(name, func(t *testing.T) {
			e, s := startEngine(t)
			before, err := e.Do(t.Context(), register("before"))
			check(t, err)
			feed, err := e.Feed(t.Context())
			check(t, err)

			s.next.Store(&c.fault)
			if _, err := e.Do(t.Context(), register("doubtful")); !errors.Is(err, ErrUnavailable) {
				t.Fatalf("got %v, want ErrUnavailable", err)
			}
			<-feed.Ended
			if _, published := feed.Log.At(before + 1); published {
				t.Error("the failed write was published")
			}

			if !hasNode(t, e, "before") || hasNode(t, e, "doubtful") != c.stored {
				t.Error("after the reload, memory differs from the disk")
			}
			_, err = e.Do(t.Context(), register("after"))
			check(t, err)
		})
	}
}

func TestAPanicUndoesItsBatchAndNothingElse(t *testing.T) {
	e, _ := startEngine(t)
	_, err := e.Do(t.Context(), Work{Apply: func(s *core.Scheduler) {
		register("kept").Apply(s)
		register("brief").Apply(s)
		s.RemoveNode(core.NodeRef{Name: "brief"})
	}})
	check(t, err)
	_, err = e.Do(t.Context(), Work{Apply: func(s *core.Scheduler) {
		register("half-done").Apply(s)
		panic("a bug")
	}})
	if !errors.Is(err, ErrUnavailable) {
		t.Fatalf("got %v, want ErrUnavailable", err)
	}
	for name, want := range map[string]bool{"kept": true, "brief": false, "half-done": false} {
		if got := hasNode(t, e, name); got != want {
			t.Errorf("node %s exists: %v, want %v", name, got, want)
		}
	}
}

func TestAPodIsTriedEvenIfTheWriterIsBusyForAllItsWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e, _ := startEngine(t)
		_, err := e.Do(t.Context(), register("n"))
		check(t, err)
		go func() { _, _ = e.Do(t.Context(), Work{Apply: func(*core.Scheduler) { time.Sleep(time.Minute) }}) }()
		synctest.Wait()

		pod := &model.Pod{Key: model.Key{Namespace: "ns", Name: "p"}, UID: "u", Spec: &model.PodSpec{}}
		results, _, err := e.Place(t.Context(), []core.PlaceRequest{{Pod: pod, Wait: time.Second}}, 1)
		check(t, err)
		if results[0].Err != nil || results[0].Object.Node != "n" {
			t.Errorf("got %+v, want a place on n", results[0])
		}
	})
}
