// Package reload keeps a value in step with the files that it is made from.
//
// It compares contents, not times or events, so it works with any way of replacing a file, such as the
// swap of symbolic links by which Kubernetes updates a secret.
package reload

import (
	"bytes"
	"fmt"
	"io"
	"log/slog"
	"os"
	"slices"
	"sync/atomic"
)

const maxFileBytes = 16 << 20

// Value is the last good thing that some files held.
type Value[T any] struct {
	what    string
	paths   []string
	parse   func(contents ...[]byte) (*T, error)
	current atomic.Pointer[T]

	seen   reading
	judged bool // seen has been taken, or complained of
}

// Open reads the files, which must be good. What names them in the log.
func Open[T any](what string, parse func(contents ...[]byte) (*T, error), paths ...string) (*Value[T], error) {
	v := &Value[T]{what: what, paths: paths, parse: parse, judged: true}
	v.seen = v.read()
	if err := v.take(); err != nil {
		return nil, err
	}
	return v, nil
}

// Get returns the value. It is safe for concurrent use.
func (v *Value[T]) Get() *T { return v.current.Load() }

// Poll takes up a change once it has seen the same contents twice in a row, so that a file caught
// half written, or a certificate ahead of its key, counts for nothing. Only one goroutine may poll.
func (v *Value[T]) Poll(logger *slog.Logger) {
	if now := v.read(); !now.equal(v.seen) {
		v.seen, v.judged = now, false
		return
	}
	if v.judged {
		return
	}
	v.judged = true
	if err := v.take(); err != nil {
		logger.Error("cannot reload the "+v.what+"; the last good one stays in force", "error", err)
		return
	}
	logger.Info("reloaded the "+v.what, "file", v.paths[0])
}

func (v *Value[T]) take() error {
	if v.seen.err != nil {
		return v.seen.err
	}
	value, err := v.parse(v.seen.contents...)
	if err == nil {
		v.current.Store(value)
	}
	return err
}

type reading struct {
	contents [][]byte
	err      error
}

func (r reading) equal(other reading) bool {
	return fmt.Sprint(r.err) == fmt.Sprint(other.err) && slices.EqualFunc(r.contents, other.contents, bytes.Equal)
}

func (v *Value[T]) read() (r reading) {
	for _, path := range v.paths {
		data, err := ReadFile(path)
		if err != nil {
			return reading{err: fmt.Errorf("cannot read the %s: %w", v.what, err)}
		}
		r.contents = append(r.contents, data)
	}
	return r
}

// ReadFile reads a file of a sensible size. It refuses a pipe, which could block and cannot be read twice.
func ReadFile(path string) ([]byte, error) {
	if info, err := os.Stat(path); err != nil {
		return nil, fmt.Errorf("%w; check the path", err)
	} else if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file; name one that is", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if len(data) > maxFileBytes {
		return nil, fmt.Errorf("%s is larger than %d MiB; check that it is the right file", path, maxFileBytes>>20)
	}
	return data, err
}
