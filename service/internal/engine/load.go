package engine

import (
	"context"
	"fmt"
	"sync"

	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/service/internal/record"
	"github.com/berth-scheduler/berth/service/internal/store"
	"github.com/berth-scheduler/berth/service/internal/watch"
)

// A Standby is a cluster on its way from a store into memory. It is a store.Reader, and may be fed
// while another process still leads the cluster, so that little is left to read when that one stops.
type Standby struct {
	term    *term
	decoder record.Decoder
}

// NewStandby returns one that has read nothing. The config's Store is not used.
func NewStandby(config Config) *Standby { return newStandby(config.completed()) }

func newStandby(config Config) *Standby {
	state := newView()
	state.pods.loosen()
	return &Standby{term: &term{
		config:      config,
		calls:       make(chan *call, maxQueuedCalls),
		reads:       make(chan *call, maxQueuedCalls),
		batches:     make(chan batch, maxQueuedBatches),
		checkpoints: make(chan *View, 1),
		waiters:     waiters{},
		state:       state,
		planner:     checkpointPlanner{minLogBytes: config.MinLogBytes},
	}}
}

// Promote returns the engine of a standby that has read all of the log. It reloads from the store, if it has to.
func (s *Standby) Promote(from store.Store, log store.Log) (*Engine, error) {
	e := &Engine{config: s.term.config}
	e.config.Store = from
	e.closing, e.close = context.WithCancel(context.Background())
	if err := e.begin(s, log); err != nil {
		return nil, err
	}
	return e, nil
}

// Load reads a cluster from the store, and adds nothing to it.
func Load(config Config) (*Engine, error) {
	s := NewStandby(config)
	log, err := config.Store.Load(config.Cluster, s)
	if err != nil {
		return nil, err
	}
	return s.Promote(config.Store, log)
}

func (e *Engine) reload() error {
	s := newStandby(e.config)
	log, err := e.config.Store.Load(e.config.Cluster, s)
	if err != nil {
		return err
	}
	return e.begin(s, log)
}

// begin makes what a standby has read the engine's term.
func (e *Engine) begin(s *Standby, log store.Log) error {
	t := s.term
	t.log, t.head = log, t.state.head
	t.openWindow()
	err := catchPanic(func() (err error) {
		snapshot := t.state.Snapshot()
		snapshot.Head.LastAssignment = nextEpoch(t.state.Epoch()) << epochShift
		var sorting sync.WaitGroup
		defer sorting.Wait()
		sorting.Go(t.state.pods.sort)
		t.scheduler, err = core.Restore(snapshot)
		return err
	})
	if err != nil {
		return fmt.Errorf("the stored state of cluster %s is %w: %w; restore it from a copy", e.config.Cluster, store.ErrDamaged, err)
	}
	t.ctx, t.end = context.WithCancelCause(e.closing)
	e.term.Store(t)
	return nil
}

// openWindow starts the watch log at the checkpoint, once that is whole.
func (t *term) openWindow() {
	if t.window == nil {
		t.window = watch.NewLog(t.state.Revision(), t.state.Epoch(), t.config.Window)
	}
}

// ReadChunk implements store.Reader.
func (s *Standby) ReadChunk(data []byte) error {
	s.term.planner.stateBytes += len(data)
	return catchPanic(func() error { return s.term.state.applyChunk(&s.decoder, data) })
}

// ReadRecord implements store.Reader.
func (s *Standby) ReadRecord(revision int64, data []byte) error {
	return catchPanic(func() error { return s.replay(revision, data) })
}

// replay publishes the revision just as the committer once did. That rebuilds the watch window
// and the plan for the next checkpoint.
func (s *Standby) replay(revision int64, data []byte) error {
	t := s.term
	changes, err := s.decoder.Decode(data, t.state)
	switch {
	case err != nil:
		return err
	case changes.Head.Revision != revision || t.state.Revision() != revision-1:
		return fmt.Errorf("it calls itself revision %d, and follows revision %d", changes.Head.Revision, t.state.Revision())
	case changes.ExpiredTombstones < 0 || changes.ExpiredTombstones > len(t.state.tombstones)+len(changes.Tombstones):
		return fmt.Errorf("it forgets %d released pods, which were never remembered", changes.ExpiredTombstones)
	}
	t.openWindow()
	t.publish([]*core.Changes{changes}, [][]byte{data})
	return nil
}
