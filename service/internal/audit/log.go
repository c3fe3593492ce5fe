// Package audit records who called what, and how it went, as lines of JSON.
package audit

import (
	"context"
	"io"
	"log/slog"
	"sync"
	"time"
)

// Config says what to record.
type Config struct {
	// Policy returns the present policy.
	Policy func() *Policy
	// Caller returns who makes a call, what it gave as proof, and whether that failed.
	Caller func(context.Context) (name, proof string, stranger bool)
	// Required records each call before it is carried out too, and refuses it if that fails.
	Required bool
	Logger   *slog.Logger
}

// Log is an audit log.
type Log struct {
	config Config

	mu     sync.Mutex
	file   io.WriteCloser
	lost   int64 // lines since the last that was written
	torn   bool  // a write may have stopped within a line
	closed bool
}

// New returns a log that writes to the file. After a failed write it closes the file, and writes again.
func New(file io.WriteCloser, config Config) *Log { return &Log{config: config, file: file} }

// write reports whether the entry was written.
func (l *Log) write(e entry) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return false
	}
	e.Time, e.Lost = time.Now().UTC(), l.lost
	line, err := e.line()
	if err == nil {
		err = l.append(line)
	}
	if err != nil {
		if l.lost++; l.lost == 1 {
			l.config.Logger.Error("cannot write the audit log", "error", err, "refusing_calls", l.config.Required)
		}
		return false
	}
	if l.lost > 0 {
		l.config.Logger.Warn("the audit log is being written again", "lost_lines", l.lost)
		l.lost = 0
	}
	return true
}

func (l *Log) append(line []byte) error {
	if l.torn {
		line = append([]byte{'\n'}, line...)
	}
	written, err := l.file.Write(line)
	if written > 0 {
		l.torn = line[written-1] != '\n'
	}
	if err != nil {
		_ = l.file.Close() // so that the next write opens it afresh
	}
	return err
}

// Close closes the file. Later calls are not recorded.
func (l *Log) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closed = true
	return l.file.Close()
}
