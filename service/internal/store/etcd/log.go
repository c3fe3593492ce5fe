package etcd

import (
	"encoding/json"
	"fmt"
	"iter"
	"math"
	"slices"
	"sort"
	"sync"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/berth-scheduler/berth/service/internal/store"
)

// log implements store.Log.
type log struct {
	store  *Store
	id     uint64
	keys   logKeys
	author string
	// knownCheckpoint is the latest that the caller knows of. The last author may have written a later one.
	knownCheckpoint int64

	head   head   // Append's
	marker marker // Checkpoint's

	mu     sync.Mutex
	starts []position // where a reader can begin, from the marker's records to the head
	broken error      // a write failed, and may yet land
}

func (l *log) ID() uint64 { return l.id }

func (l *log) Confirm() error {
	_, acknowledged := l.startAtOrBefore(math.MaxInt64)
	// etcd answers a transaction that reads nothing from one member's memory, however stale.
	read := clientv3.OpGet(l.keys.head())
	response, err := l.store.Commit(l.store.ctx, l.fence(), []clientv3.Op{read}, read)
	if err != nil {
		return err
	}
	// The log is longer if an Append has landed meanwhile, and shorter if etcd has been rolled back.
	var stored head
	if !response.Succeeded || json.Unmarshal([]byte(valueAt(response, 0)), &stored) != nil || stored.Revision < acknowledged {
		return store.ErrFenced
	}
	return nil
}

func (l *log) Append(first int64, records [][]byte) error {
	if first != l.head.Revision+1 {
		return fmt.Errorf("revision %d cannot follow revision %d", first, l.head.Revision)
	} else if len(records) == 0 {
		return l.Confirm()
	}
	key, before := l.keys.head(), encode(l.head)
	r := recorder{tape: l.keys.records(), offset: l.head.Offset, put: func(piece clientv3.Op) error { return l.write(key, before, before, piece) }}
	for _, record := range records {
		if err := r.add(record); err != nil {
			return err
		}
	}
	last := r.lastPiece()
	after := head{position{l.head.Revision + int64(len(records)), r.offset}, l.author}
	if err := l.write(key, before, encode(after), last); err != nil {
		return err
	}
	l.head = after
	l.mu.Lock()
	defer l.mu.Unlock()
	l.starts = append(l.starts, after.position)
	return nil
}

func (l *log) Checkpoint(revision int64, chunks iter.Seq2[[]byte, error]) error {
	start, latest := l.startAtOrBefore(revision)
	if revision <= l.knownCheckpoint || revision > latest {
		return fmt.Errorf("a checkpoint at revision %d is outside the log, from %d to %d", revision, l.knownCheckpoint, latest)
	} else if revision <= l.marker.Revision {
		return nil
	}
	key, before := l.keys.marker(), encode(l.marker)
	// Checkpoints that are cut short again and again must not pile up.
	if err := l.write(key, before, before, l.dropChunksBut(l.marker)...); err != nil {
		return err
	}
	after := marker{Revision: revision, Tape: newID(), Records: start}
	var err error
	after.Bytes, err = l.keys.chunks(after.Tape).writeAll(chunks, func(piece clientv3.Op) error { return l.write(key, before, before, piece) })
	if err != nil {
		return err
	}
	if err := l.write(key, before, encode(after), l.dropChunksBut(after)...); err != nil {
		return err
	}
	trimmed := l.marker.Records.Offset
	l.marker, l.knownCheckpoint = after, revision
	l.forgetStartsBefore(start)
	return l.trim(trimmed)
}

func (l *log) dropChunksBut(m marker) []clientv3.Op {
	all, kept := l.keys.allChunks(), l.keys.chunks(m.Tape)
	return []clientv3.Op{deleteRange(all, string(kept)), deleteRange(kept.end(), clientv3.GetPrefixRangeEnd(all))}
}

// trim drops the records before the marker's a page at a time, since etcd does nothing else while it deletes.
func (l *log) trim(from int64) error {
	records, current := l.keys.records(), encode(l.marker)
	for to := l.marker.Records.Offset; from < to; {
		from = min(from+pageBytes, to)
		if err := l.write(l.keys.marker(), current, current, deleteRange(records.key(0), records.key(from))); err != nil {
			return err
		}
	}
	return nil
}

// startAtOrBefore returns where a reader of the records after a revision can begin, and the latest revision.
func (l *log) startAtOrBefore(revision int64) (start position, latest int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	after := sort.Search(len(l.starts), func(i int) bool { return l.starts[i].Revision > revision })
	return l.starts[max(after-1, 0)], l.starts[len(l.starts)-1].Revision
}

func (l *log) forgetStartsBefore(start position) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.starts = slices.DeleteFunc(l.starts, func(p position) bool { return p.Offset < start.Offset })
}

func (l *log) fence() []clientv3.Cmp {
	return l.store.inTenure(holds(l.keys.author(), l.author))
}

// write is a swap behind the fence. After one has failed, the log cannot know what is stored, and writes no more.
func (l *log) write(key, before, after string, writes ...clientv3.Op) error {
	l.mu.Lock()
	err := l.broken
	l.mu.Unlock()
	if err != nil {
		return err
	}
	if err = l.store.swap(l.fence(), key, before, after, writes...); err != nil {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.broken = err
	}
	return err
}

// swap makes some writes and changes a key's value, if it still has the one before and the conditions
// hold. A new value must be one that no one else could write.
func (s *Store) swap(conditions []clientv3.Cmp, key, before, after string, writes ...clientv3.Op) error {
	changes := after != before
	if changes {
		writes = append(writes, clientv3.OpPut(key, after))
	}
	response, err := s.Commit(s.ctx, append(conditions, holds(key, before)), writes, clientv3.OpGet(key))
	if err != nil || response.Succeeded {
		return err
	}
	if changes && valueAt(response, 0) == after { // an earlier try landed
		return nil
	}
	return store.ErrFenced
}
