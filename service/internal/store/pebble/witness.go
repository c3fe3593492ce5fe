package pebble

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/cockroachdb/pebble/v2/vfs"
)

const witnessSuffix = ".revision"

// A witness is a small file, outside the database, with a revision of one cluster that was durable.
//
// Pebble cannot tell damage near the end of its write-ahead log, or a missing one, from a write
// that a crash cut short, and opens with the rest dropped. The witness exposes that loss. It is
// written after the sync and needs none of its own: it may lag, but is never ahead.
type witness struct {
	files vfs.FS
	path  string
	file  vfs.File
}

func newWitness(files vfs.FS, dir, cluster string) *witness {
	return &witness{files: files, path: filepath.Join(dir, cluster+witnessSuffix)}
}

// witnessed returns the clusters that have a witness.
func witnessed(files vfs.FS, dir string) (clusters []string, err error) {
	names, err := files.List(dir)
	for _, name := range names {
		if cluster, ok := strings.CutSuffix(name, witnessSuffix); ok {
			clusters = append(clusters, cluster)
		}
	}
	return clusters, err
}

// read returns zero if the file never reached the disk.
func (w *witness) read() (int64, error) {
	text, err := readFile(w.files, w.path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return 0, err
	}
	digits := strings.Trim(text, "\x00\n")
	if digits == "" {
		return 0, nil
	}
	revision, err := strconv.ParseInt(digits, 10, 64)
	if err != nil {
		return 0, fmt.Errorf("%s does not hold a revision", filepath.Base(w.path))
	}
	return revision, nil
}

func (w *witness) write(revision int64) (err error) {
	if w.file == nil {
		file, err := w.files.OpenReadWrite(w.path, vfs.WriteCategoryUnspecified)
		if err != nil {
			return err
		}
		w.file = file
	}
	_, err = w.file.WriteAt(fmt.Appendf(nil, "%019d\n", revision), 0)
	return err
}

// remove returns once the file is gone for good.
func (w *witness) remove() error {
	if err := w.close(); err != nil {
		return err
	}
	if err := w.files.Remove(w.path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return syncDir(w.files, filepath.Dir(w.path))
}

func (w *witness) close() error {
	file := w.file
	if w.file = nil; file == nil {
		return nil
	}
	return errors.Join(file.Sync(), file.Close())
}
