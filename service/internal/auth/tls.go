package auth

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"slices"
	"time"
)

// ParseKeyPair reads a server's certificate and key.
func ParseKeyPair(certFile, keyFile string, cert, key []byte) (*tls.Certificate, error) {
	pair, err := tls.X509KeyPair(cert, key)
	if err != nil {
		return nil, fmt.Errorf("%s and %s: %w; give a certificate and its own key, both in PEM", certFile, keyFile, err)
	}
	if end := pair.Leaf.NotAfter; time.Now().After(end) {
		return nil, fmt.Errorf("%s: the certificate expired at %s; renew it", certFile, end.Format(time.RFC3339))
	}
	return &pair, nil
}

// Authorities are the CAs whose client certificates are believed.
type Authorities struct {
	Pool  *x509.CertPool
	roots []*x509.Certificate
}

// ParseAuthorities reads a bundle of CAs. Unlike x509.CertPool, it does not pass over a damaged one.
func ParseAuthorities(path string, data []byte) (*Authorities, error) {
	a := &Authorities{Pool: x509.NewCertPool()}
	for block, rest := pem.Decode(data); block != nil; block, rest = pem.Decode(rest) {
		root, err := x509.ParseCertificate(block.Bytes)
		if err != nil {
			return nil, fmt.Errorf("%s: block %d is not a certificate: %w; keep only the CAs' certificates in this file", path, len(a.roots)+1, err)
		}
		a.Pool.AddCert(root)
		a.roots = append(a.roots, root)
	}
	if len(a.roots) == 0 {
		return nil, fmt.Errorf("%s: the file holds no certificate; give the CA's, in PEM", path)
	}
	return a, nil
}

// stillTrust reports whether a chain that a handshake verified holds now. A connection can outlive
// both its certificate and its CA.
func (a *Authorities) stillTrust(chain []*x509.Certificate, now time.Time) bool {
	return a != nil && slices.ContainsFunc(a.roots, chain[len(chain)-1].Equal) &&
		!slices.ContainsFunc(chain, func(c *x509.Certificate) bool { return now.After(c.NotAfter) })
}
