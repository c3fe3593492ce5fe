package etcd

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"

	"github.com/berth-scheduler/berth/service/internal/store"
)

// ErrOvertaken means that what a Follower had yet to read has been trimmed, replaced or deleted.
var ErrOvertaken = errors.New("the log changed under its reader")

// A Follower reads a log that another may still be writing. After an error it is of no more use.
type Follower struct {
	store   *Store
	cluster string
	id      uint64
	keys    logKeys
	into    store.Reader

	bounds
	checkpoint int64      // the revision of the one that was read
	starts     []position // as in log
}

// bounds is a log's own keys at one instant.
type bounds struct {
	author string
	head   head
	marker marker
}

// Follow gives the reader all that is stored of a cluster, and fences no one.
func (s *Store) Follow(ctx context.Context, cluster string, into store.Reader) (*Follower, error) {
	id, err := s.logID(ctx, cluster)
	if err != nil || id == "" {
		return nil, cmp.Or(err, store.ErrNotFound)
	}
	f := &Follower{store: s, cluster: cluster, keys: s.logKeys(id), into: into}
	if f.id, err = strconv.ParseUint(id, 16, 64); err != nil {
		return nil, f.damaged(fmt.Errorf("%w: the key %q holds no log's id", store.ErrDamaged, s.clusterKey(cluster)))
	}
	if f.bounds, err = f.readBounds(ctx); err != nil {
		return nil, err
	}
	f.checkpoint, f.starts = f.marker.Revision, []position{f.marker.Records}
	err = s.play(ctx, f.keys.chunks(f.marker.Tape), 0, f.marker.Bytes, func(chunk []byte) error {
		if err := into.ReadChunk(chunk); err != nil {
			return fmt.Errorf("%w: checkpoint %d is unreadable: %w", store.ErrDamaged, f.marker.Revision, err)
		}
		return nil
	}, nil)
	if err == nil {
		err = f.readRecords(ctx)
	}
	if err != nil {
		return nil, f.diagnose(ctx, err)
	}
	return f, nil
}

// CatchUp gives the reader the records that have been stored since.
func (f *Follower) CatchUp(ctx context.Context) (err error) {
	if f.bounds, err = f.readBounds(ctx); err != nil {
		return err
	}
	if f.marker.Revision > f.latest().Revision {
		return ErrOvertaken
	}
	return f.diagnose(ctx, f.readRecords(ctx))
}

func (f *Follower) latest() position { return f.starts[len(f.starts)-1] }

func (f *Follower) readBounds(ctx context.Context) (b bounds, err error) {
	values, err := f.store.values(ctx, f.store.clusterKey(f.cluster), f.keys.author(), f.keys.head(), f.keys.marker())
	if err != nil {
		return b, err
	}
	if values[0] != hex(f.id) {
		return b, ErrOvertaken
	}
	b.author = values[1]
	if json.Unmarshal([]byte(values[2]), &b.head) != nil || json.Unmarshal([]byte(values[3]), &b.marker) != nil {
		return b, f.damaged(fmt.Errorf("%w: the head or the marker under %q is missing or unreadable", store.ErrDamaged, f.keys))
	}
	return b, nil
}

func (f *Follower) readRecords(ctx context.Context) error {
	revision := f.latest().Revision
	err := f.store.play(ctx, f.keys.records(), f.latest().Offset, f.head.Offset, func(record []byte) error {
		if revision++; revision <= f.marker.Revision {
			return nil
		}
		if err := f.into.ReadRecord(revision, record); err != nil {
			return fmt.Errorf("%w: revision %d is unreadable: %w", store.ErrDamaged, revision, err)
		}
		return nil
	}, func(offset int64) { f.starts = append(f.starts, position{revision, offset}) })
	if err == nil && f.latest() != f.head.position {
		return fmt.Errorf("%w: revision %d was stored, but the log ends at %d", store.ErrDamaged, f.head.Revision, f.latest().Revision)
	}
	return err
}

// diagnose tells damage from keys that their author has rightly removed since the read began.
func (f *Follower) diagnose(ctx context.Context, failure error) error {
	if !errors.Is(failure, store.ErrDamaged) {
		return failure
	}
	now, err := f.readBounds(ctx)
	if err != nil {
		return err
	} else if now.marker != f.marker {
		return ErrOvertaken
	}
	return f.damaged(failure)
}

func (f *Follower) damaged(cause error) error {
	return fmt.Errorf("cluster %s in etcd is %w; restore it from a backup", f.cluster, cause)
}

// TakeOver fences the log's author, gives the follower's reader the rest, and returns the Log that may add to it.
func (s *Store) TakeOver(f *Follower) (store.Log, error) {
	before, err := f.readBounds(s.ctx)
	if err != nil {
		return nil, err
	}
	l := &log{store: s, id: f.id, keys: f.keys, author: newID(), knownCheckpoint: f.checkpoint}
	if err := s.swap(s.inTenure(holds(s.clusterKey(f.cluster), hex(f.id))), f.keys.author(), before.author, l.author); err != nil {
		return nil, err
	}
	if err := f.CatchUp(s.ctx); err != nil {
		return nil, err
	}
	l.head, l.marker, l.starts = f.head, f.marker, f.starts
	l.forgetStartsBefore(l.marker.Records)
	// The last author may have left the first pieces of an append.
	records := l.keys.records()
	if err := l.write(l.keys.head(), encode(l.head), encode(l.head), deleteRange(records.key(l.head.Offset), records.end())); err != nil {
		return nil, err
	}
	return l, nil
}
