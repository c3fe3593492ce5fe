package service

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/pprof"
	"net/netip"
	"net/url"
	"time"

	"github.com/berth-scheduler/berth/service/internal/dashboard"
	"github.com/berth-scheduler/berth/service/internal/gateway"
)

const (
	headerTimeout  = 10 * time.Second
	requestTimeout = 30 * time.Second
	pageTimeout    = time.Minute // calls and profiles set their own
	idleTimeout    = 2 * time.Minute
	maxHeaderBytes = 32 << 10
)

// HTTPConfig sets up the second port: the API as JSON, the dashboard, metrics, probes and profiles. It has
// the same TLS, callers and roles as the first.
type HTTPConfig struct {
	// Listen is the address to serve on. Empty means none, and port 0 any free port.
	Listen string
	// Hosts are the names, besides localhost and IP addresses, that a server without authentication answers to.
	Hosts []string
	// Pprof serves Go's profiles under /debug/pprof/, to admins of every cluster.
	Pprof bool
}

// HTTPAddr returns the address of the HTTP port as HOST:PORT, or "" if there is none.
func (s *Server) HTTPAddr() string {
	if s.ports.http == nil {
		return ""
	}
	return s.ports.http.Addr().String()
}

// DashboardURL returns where a browser finds the dashboard, or "" if there is no HTTP port.
func (s *Server) DashboardURL() string {
	address, err := netip.ParseAddrPort(s.HTTPAddr())
	if err != nil {
		return ""
	}
	page := url.URL{Scheme: "http", Host: address.String(), Path: "/"}
	if address.Addr().IsUnspecified() {
		page.Host = fmt.Sprint("localhost:", address.Port())
	}
	if s.security.tlsConfig() != nil {
		page.Scheme = "https"
	}
	return page.String()
}

func (s *Server) newHTTPServer(config HTTPConfig, calls http.Handler) *http.Server {
	pages := http.NewServeMux()
	pages.Handle(gateway.Prefix, calls)
	pages.Handle("GET /metrics", s.security.guardMetrics(s.metrics.Handler(s.host.Led, s.ready, s.logger)))
	if config.Pprof {
		pages.Handle("GET /debug/pprof/", s.security.guard(profiles()))
	}
	private := func(next http.Handler) http.Handler {
		if s.security.authenticates() {
			return next
		}
		return gateway.RefuseOtherHosts(config.Hosts, next)
	}

	all := http.NewServeMux()
	all.Handle("/", gateway.RefuseOtherOrigins(private(pages)))
	// The dashboard's files hold no data, so a link on another site may lead to them.
	for pattern, file := range dashboard.Routes() {
		all.Handle(pattern, private(file))
	}
	// The probes tell nothing, and load balancers ask for them under any name.
	all.Handle("GET /livez", probe(func() bool { return true }))
	all.Handle("GET /readyz", probe(s.ready))
	return &http.Server{
		Handler:           all,
		ReadHeaderTimeout: headerTimeout,
		ReadTimeout:       requestTimeout,
		WriteTimeout:      pageTimeout,
		IdleTimeout:       idleTimeout,
		MaxHeaderBytes:    maxHeaderBytes,
		HTTP2:             &http.HTTP2Config{SendPingTimeout: pingInterval, PingTimeout: pingTimeout},
		// Anyone who can reach the port can fail a handshake, and must not fill the log by it.
		ErrorLog: slog.NewLogLogger(s.logger.Handler(), slog.LevelDebug),
	}
}

func probe(holds func() bool) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if holds() {
			_, _ = io.WriteString(w, "ok\n")
		} else {
			http.Error(w, "not ready; the server's log says why", http.StatusServiceUnavailable)
		}
	}
}

// profiles leaves out the command line, which can hold secrets.
func profiles() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("/debug/pprof/", pprof.Index)
	mux.HandleFunc("/debug/pprof/profile", pprof.Profile)
	mux.HandleFunc("/debug/pprof/trace", pprof.Trace)
	return mux
}

func (s *Server) serveHTTP() error {
	listener := s.ports.http
	if encryption := s.security.tlsConfig(); encryption != nil {
		listener = tls.NewListener(listener, encryption)
	}
	return s.http.Serve(listener)
}

// drainHTTP gives requests drainTime to finish, and then cuts them off.
func (s *Server) drainHTTP() {
	if s.http == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), drainTime)
	defer cancel()
	if s.http.Shutdown(ctx) != nil {
		_ = s.http.Close() // it reports only on the listener, which is closed
	}
}
