package pebble

import (
	"errors"
	"fmt"
	"iter"
	"math"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2"

	"github.com/berth-scheduler/berth/service/internal/store"
)

// log implements store.Log.
type log struct {
	store   *Store
	cluster string
	keys    keys
	witness *witness

	id         uint64
	checkpoint int64        // its revision; zero for a new cluster
	latest     atomic.Int64 // the latest durable revision
}

func (l *log) ID() uint64 { return l.id }

func (l *log) Append(first int64, records [][]byte) error {
	if latest := l.latest.Load(); first != latest+1 || latest == 0 {
		return fmt.Errorf("revision %d cannot follow revision %d", first, latest)
	}
	last := first + int64(len(records)) - 1
	return l.write(func(batch *pebble.Batch) error {
		for i, record := range records {
			if err := batch.Set(l.keys.record(first+int64(i)), record, nil); err != nil {
				return err
			}
		}
		if err := l.commitSynced(batch); err != nil {
			return err
		}
		return l.advance(last)
	})
}

func (l *log) Checkpoint(revision int64, chunks iter.Seq2[[]byte, error]) error {
	latest := l.latest.Load()
	if revision <= l.checkpoint || latest != 0 && revision > latest {
		return fmt.Errorf("a checkpoint at revision %d is outside the log, from %d to %d", revision, l.checkpoint, latest)
	}
	m := marker{logID: l.id, revision: revision}
	for chunk, err := range chunks {
		if err != nil {
			return err
		}
		err = l.write(func(batch *pebble.Batch) error {
			if err := batch.Set(l.keys.chunk(revision, m.chunks), chunk, nil); err != nil {
				return err
			}
			return batch.Commit(pebble.NoSync) // the marker's sync covers it
		})
		if err != nil {
			return err
		}
		m.chunks++
	}

	return l.write(func(batch *pebble.Batch) error {
		err := errors.Join(
			batch.Set(l.keys.marker(), m.encode(), nil),
			batch.DeleteRange(l.keys.record(0), l.keys.record(revision+1), nil),
			// Every other chunk goes: the last checkpoint's, and those of any that was cut short.
			batch.DeleteRange(l.keys.chunk(0, 0), l.keys.chunk(revision, 0), nil),
			batch.DeleteRange(l.keys.chunk(revision, m.chunks), l.keys.chunk(math.MaxInt64, 0), nil),
		)
		if err == nil {
			err = l.commitSynced(batch)
		}
		if err != nil {
			return err
		}
		if l.checkpoint = revision; latest == 0 {
			return l.advance(revision)
		}
		return nil
	})
}

func (l *log) advance(revision int64) error {
	l.latest.Store(revision)
	return l.witness.write(revision)
}

// write runs commit on a new batch, unless the log is fenced. An error from it breaks the store.
func (l *log) write(commit func(*pebble.Batch) error) error {
	s := l.store
	s.mu.RLock()
	defer s.mu.RUnlock()
	if err := s.Err(); err != nil {
		return err
	}
	if s.logs[l.cluster] != l {
		return store.ErrFenced
	}
	batch := s.db.NewBatch()
	err := func() (err error) {
		defer s.catchPanic(&err)
		return commit(batch)
	}()
	if err != nil {
		return s.fail(err)
	}
	return batch.Close()
}

// commitSynced waits for the sync apart, since Pebble returns its failure as an error only then.
func (l *log) commitSynced(batch *pebble.Batch) error {
	if err := l.store.db.ApplyNoSyncWait(batch, pebble.Sync); err != nil {
		return err
	}
	return batch.SyncWait()
}
