package engine

import (
	"context"
	"fmt"

	"github.com/berth-scheduler/berth/core"
	"github.com/berth-scheduler/berth/service/internal/record"
	"github.com/berth-scheduler/berth/service/internal/watch"
)

func loadTerm(ctx context.Context, config Config) (*term, error) {
	t := &term{
		config:      config,
		calls:       make(chan *call, maxQueuedCalls),
		reads:       make(chan *call, maxQueuedCalls),
		batches:     make(chan batch, maxQueuedBatches),
		checkpoints: make(chan *View, 1),
		waiters:     waiters{},
		state:       newView(),
		planner:     checkpointPlanner{minLogBytes: config.MinLogBytes},
	}
	err := catchPanic(func() (err error) {
		if t.log, err = config.Store.Load(config.Cluster, &loader{term: t}); err != nil {
			return err
		}
		t.openWindow()
		snapshot := t.state.Snapshot()
		snapshot.Head.LastAssignment = nextEpoch(t.state.Epoch()) << epochShift
		if t.scheduler, err = core.Restore(snapshot); err != nil {
			return fmt.Errorf("the stored state of cluster %s is damaged: %w; restore it from a copy", config.Cluster, err)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	t.ctx, t.end = context.WithCancelCause(ctx)
	return t, nil
}

// openWindow starts the watch log at the checkpoint, once that is whole.
func (t *term) openWindow() {
	if t.window == nil {
		t.window = watch.NewLog(t.state.Revision(), t.state.Epoch(), t.config.Window)
	}
}

// loader is a store.Reader that fills a term.
type loader struct {
	term    *term
	decoder record.Decoder
}

func (l *loader) ReadChunk(data []byte) error {
	l.term.planner.stateBytes += len(data)
	return l.term.state.applyChunk(&l.decoder, data)
}

// ReadRecord publishes the revision just as the committer once did. That rebuilds the watch window
// and the plan for the next checkpoint.
func (l *loader) ReadRecord(revision int64, data []byte) error {
	t := l.term
	changes, err := l.decoder.Decode(data, t.state)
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
