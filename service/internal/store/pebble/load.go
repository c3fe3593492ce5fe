package pebble

import (
	"errors"
	"fmt"
	"math"

	"github.com/cockroachdb/pebble/v2"

	"github.com/berth-scheduler/berth/service/internal/store"
)

// Load implements store.Store.
func (s *Store) Load(cluster string, into store.Reader) (store.Log, error) {
	l := &log{store: s, keys: keysOf(cluster)}
	err := s.alone(cluster, func(seat *seat) error {
		l.seat, seat.author = seat, nil
		switch err := l.read(into); {
		case errors.Is(err, store.ErrNotFound):
			return err
		case err != nil:
			return s.damaged(fmt.Errorf("cluster %s: %w", cluster, err))
		}
		seat.author = l
		return nil
	})
	if err != nil {
		return nil, err
	}
	return l, nil
}

func (l *log) read(into store.Reader) error {
	m, err := l.readMarker()
	if err != nil {
		return err
	}
	l.id, l.checkpoint = m.logID, m.revision

	chunks, err := l.scan("chunk", 0, l.keys.chunk(m.revision, 0), l.keys.chunk(m.revision+1, 0),
		func(_ int64, data []byte) error { return into.ReadChunk(data) })
	if err != nil {
		return fmt.Errorf("checkpoint %d: %w", m.revision, err)
	}
	if chunks != m.chunks {
		return fmt.Errorf("checkpoint %d has %d of its %d chunks", m.revision, chunks, m.chunks)
	}

	records, err := l.scan("revision", m.revision+1, l.keys.record(m.revision+1), l.keys.record(math.MaxInt64), into.ReadRecord)
	if err != nil {
		return err
	}
	latest := m.revision + records
	l.latest.Store(latest)

	witnessed, err := l.seat.witness.read()
	if err == nil && witnessed > latest {
		return fmt.Errorf("revision %d was stored, but the log ends at %d", witnessed, latest)
	}
	return err
}

func (l *log) readMarker() (marker, error) {
	data, closer, err := l.store.db.Get(l.keys.marker())
	if errors.Is(err, pebble.ErrNotFound) {
		return marker{}, l.whyNoMarker()
	} else if err != nil {
		return marker{}, err
	}
	m, err := decodeMarker(data)
	return m, errors.Join(err, closer.Close())
}

// whyNoMarker tells a cluster that does not exist from one that has been lost.
func (l *log) whyNoMarker() error {
	remains, err := l.store.has(l.keys)
	if err != nil {
		return err
	}
	witnessed, err := l.seat.witness.read()
	switch {
	case err != nil:
		return err
	case witnessed > 0:
		return fmt.Errorf("revision %d was stored, but there is no checkpoint", witnessed)
	case remains:
		return errors.New("the checkpoint's marker is missing")
	}
	return store.ErrNotFound
}

// scan reads a range of keys, which must be numbered from first without a gap, and counts them.
func (l *log) scan(what string, first int64, from, to []byte, read func(int64, []byte) error) (count int64, err error) {
	it, err := l.store.db.NewIter(&pebble.IterOptions{LowerBound: from, UpperBound: to})
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, it.Close()) }()
	for it.First(); it.Valid(); it.Next() {
		number := first + count
		if lastNumber(it.Key()) != number {
			return count, fmt.Errorf("%s %d is missing", what, number)
		}
		data, err := it.ValueAndErr()
		if err == nil {
			err = read(number, data)
		}
		if err != nil {
			return count, fmt.Errorf("%s %d is unreadable: %w", what, number, err)
		}
		count++
	}
	return count, nil
}
