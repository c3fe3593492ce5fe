// Package scratch runs a real server on a temporary folder.
package scratch

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"

	"github.com/berth-scheduler/berth/service"
)

// AnyPort is a free port that only this machine can reach.
const AnyPort = "127.0.0.1:0"

// Server is a server whose state goes when it does.
type Server struct {
	server *service.Server
	folder string
}

// Start starts a server that logs only its errors.
func Start(listen string, log io.Writer) (*Server, error) {
	folder, err := os.MkdirTemp("", "berth-")
	if err != nil {
		return nil, fmt.Errorf("cannot make a temporary folder: %w; set TMPDIR to one that can be written", err)
	}
	logger := slog.New(slog.NewTextHandler(log, &slog.HandlerOptions{Level: slog.LevelError}))
	server, err := service.Start(service.Config{Listen: listen, HTTP: service.HTTPConfig{Listen: AnyPort}, DataDir: folder, Logger: logger})
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(folder))
	}
	return &Server{server, folder}, nil
}

// Addr returns the address that it listens on.
func (s *Server) Addr() string { return s.server.Addr() }

// DashboardURL returns where a browser on this machine finds its dashboard.
func (s *Server) DashboardURL() string { return s.server.DashboardURL() }

// Close stops the server and removes its folder.
func (s *Server) Close() error {
	return errors.Join(s.server.Close(), os.RemoveAll(s.folder))
}
