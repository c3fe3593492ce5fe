// Package pebble is the store that lives in a folder.
//
// A folder is opened read-only, and stays so until its clusters have loaded. One that is refused
// is therefore left as it was found.
//
// The first disk failure is final. After a failed sync nobody can say what the disk holds, and
// Pebble cannot be used further, so every later call fails and Failed tells the server to stop.
package pebble

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/berth-scheduler/berth/service/internal/store"
)

var errClosed = errors.New("the store is closed")

// Store is a store.Store in a folder.
type Store struct {
	dir    string
	files  vfs.FS
	logger *slog.Logger
	lock   *pebble.Lock

	// broken ends, with its cause, at the first failure.
	broken    context.Context
	setBroken context.CancelCauseFunc
	// wedged is set if Pebble panicked. It may then hold locks that closing it would wait for.
	wedged atomic.Bool

	// Whatever uses db holds mu shared.
	mu       sync.RWMutex
	db       *pebble.DB
	writable bool
	seats    sync.Map // by cluster
}

// Open locks a data folder, making it if need be. It is reached through files, which may be nil.
func Open(dir string, files vfs.FS, logger *slog.Logger) (*Store, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	if files == nil {
		files = vfs.Default
	}
	fresh, err := prepareFolder(files, dir)
	if err != nil {
		return nil, err
	}
	s := &Store{dir: dir, files: files, logger: logger}
	s.broken, s.setBroken = context.WithCancelCause(context.Background())
	if err := s.lockFolder(); err != nil {
		return nil, err
	}

	if fresh {
		if err = s.openDatabase(true); err == nil {
			err = finishFolder(files, dir)
		}
	} else {
		err = s.openDatabase(false)
	}
	switch {
	case err == nil:
		return s, nil
	case fresh || errors.Is(err, fs.ErrPermission):
		err = unusable(dir, err)
	default:
		err = s.damaged(err)
	}
	return nil, errors.Join(err, s.Close())
}

func (s *Store) lockFolder() (err error) {
	s.lock, err = pebble.LockDirectory(filepath.Join(s.dir, databaseDir), s.files)
	var cannotOpen *fs.PathError
	switch {
	case err == nil:
		return nil
	case errors.Is(err, fs.ErrNotExist):
		return s.damaged(fmt.Errorf("its folder %s is missing", databaseDir))
	case errors.As(err, &cannotOpen):
		return unusable(s.dir, err)
	}
	return fmt.Errorf("data folder %s is locked by another berth server; stop that one, or name another folder", s.dir)
}

func (s *Store) openDatabase(writable bool) (err error) {
	defer s.catchPanic(&err)
	s.db, err = pebble.Open(filepath.Join(s.dir, databaseDir), s.options(writable))
	s.writable = writable
	return err
}

// AllowWrites ends the read-only start. Call it once every cluster has loaded.
func (s *Store) AllowWrites() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.Err(); err != nil || s.writable {
		return err
	}
	err := s.db.Close()
	if s.db = nil; err == nil {
		err = s.openDatabase(true)
	}
	if err != nil {
		return s.fail(err)
	}
	return nil
}

// Failed is closed once the store has failed for good, or been closed.
func (s *Store) Failed() <-chan struct{} { return s.broken.Done() }

// Err says why Failed is closed, and is nil before that.
func (s *Store) Err() error { return context.Cause(s.broken) }

// Close waits for the writes under way, and unlocks the folder. Call it once.
func (s *Store) Close() (err error) {
	s.setBroken(errClosed)
	if s.wedged.Load() && s.writable {
		return nil // only the end of the process stops Pebble now, so the folder stays locked
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, found := range s.seats.Range {
		err = errors.Join(err, found.(*seat).witness.close())
	}
	if s.db != nil {
		err = errors.Join(err, s.db.Close())
	}
	return errors.Join(err, s.lock.Close())
}

// commit lets write fill and commit a batch. An error from it breaks the store.
func (s *Store) commit(batch *pebble.Batch, write func(*pebble.Batch) error) error {
	err := func() (err error) {
		defer s.catchPanic(&err)
		return write(batch)
	}()
	if err != nil {
		return s.fail(err)
	}
	return batch.Close()
}

// commitSynced waits for the sync apart, since Pebble returns its failure as an error only then.
func (s *Store) commitSynced(batch *pebble.Batch) error {
	if err := s.db.ApplyNoSyncWait(batch, pebble.Sync); err != nil {
		return err
	}
	return batch.SyncWait()
}

// fail breaks the store, and returns the first cause.
func (s *Store) fail(cause error) error {
	s.setBroken(fmt.Errorf("the disk under data folder %s failed: %w; free some space or mend it, and start berth again", s.dir, cause))
	return s.Err()
}

// catchPanic is deferred around Pebble, which reports some disk failures by panicking.
func (s *Store) catchPanic(err *error) {
	if cause := recover(); cause != nil {
		s.wedged.Store(true)
		*err = fmt.Errorf("%v", cause)
	}
}

func (s *Store) damaged(cause error) error {
	// Pebble adds lines that are meant for its own tools.
	detail, _, _ := strings.Cut(cause.Error(), "\n")
	return fmt.Errorf("data folder %s is %w: %s; restore it from a copy, or name a new folder and register the fleet again",
		s.dir, store.ErrDamaged, detail)
}
