package service

import (
	"bufio"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/berth-scheduler/berth/internal/bridge"
)

// selfSigned writes a certificate that does for a CA, a server on loopback and the client "console". Its key
// is beside it.
func selfSigned(t *testing.T) (path string, pair tls.Certificate) {
	public, private, err := ed25519.GenerateKey(nil)
	check(t, err)
	template := &x509.Certificate{
		DNSNames: []string{"console"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotAfter: time.Now().Add(time.Hour), IsCA: true, BasicConstraintsValid: true,
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	check(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	check(t, err)
	path = filepath.Join(t.TempDir(), "tls.pem")
	check(t, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), 0o600))
	check(t, os.WriteFile(path+".key", pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o600))
	pair, err = tls.LoadX509KeyPair(path, path+".key")
	check(t, err)
	return path, pair
}

func TestHTTPHasTheSameTLSCallersAndRoles(t *testing.T) {
	for _, version := range []string{"HTTP/1.1", "HTTP/2.0"} {
		t.Run(version, func(t *testing.T) {
			certificate, pair := selfSigned(t)
			access, audit := filepath.Join(t.TempDir(), "access.yaml"), filepath.Join(t.TempDir(), "audit.jsonl")
			check(t, os.WriteFile(access, []byte("callers:\n- {name: console, certificates: [console], roles: [{role: admin, clusters: ['*']}]}\n"), 0o600))
			token, tokenID, err := bridge.CreateToken(access, "onlooker", &bridge.Role{Role: "viewer", Clusters: []string{"*"}}, time.Time{})
			check(t, err)
			r := newHTTPRig(t, tuning{}, func(config *Config) {
				config.HTTP.Pprof = true
				config.Security = SecurityConfig{
					CertFile: certificate, KeyFile: certificate + ".key", ClientCAFile: certificate,
					AccessFile: access, AuditFile: audit, pollInterval: 10 * time.Millisecond,
				}
			})
			caller := func(header string, certificates ...tls.Certificate) func(line string) *http.Response {
				roots := x509.NewCertPool()
				roots.AddCert(pair.Leaf)
				client := &http.Client{Timeout: patience, Transport: &http.Transport{
					TLSClientConfig: &tls.Config{RootCAs: roots, Certificates: certificates}, ForceAttemptHTTP2: version == "HTTP/2.0",
				}}
				t.Cleanup(client.CloseIdleConnections)
				return func(line string) *http.Response {
					return curlAt(t, client, "https://"+r.server.HTTPAddr(), line, "", header)
				}
			}
			stranger, viewer, admin := caller("Accept: */*"), caller("Authorization: Bearer "+token), caller("Host: any.example", pair)
			for line, statuses := range map[string][3]int{
				"GET /readyz":           {200, 200, 200},
				"GET /metrics":          {401, 200, 200},
				"POST /v1/ListPods":     {401, 200, 200},
				"POST /v1/WatchNodes":   {401, 200, 200},
				"POST /v1/SubmitPods":   {401, 403, 200},
				"GET /debug/pprof/heap": {401, 403, 200},
			} {
				for i, response := range []*http.Response{stranger(line), viewer(line), admin(line)} {
					equal(t, line+": version", response.Proto, version)
					equal(t, line+": status", response.StatusCode, statuses[i])
					check(t, response.Body.Close())
				}
			}
			wantHTTP(t, r.curl("POST /v1/ListPods", ""), 400, "HTTPS")

			lines := bufio.NewScanner(viewer("POST /v1/WatchPlacements").Body)
			check(t, bridge.RevokeTokens(access, tokenID))
			for lines.Scan() && !strings.Contains(lines.Text(), `"error"`) {
			}
			contains(t, lines.Text(), "UNAUTHENTICATED")

			r.stop()
			recorded, err := os.ReadFile(audit)
			check(t, err)
			contains(t, string(recorded), "SubmitPods", "onlooker", "console", "127.0.0.1")
		})
	}
}
