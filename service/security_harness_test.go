package service

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

// A fort is a real server with mutual TLS, an access file and an audit log. As a rig, it calls as root.
type fort struct {
	*rig
	security SecurityConfig
	ca       *tls.Certificate
}

// holder is an access file's entry for a caller whose token is tokenOf its name.
func holder(name string, roles ...string) string {
	return fmt.Sprintf("- {name: %s, tokens: [{sha256: %x}], roles: [%s]}\n", name, sha256.Sum256([]byte(tokenOf(name))), strings.Join(roles, ", "))
}

func tokenOf(name string) string { return "berth_secret-of-" + name }

const (
	viewerRole    = "{role: viewer, clusters: [default]}"
	submitterRole = "{role: submitter, clusters: [default], namespaces: [team], max_priority: 10, volumes: [team-*], queues: [default, team-*]}"
	nodeRole      = "{role: node, clusters: [default], node: n1}"
)

func newFort(t *testing.T, callers string, adjust ...func(*fort)) *fort {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	dir := t.TempDir()
	f := &fort{rig: &rig{t: t, ctx: ctx, dir: filepath.Join(dir, "data")}, security: SecurityConfig{
		CertFile: filepath.Join(dir, "server.crt"), KeyFile: filepath.Join(dir, "server.key"), ClientCAFile: filepath.Join(dir, "ca.crt"),
		AccessFile: filepath.Join(dir, "access.yaml"), AuditFile: filepath.Join(dir, "audit.log"), pollInterval: 5 * time.Millisecond,
	}}
	f.ca = f.issue(nil, "ca", time.Hour)
	f.write(f.security.ClientCAFile, certificatePEM(f.ca))
	f.serveAs(f.issue(f.ca, "first", time.Hour))
	f.writeAccess(callers)
	for _, change := range adjust {
		change(f)
	}
	server, err := Start(Config{Listen: "127.0.0.1:0", HTTP: HTTPConfig{Listen: "127.0.0.1:0"}, DataDir: f.dir, Logger: f.log.logger(), Security: f.security})
	check(t, err)
	t.Cleanup(func() { _ = server.Close() })
	f.server = server
	connected(f.rig, f.connect(nil))
	f.ctx = withToken(ctx, tokenOf("root"))
	return f
}

func connected(r *rig, conn *grpc.ClientConn) *rig {
	r.conn, r.ClusterServiceClient, r.NodeServiceClient = conn, pb.NewClusterServiceClient(conn), pb.NewNodeServiceClient(conn)
	r.PodServiceClient, r.PlacementServiceClient = pb.NewPodServiceClient(conn), pb.NewPlacementServiceClient(conn)
	return r
}

func withToken(ctx context.Context, token string) context.Context {
	if token == "" {
		return metadata.NewOutgoingContext(ctx, nil)
	}
	return metadata.NewOutgoingContext(ctx, metadata.Pairs("authorization", "Bearer "+token))
}

// as returns a rig that calls with a holder's token.
func (f *fort) as(name string) *rig { return f.bearing(tokenOf(name)) }

func (f *fort) bearing(token string) *rig {
	return connected(&rig{t: f.t, ctx: withToken(f.ctx, token)}, f.conn)
}

// presenting returns a rig that calls on a new connection, with only a certificate.
func (f *fort) presenting(certificate *tls.Certificate) *rig {
	return connected(&rig{t: f.t, ctx: withToken(f.ctx, "")}, f.connect(certificate))
}

func (f *fort) clientTLS(certificate *tls.Certificate) *tls.Config {
	config := &tls.Config{RootCAs: x509.NewCertPool()}
	config.RootCAs.AddCert(f.ca.Leaf)
	if certificate != nil {
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return certificate, nil }
	}
	return config
}

func (f *fort) connect(certificate *tls.Certificate) *grpc.ClientConn {
	conn, err := grpc.NewClient(f.server.Addr(), grpc.WithTransportCredentials(credentials.NewTLS(f.clientTLS(certificate))))
	check(f.t, err)
	f.t.Cleanup(func() { _ = conn.Close() })
	return conn
}

// issue makes a certificate or, without an issuer, a CA.
func (f *fort) issue(issuer *tls.Certificate, name string, lifetime time.Duration) *tls.Certificate {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	check(f.t, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(lifetime),
		IsCA: issuer == nil, BasicConstraintsValid: true,
	}
	template.IPAddresses = append(template.IPAddresses, []byte{127, 0, 0, 1})
	if issuer == nil {
		issuer = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, issuer.Leaf, key.Public(), issuer.PrivateKey)
	check(f.t, err)
	leaf, err := x509.ParseCertificate(der)
	check(f.t, err)
	return &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key, Leaf: leaf}
}

func certificatePEM(c *tls.Certificate) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: c.Leaf.Raw}))
}

func (f *fort) serveAs(c *tls.Certificate) {
	key, err := x509.MarshalPKCS8PrivateKey(c.PrivateKey)
	check(f.t, err)
	f.write(f.security.KeyFile, string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	f.write(f.security.CertFile, certificatePEM(c))
}

func (f *fort) write(path, text string) {
	check(f.t, os.WriteFile(path+".new", []byte(text), 0o600))
	check(f.t, os.Rename(path+".new", path))
}

func (f *fort) writeAccess(callers string) {
	f.write(f.security.AccessFile, "callers:\n"+holder("root", `{role: admin, clusters: ["*"]}`)+callers)
}

// afterLog makes a change, and waits for the server to say something of it.
func (f *fort) afterLog(text string, change func()) {
	f.t.Helper()
	before := f.log.count(text)
	change()
	f.eventually("the server logged "+text, func() bool { return f.log.count(text) > before })
}

func (f *fort) setCallers(callers string) {
	f.afterLog("reloaded the access file", func() { f.writeAccess(callers) })
}

func inNamespace(namespace string, p *pb.PodSpec) *pb.PodSpec {
	p.Namespace = namespace
	return p
}

func tryCluster(r *rig) error { return failure(r, r.GetCluster, &pb.GetClusterRequest{}) }

// openWatch returns a way to wait for the end of a watch, once it has its snapshot.
func openWatch(r *rig, filter *pb.PodFilter) (ending func() error) {
	r.t.Helper()
	stream := call(r, r.WatchPlacements, &pb.WatchPlacementsRequest{Filter: filter})
	_, err := stream.Recv()
	check(r.t, err)
	return func() error {
		for {
			if _, err := stream.Recv(); err != nil {
				return err
			}
		}
	}
}

func lacks(t *testing.T, text any, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(fmt.Sprint(text), part) {
			t.Fatalf("%q reveals %q", fmt.Sprint(text), part)
		}
	}
}
