package service

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/berth-scheduler/berth/service/internal/audit"
	"github.com/berth-scheduler/berth/service/internal/auth"
	"github.com/berth-scheduler/berth/service/internal/reload"
	"github.com/berth-scheduler/berth/service/internal/rpc"
)

const (
	// A change to a file takes two polls to count.
	securityPollInterval = 500 * time.Millisecond

	defaultAuditMaxMiB   = 100
	defaultAuditMaxFiles = 10
)

// SecurityConfig says how connections are encrypted, who may call, and what is audited. The files that
// the server reads are read again when they change.
type SecurityConfig struct {
	// CertFile and KeyFile, in PEM, turn on TLS.
	CertFile, KeyFile string
	// ClientCAFile has the CAs whose client certificates are believed. It needs TLS and an AccessFile.
	ClientCAFile string
	// RequireClientCert refuses a connection without such a certificate, even if its calls have tokens.
	RequireClientCert bool
	// AccessFile lists callers and their roles. Without it, whoever can connect may do anything.
	AccessFile string
	// Insecure allows an address beyond loopback without TLS and an AccessFile.
	Insecure bool

	// AuditFile turns on the audit log.
	AuditFile string
	// AuditPolicyFile says how much is recorded. Empty means the metadata of all calls but heartbeats.
	AuditPolicyFile string
	// AuditMaxMiB is the size at which the log is rotated, and AuditMaxFiles how many old files are kept.
	// Zero means 100, and 10.
	AuditMaxMiB, AuditMaxFiles int
	// AuditRequired refuses calls while they cannot be recorded. Otherwise they are served, and counted.
	AuditRequired bool

	pollInterval time.Duration // for tests
}

func (c SecurityConfig) check() error {
	switch {
	case (c.CertFile == "") != (c.KeyFile == ""):
		return errors.New("TLS needs both a certificate and its key; give --tls-cert and --tls-key")
	case c.ClientCAFile != "" && c.CertFile == "":
		return errors.New("client certificates need TLS; give --tls-cert and --tls-key too")
	case c.ClientCAFile != "" && c.AccessFile == "":
		return errors.New("client certificates need roles; give --access-file too")
	case c.RequireClientCert && c.ClientCAFile == "":
		return errors.New("--require-client-cert needs a CA to check them by; give --client-ca too")
	case c.AuditFile == "" && (c.AuditPolicyFile != "" || c.AuditRequired):
		return errors.New("there is no audit log for --audit-policy or --audit-required to apply to; give --audit-log too")
	case c.AuditMaxMiB < 0 || c.AuditMaxFiles < 0:
		return errors.New("--audit-max-size and --audit-max-files cannot be negative; give 1 or more")
	}
	return nil
}

// checkExposure refuses addresses beyond loopback that the config leaves unprotected.
func (c SecurityConfig) checkExposure(logger *slog.Logger, addresses []net.Addr) error {
	if c.CertFile != "" && c.AccessFile != "" {
		return nil
	}
	for _, address := range addresses {
		if tcp, ok := address.(*net.TCPAddr); ok && tcp.IP.IsLoopback() {
			continue
		}
		if !c.Insecure {
			return fmt.Errorf("%s can be reached from other machines, so it needs TLS and authentication; "+
				"give --tls-cert, --tls-key and --access-file, or listen on 127.0.0.1, or accept the risk with --insecure", address)
		}
		logger.Warn("open to other machines without full protection", "listen", address.String(), "tls", c.CertFile != "", "authentication", c.AccessFile != "")
	}
	return nil
}

// Each part of security is nil unless it is configured.
type security struct {
	config      SecurityConfig
	keyPair     *reload.Value[tls.Certificate]
	authorities *reload.Value[auth.Authorities]
	gate        *auth.Gate
	audit       *audit.Log

	polled      []interface{ Poll(*slog.Logger) }
	stopPolling context.CancelFunc
	polling     sync.WaitGroup
}

// openSecurity refuses addresses beyond loopback that the config leaves unprotected.
func openSecurity(config Config, addresses ...net.Addr) (*security, error) {
	s := &security{config: config.Security}
	if err := cmp.Or(s.config.check(), s.config.checkExposure(config.Logger, addresses)); err != nil {
		return nil, err
	}
	if err := errors.Join(s.openTLS(), s.openAccess()); err != nil {
		return nil, err
	}
	if err := s.openAudit(config.Logger); err != nil {
		return nil, err
	}
	var ctx context.Context
	if ctx, s.stopPolling = context.WithCancel(context.Background()); len(s.polled) > 0 {
		s.polling.Go(func() { s.poll(ctx, config.Logger) })
	}
	return s, nil
}

// follow reads a file, and has it read again when it changes.
func follow[T any](s *security, what, path string, parse func(path string, data []byte) (*T, error)) (*reload.Value[T], error) {
	value, err := reload.Open(what, func(contents ...[]byte) (*T, error) { return parse(path, contents[0]) }, path)
	s.polled = append(s.polled, value)
	return value, err
}

func (s *security) openTLS() (err error) {
	c := s.config
	if c.CertFile == "" {
		return nil
	}
	s.keyPair, err = reload.Open("TLS certificate", func(contents ...[]byte) (*tls.Certificate, error) {
		return auth.ParseKeyPair(c.CertFile, c.KeyFile, contents[0], contents[1])
	}, c.CertFile, c.KeyFile)
	s.polled = append(s.polled, s.keyPair)
	if err == nil && c.ClientCAFile != "" {
		s.authorities, err = follow(s, "client CA", c.ClientCAFile, auth.ParseAuthorities)
	}
	return err
}

func (s *security) openAccess() error {
	if s.config.AccessFile == "" {
		return nil
	}
	access, err := follow(s, "access file", s.config.AccessFile, auth.ParseAccess)
	if err != nil {
		return err
	}
	s.gate = auth.NewGate(access.Get, func() *auth.Authorities {
		if s.authorities == nil {
			return nil
		}
		return s.authorities.Get()
	})
	return nil
}

func (s *security) openAudit(logger *slog.Logger) error {
	c := s.config
	if c.AuditFile == "" {
		return nil
	}
	config := audit.Config{Policy: sync.OnceValue(audit.DefaultPolicy), Caller: auth.Caller, Required: c.AuditRequired, Logger: logger}
	if c.AuditPolicyFile != "" {
		policy, err := follow(s, "audit policy", c.AuditPolicyFile, audit.ParsePolicy)
		if err != nil {
			return err
		}
		config.Policy = policy.Get
	}
	file, err := audit.OpenFile(c.AuditFile, cmp.Or(c.AuditMaxMiB, defaultAuditMaxMiB), cmp.Or(c.AuditMaxFiles, defaultAuditMaxFiles))
	if err == nil {
		s.audit = audit.New(file, config)
	}
	return err
}

func (s *security) poll(ctx context.Context, logger *slog.Logger) {
	ticker := time.NewTicker(cmp.Or(s.config.pollInterval, securityPollInterval))
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		for _, files := range s.polled {
			files.Poll(logger)
		}
		if s.gate != nil {
			s.gate.Review() // credentials expire even when no file changes
		}
	}
}

// tlsConfig returns nil if connections are not encrypted.
func (s *security) tlsConfig() *tls.Config {
	if s.keyPair == nil {
		return nil
	}
	base := &tls.Config{
		MinVersion:     tls.VersionTLS12,
		NextProtos:     []string{"h2", "http/1.1"},
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return s.keyPair.Get(), nil },
	}
	if s.authorities == nil {
		return base
	}
	if base.ClientAuth = tls.VerifyClientCertIfGiven; s.config.RequireClientCert {
		base.ClientAuth = tls.RequireAndVerifyClientCert
	}
	config := base.Clone()
	config.GetConfigForClient = func(*tls.ClientHelloInfo) (*tls.Config, error) {
		present := base.Clone()
		present.ClientCAs = s.authorities.Get().Pool
		return present, nil
	}
	return config
}

// authenticates reports whether callers must prove who they are.
func (s *security) authenticates() bool { return s.gate != nil }

// middleware authenticates, audits and authorizes.
func (s *security) middleware() []rpc.Middleware {
	var identify, record, enforce rpc.Middleware
	if s.gate != nil {
		identify, enforce = s.gate.Identify(), s.gate.Enforce()
	}
	if s.audit != nil {
		record = s.audit.Middleware()
	}
	return []rpc.Middleware{identify, record, enforce}
}

// guard lets only admins of every cluster reach a page that is no call of the API.
func (s *security) guard(page http.Handler) http.Handler {
	if s.gate == nil {
		return page
	}
	return s.gate.ForAdmins(page)
}

// guardMetrics also lets in those who may read every cluster, so that a scraper need not be an admin.
func (s *security) guardMetrics(page http.Handler) http.Handler {
	if s.gate == nil {
		return page
	}
	return s.gate.ForReaders(page)
}

func (s *security) close() error {
	s.stopPolling()
	s.polling.Wait()
	if s.audit != nil {
		return s.audit.Close()
	}
	return nil
}
