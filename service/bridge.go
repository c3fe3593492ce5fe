package service

import (
	"io"

	"github.com/berth-scheduler/berth/internal/bridge"
	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/service/internal/auth"
	"github.com/berth-scheduler/berth/service/internal/backup"
	"github.com/berth-scheduler/berth/service/internal/engine"
	"github.com/berth-scheduler/berth/service/internal/telemetry"
)

func init() {
	bridge.ReadBackup = func(from io.Reader) (core.Snapshot, error) { return engine.Decode(backup.Read(from)) }
	bridge.CreateToken, bridge.ListTokens, bridge.RevokeTokens = auth.CreateToken, auth.ListTokens, auth.RevokeTokens
	bridge.CheckTraceEndpoint = telemetry.CheckEndpoint
}
