package service

import (
	"io"

	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/service/internal/backup"
	"github.com/berth-scheduler/berth/service/internal/engine"
)

// ReadBackup returns the state that a backup holds. It checks the file's sums, but takes its records on trust.
func ReadBackup(from io.Reader) (core.Snapshot, error) { return engine.Decode(backup.Read(from)) }
