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
	store *Store
	keys  keys
	seat  *seat

	id         uint64
	checkpoint int64        // its revision
	latest     atomic.Int64 // the latest durable revision
}

func (l *log) ID() uint64 { return l.id }

func (l *log) Confirm() error { return l.asAuthor(func() error { return nil }) }

func (l *log) Append(first int64, records [][]byte) error {
	if latest := l.latest.Load(); first != latest+1 {
		return fmt.Errorf("revision %d cannot follow revision %d", first, latest)
	}
	last := first + int64(len(records)) - 1
	return l.write(func(batch *pebble.Batch) error {
		for i, record := range records {
			if err := batch.Set(l.keys.record(first+int64(i)), record, nil); err != nil {
				return err
			}
		}
		if err := l.store.commitSynced(batch); err != nil {
			return err
		}
		l.latest.Store(last)
		return l.seat.witness.write(last)
	})
}

func (l *log) Checkpoint(revision int64, chunks iter.Seq2[[]byte, error]) error {
	latest := l.latest.Load()
	if revision <= l.checkpoint || revision > latest {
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
			err = l.store.commitSynced(batch)
		}
		if err == nil {
			l.checkpoint = revision
		}
		return err
	})
}

func (l *log) write(commit func(*pebble.Batch) error) error {
	return l.asAuthor(func() error { return l.store.commit(l.store.db.NewBatch(), commit) })
}

// asAuthor runs f unless the log is fenced, and keeps it from being fenced meanwhile.
func (l *log) asAuthor(f func() error) error {
	l.store.mu.RLock()
	defer l.store.mu.RUnlock()
	l.seat.mu.RLock()
	defer l.seat.mu.RUnlock()
	if err := l.store.Err(); err != nil {
		return err
	}
	if l.seat.author != l {
		return store.ErrFenced
	}
	return f()
}
