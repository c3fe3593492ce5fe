package berth_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"

	berth "github.com/berth-scheduler/berth/clients/go"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/service"
)

// servedBy returns the one node of the server that a client reaches.
func (s *server) servedBy(client *berth.Client) []string {
	s.t.Helper()
	return []string{collect(s.t, client.ListNodes(s.ctx, nil))[0].GetSpec().GetName()}
}

func listen(t *testing.T) net.Listener {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	return listener
}

func TestTheClientMovesOnFromAServerThatStops(t *testing.T) {
	a, b := newServer(t), newServer(t)
	a.addNodes("a")
	b.addNodes("b")
	client := dial(t, a.Addr()+", "+b.Addr())
	wantNames(t, a.servedBy(client), "a")
	a.stop()
	wantNames(t, a.servedBy(client), "b")
	a.start()
	b.stop()
	wantNames(t, a.servedBy(client), "a")
}

func TestEvenACallThatIsNeverRetriedPassesOverDeadAddresses(t *testing.T) {
	s, stopped, frozen := newServer(t), newServer(t), listen(t)
	stopped.stop()
	client := dial(t, strings.Join([]string{stopped.config.Listen, frozen.Addr().String(), s.Addr()}, ","), berth.WithRetryTime(0))
	_, err := client.Clusters.GetCluster(s.ctx, &pb.GetClusterRequest{})
	check(t, err)
}

func TestTheClientMovesOnFromAServerThatSaysItIsUnavailable(t *testing.T) {
	s, listener := newServer(t), listen(t)
	s.addNodes("healthy")
	sick := grpc.NewServer(grpc.UnknownServiceHandler(func(any, grpc.ServerStream) error { return errCutOff }))
	go func() { _ = sick.Serve(listener) }()
	defer sick.Stop()
	addresses := listener.Addr().String() + "," + s.Addr()

	wantNames(t, s.servedBy(dial(t, addresses)), "healthy")
	if update := watch(t, s.ctx, dial(t, addresses), "")(); !update.Snapshot {
		t.Errorf("the watch gave %v", update)
	}
}

// certified gives a server a certificate that roots trusts, and that has only the template's names.
func certified(t *testing.T, roots *x509.CertPool, template x509.Certificate) func(*service.Config) {
	public, private, err := ed25519.GenerateKey(nil)
	check(t, err)
	template.NotAfter = time.Now().Add(time.Hour)
	certificate, err := x509.CreateCertificate(rand.Reader, &template, &template, public, private)
	check(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	check(t, err)
	both := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)
	path := filepath.Join(t.TempDir(), "tls.pem")
	check(t, os.WriteFile(path, both, 0o600))
	roots.AppendCertsFromPEM(both)
	return func(config *service.Config) { config.Security = service.SecurityConfig{CertFile: path, KeyFile: path} }
}

func TestEachServerIsHeldToItsOwnName(t *testing.T) {
	roots := x509.NewCertPool()
	named := newServer(t, certified(t, roots, x509.Certificate{DNSNames: []string{"localhost"}}))
	numbered := newServer(t, certified(t, roots, x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}))
	byName := func(s *server) string { return strings.Replace(s.config.Listen, "127.0.0.1", "localhost", 1) }
	reach := func(first, second string) error {
		client := dial(t, first+","+second, berth.WithTLS(&tls.Config{RootCAs: roots}))
		_, err := client.Clusters.GetCluster(named.ctx, &pb.GetClusterRequest{}, grpc.WaitForReady(false))
		return err
	}
	wantCode(t, reach(named.Addr(), byName(numbered)), codes.Unavailable)
	check(t, reach(named.Addr(), byName(named)))
	check(t, reach(byName(numbered), numbered.Addr()))
}

func TestDialChecksEveryAddress(t *testing.T) {
	own := listen(t).Addr().String()
	for _, list := range []string{own + ",", own + ",localhost"} {
		if _, err := berth.Dial(list); err == nil || !strings.Contains(err.Error(), "write HOST:PORT") {
			t.Errorf("%q gave %v", list, err)
		}
	}
	// Only one spelling of localhost is taken for loopback.
	unknown := strings.Replace(own, "127.0.0.1", "LOCALHOST", 1)
	if _, err := berth.Dial(own+","+unknown, berth.WithToken("berth_secret")); !errors.Is(err, berth.ErrTokenInClear) || !strings.HasPrefix(err.Error(), unknown) {
		t.Errorf("a token for a mixed list gave %v", err)
	}
	dial(t, own+","+own, berth.WithToken("berth_secret"))
}
