package pebble

import (
	"context"
	"fmt"
	"log/slog"

	"github.com/cockroachdb/pebble/v2"
)

func (s *Store) options(writable bool) *pebble.Options {
	return &pebble.Options{
		FS:       s.files,
		Lock:     s.lock,
		ReadOnly: !writable,
		// Named, so that a newer Pebble never upgrades a folder by itself. From this version on,
		// the write-ahead log says how far it was synced, which tells damage from a torn end.
		FormatMajorVersion: pebble.FormatWALSyncChunks,
		MemTableSize:       32 << 20,
		// Nothing is read but by a load, once, so a cache has little to do.
		CacheSize: 4 << 20,
		Logger:    logAdapter{s.logger},
		EventListener: &pebble.EventListener{
			// Pebble would retry for ever, while writes slowly came to a halt.
			BackgroundError: func(err error) { _ = s.fail(err) },
			DataCorruption:  func(info pebble.DataCorruptionInfo) { s.setBroken(s.damaged(info.Details)) },
		},
	}
}

// logAdapter sends Pebble's messages to slog.
type logAdapter struct{ logger *slog.Logger }

func (a logAdapter) Infof(format string, args ...any)  { a.log(slog.LevelDebug, format, args) }
func (a logAdapter) Errorf(format string, args ...any) { a.log(slog.LevelError, format, args) }

// Fatalf must not return: Pebble would go on as if the write had worked.
func (a logAdapter) Fatalf(format string, args ...any) {
	a.log(slog.LevelError, format, args)
	panic(fmt.Sprintf(format, args...))
}

func (a logAdapter) log(level slog.Level, format string, args []any) {
	if ctx := context.Background(); a.logger.Enabled(ctx, level) {
		a.logger.Log(ctx, level, "pebble", "message", fmt.Sprintf(format, args...))
	}
}
