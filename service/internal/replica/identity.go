package replica

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/hex"
	"errors"

	"google.golang.org/grpc/credentials"
)

var errStranger = errors.New("the certificate is not one that a replica has published in etcd")

// An identity is a key that lives and dies with its process. Replicas trust it because its
// fingerprint is in etcd, so no authority signs it, and its names and dates mean nothing.
type identity struct {
	certificate tls.Certificate
	fingerprint string
}

func newIdentity() (identity, error) {
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return identity{}, err
	}
	blank := &x509.Certificate{}
	encoded, err := x509.CreateCertificate(rand.Reader, blank, blank, public, private)
	return identity{tls.Certificate{Certificate: [][]byte{encoded}, PrivateKey: private}, digest(encoded)}, err
}

func digest(certificate []byte) string {
	sum := sha256.Sum256(certificate)
	return hex.EncodeToString(sum[:])
}

// isTrusted judges the other end of a connection.
func isTrusted(conn tls.ConnectionState, trusts func(fingerprint string) bool) bool {
	return len(conn.PeerCertificates) > 0 && trusts(digest(conn.PeerCertificates[0].Raw))
}

// credentials serve either end of a connection.
func (id identity) credentials(trusts func(fingerprint string) bool) credentials.TransportCredentials {
	return credentials.NewTLS(&tls.Config{
		MinVersion:             tls.VersionTLS13,
		Certificates:           []tls.Certificate{id.certificate},
		ClientAuth:             tls.RequireAnyClientCert,
		SessionTicketsDisabled: true,
		InsecureSkipVerify:     true, // of the chain and the name only; the handshake still proves the key
		VerifyConnection: func(conn tls.ConnectionState) error {
			if !isTrusted(conn, trusts) {
				return errStranger
			}
			return nil
		},
	})
}
