package behaviours

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"strings"
	"time"
)

func tlsChecksBothSides(s *scene) {
	serverCert, serverKey := s.certificate("server")
	cert, key := s.certificate("caller")
	check(s, os.WriteFile(s.path("access.yaml"),
		[]byte("callers: [{name: caller, certificates: [caller], roles: [{role: admin, clusters: [default]}]}]"), 0o600))
	s.flags = []string{"--tls-cert", serverCert, "--tls-key", serverKey, "--client-ca", cert, "--access-file", s.path("access.yaml")}
	token := s.token("ops", "admin")
	s.restart(nil)

	s.connect(args{"tls": args{"ca": serverCert, "cert": cert, "key": key}}).do("list_pods", nil).succeeds()
	s.connect(args{"tls": args{"ca": serverCert}, "token": token}).do("list_pods", nil).succeeds()
	s.connect(args{"tls": args{"ca": serverCert}}).do("list_pods", nil).fails(unauthenticated)
	s.connect(args{"tls": args{"ca": cert}, "token": token, "retry_time": 0}).do("list_pods", nil).fails(unavailability...)
}

const unauthenticated = "Unauthenticated UNAUTHENTICATED"

func tokenGoesWithEveryCall(s *scene) {
	admin, viewer := s.token("ops", "admin"), s.token("guest", "viewer")
	s.flags = []string{"--access-file", s.path("access.yaml")}
	s.restart(nil)

	client := s.connect(args{"token": admin})
	client.openSource().resyncs("1 missing, 0 redundant")
	client.do("place", args{"pod": pod("web", "1")}).succeeds()
	client.open("watch", nil).tells("snapshot web")
	client.do("get_cluster", nil).succeeds()

	s.connect(args{"token": viewer}).do("submit", args{"pods": []args{pod("db", "1")}}).fails("PermissionDenied PERMISSION_DENIED")
	stranger := s.connect(args{"token": "wrong"})
	stranger.do("list_pods", nil).fails(unauthenticated)
	stranger.open("watch", nil).ends(unauthenticated)
}

func severalAddresses(s *scene) {
	dead, spare := newProxy(s.T), newProxy(s.T)
	client := s.connect(args{"addresses": []string{dead.address(), s.proxy.address(), spare.address()}})
	watch := client.open("watch", nil)
	watch.tells("snapshot")
	client.do("submit", args{"pods": []args{pod("a", "1")}}).accepts(1)
	watch.tells("a")

	s.crash()
	s.start()
	spare.leadTo(s.address)
	client.do("submit", args{"pods": []args{pod("b", "1")}}).accepts(1)
	watch.tells("b")
}

func (s *scene) token(caller, role string) string {
	token, err := berthCommand("token", "create", caller, "--role", role, "--access-file", s.path("access.yaml")).Output()
	check(s, err)
	return strings.TrimSpace(string(token))
}

// certificate writes one that signs itself, and so is its own authority.
func (s *scene) certificate(name string) (certFile, keyFile string) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	check(s, err)
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: name},
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore:   time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
		IsCA: true, BasicConstraintsValid: true,
		KeyUsage: x509.KeyUsageDigitalSignature | x509.KeyUsageCertSign,
	}
	cert, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	check(s, err)
	secret, err := x509.MarshalPKCS8PrivateKey(key)
	check(s, err)
	certFile, keyFile = s.path(name+".crt"), s.path(name+".key")
	check(s, os.WriteFile(certFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert}), 0o600))
	check(s, os.WriteFile(keyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: secret}), 0o600))
	return certFile, keyFile
}
