package pebble

import (
	"context"
	"errors"
	"iter"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/cockroachdb/pebble/v2"

	"github.com/berth-scheduler/berth/service/internal/store"
)

// A seat says who may write to a cluster. Each has its own lock, so that loading or replacing one
// cluster holds up no other.
type seat struct {
	// Writes hold mu shared, so that whoever holds it alone knows that none is under way.
	mu      sync.RWMutex
	author  *log
	witness *witness
	vacated bool // it is no longer in the store's map
}

// alone runs f while nothing else uses the cluster.
func (s *Store) alone(cluster string, f func(*seat) error) error {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if err := s.Err(); err != nil {
		return err
	}
	seat := s.lockSeat(cluster)
	defer seat.mu.Unlock()
	err := f(seat)
	if seat.author == nil {
		seat.vacated = true
		err = errors.Join(err, seat.witness.close())
		s.seats.Delete(cluster)
	}
	return err
}

func (s *Store) lockSeat(cluster string) *seat {
	for {
		found, _ := s.seats.LoadOrStore(cluster, &seat{witness: newWitness(s.files, s.dir, cluster)})
		seat := found.(*seat)
		if seat.mu.Lock(); !seat.vacated {
			return seat
		}
		seat.mu.Unlock()
	}
}

// Clusters implements store.Store. It includes those that only a witness remembers, whose Load
// then reports the loss.
func (s *Store) Clusters(context.Context) (names []string, err error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if err := s.Err(); err != nil {
		return nil, err
	}
	if names, err = witnessed(s.files, s.dir); err != nil {
		return nil, unusable(s.dir, err)
	}
	it, err := s.db.NewIter(nil)
	if err != nil {
		return nil, s.damaged(err)
	}
	for found := it.First(); found; {
		name := clusterOf(it.Key())
		names = append(names, name)
		found = it.SeekGE(keysOf(name).end())
	}
	if err := it.Close(); err != nil {
		return nil, s.damaged(err)
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

// Create implements store.Store. One batch holds it all, which makes it atomic.
func (s *Store) Create(ctx context.Context, cluster string, revision int64, chunks iter.Seq2[[]byte, error], replace bool) error {
	return s.alone(cluster, func(seat *seat) error {
		k := keysOf(cluster)
		if exists, err := s.has(k); err != nil {
			return err
		} else if exists && !replace {
			return store.ErrExists
		}
		batch := s.db.NewBatch()
		if err := batch.DeleteRange(k.start(), k.end(), nil); err != nil {
			return err
		}
		m := marker{logID: rand.Uint64(), revision: revision}
		for chunk, err := range chunks {
			if err == nil {
				err = errors.Join(ctx.Err(), batch.Set(k.chunk(revision, m.chunks), chunk, nil))
			}
			if err != nil {
				return errors.Join(err, batch.Close())
			}
			m.chunks++
		}
		if err := batch.Set(k.marker(), m.encode(), nil); err != nil {
			return err
		}
		return s.commit(batch, func(batch *pebble.Batch) error {
			if err := s.endLife(seat, batch); err != nil {
				return err
			}
			return seat.witness.write(revision)
		})
	})
}

// Delete implements store.Store.
func (s *Store) Delete(_ context.Context, cluster string) error {
	return s.alone(cluster, func(seat *seat) error {
		k := keysOf(cluster)
		if exists, err := s.has(k); err != nil {
			return err
		} else if !exists {
			return store.ErrNotFound
		}
		return s.commit(s.db.NewBatch(), func(batch *pebble.Batch) error {
			if err := batch.DeleteRange(k.start(), k.end(), nil); err != nil {
				return err
			}
			return s.endLife(seat, batch)
		})
	})
}

// endLife commits a batch that drops all of a cluster. The witness goes first: after a crash, one that
// was left would speak of revisions that are rightly gone.
func (s *Store) endLife(seat *seat, batch *pebble.Batch) error {
	seat.author = nil
	if err := seat.witness.remove(); err != nil {
		return err
	}
	return s.commitSynced(batch)
}

// has reports whether anything is stored of a cluster.
func (s *Store) has(k keys) (bool, error) {
	it, err := s.db.NewIter(&pebble.IterOptions{LowerBound: k.start(), UpperBound: k.end()})
	if err != nil {
		return false, err
	}
	return it.First(), it.Close()
}
