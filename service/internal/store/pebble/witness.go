package pebble

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// A witness is a small file, outside the database, with a revision of one cluster that was durable.
//
// Pebble cannot tell damage near the end of its write-ahead log, or a missing one, from a write
// that a crash cut short, and opens with the rest dropped. The witness exposes that loss. It is
// written after the sync and needs none of its own: it may lag, but is never ahead.
type witness struct {
	path string
	file *os.File
}

func newWitness(dir, cluster string) *witness {
	return &witness{path: filepath.Join(dir, cluster+".revision")}
}

// read returns zero if the file never reached the disk.
func (w *witness) read() (int64, error) {
	text, err := os.ReadFile(w.path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return 0, err
	}
	digits := strings.Trim(string(text), "\x00\n")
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
		if w.file, err = os.OpenFile(w.path, os.O_WRONLY|os.O_CREATE, 0o600); err != nil {
			return err
		}
	}
	_, err = w.file.WriteAt(fmt.Appendf(nil, "%019d\n", revision), 0)
	return err
}

func (w *witness) close() error {
	if w.file == nil {
		return nil
	}
	return errors.Join(w.file.Sync(), w.file.Close())
}
