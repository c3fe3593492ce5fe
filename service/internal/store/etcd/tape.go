package etcd

import (
	"context"
	"encoding/binary"
	"fmt"
	"iter"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/berth-scheduler/berth/service/internal/store"
)

const (
	// pieceBytes is well within etcd's 1.5 MiB to a request, so that a checkpoint holds no commit up for long.
	pieceBytes = 512 << 10
	// pageBytes is how much of a tape one request reads or deletes.
	pageBytes = 2 << 20
)

// A tape is the prefix of its pieces' keys.
type tape string

func (t tape) key(offset int64) string { return string(t) + hex(uint64(offset)) }
func (t tape) end() string             { return clientv3.GetPrefixRangeEnd(string(t)) }

// A recorder adds frames to a tape.
type recorder struct {
	tape    tape
	put     func(piece clientv3.Op) error
	offset  int64 // of pending
	pending []byte
}

// add puts the pieces that fill up, but always keeps the last one back.
func (r *recorder) add(frame []byte) error {
	r.pending = append(binary.AppendUvarint(r.pending, uint64(len(frame))), frame...)
	for len(r.pending) > pieceBytes {
		if err := r.put(r.cut(pieceBytes)); err != nil {
			return err
		}
	}
	return nil
}

func (r *recorder) lastPiece() clientv3.Op { return r.cut(len(r.pending)) }

func (r *recorder) cut(size int) clientv3.Op {
	piece := clientv3.OpPut(r.tape.key(r.offset), string(r.pending[:size]))
	r.offset, r.pending = r.offset+int64(size), r.pending[size:]
	return piece
}

// writeAll fills a new tape, and returns its length.
func (t tape) writeAll(frames iter.Seq2[[]byte, error], put func(piece clientv3.Op) error) (int64, error) {
	r := recorder{tape: t, put: put}
	for frame, err := range frames {
		if err == nil {
			err = r.add(frame)
		}
		if err != nil {
			return 0, err
		}
	}
	err := put(r.lastPiece())
	return r.offset, err
}

// play passes on each frame between two offsets. It tells reached, unless that is nil, of every offset
// at which both a frame and a piece end, since a later reader can begin there.
func (s *Store) play(ctx context.Context, t tape, from, to int64, read func(frame []byte) error, reached func(offset int64)) error {
	var pending []byte // ends at from
	for from < to {
		page, err := s.Read(ctx, t.key(from), clientv3.WithRange(t.key(min(from+pageBytes, to))))
		if err != nil {
			return err
		}
		if len(page.Kvs) == 0 {
			return missing(t.key(from))
		}
		for _, piece := range page.Kvs {
			if string(piece.Key) != t.key(from) || len(piece.Value) == 0 {
				return missing(t.key(from))
			}
			from += int64(len(piece.Value))
			if pending, err = readFrames(append(pending, piece.Value...), read); err != nil {
				return err
			}
			if len(pending) == 0 && reached != nil {
				reached(from)
			}
		}
	}
	if len(pending) > 0 || from != to {
		return fmt.Errorf("%w: the keys under %q do not end where they should", store.ErrDamaged, t)
	}
	return nil
}

// readFrames passes on the frames that are whole, and returns the rest.
func readFrames(data []byte, read func(frame []byte) error) ([]byte, error) {
	for {
		size, width := binary.Uvarint(data)
		if width <= 0 || size > uint64(len(data)-width) {
			return data, nil
		}
		end := width + int(size)
		if err := read(data[width:end]); err != nil {
			return nil, err
		}
		data = data[end:]
	}
}

func missing(key string) error {
	return fmt.Errorf("%w: the key %q is missing", store.ErrDamaged, key)
}
