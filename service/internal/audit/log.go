// Package audit records who called what, and how it went, as lines of JSON.
package audit

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"sync"
	"time"

	"gopkg.in/natefinch/lumberjack.v2"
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

// OpenFile returns a file that is set aside when it reaches a size, with only the newest of those kept.
func OpenFile(path string, maxMiB, oldFiles int) (io.WriteCloser, error) {
	// The library would rename a folder, a device or a file that it cannot write, and take its place.
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("the audit log %s is not a regular file; name one that is, or a new one", path)
	}
	probe, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return nil, fmt.Errorf("cannot open the audit log: %w; name a file in a folder that the server may write", err)
	}
	return &lumberjack.Logger{Filename: path, MaxSize: maxMiB, MaxBackups: oldFiles}, probe.Close()
}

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
