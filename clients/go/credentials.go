package berth

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
)

// ErrTokenInClear is Dial's refusal to send a token beyond loopback without TLS.
var ErrTokenInClear = errors.New("a token is never sent beyond loopback unencrypted; add WithTLS")

// WithTLS encrypts the connection. A nil config trusts the system's CAs; see LoadTLS for others.
func WithTLS(config *tls.Config) Option {
	return WithDialOptions(grpc.WithTransportCredentials(credentials.NewTLS(config)))
}

// WithToken sends a bearer token with every call. It needs TLS, unless the address is a loopback one.
func WithToken(token string) Option { return func(c *config) { c.token = token } }

// LoadTLS returns a config for WithTLS from PEM files. Without a CA it trusts the system's, and without
// a certificate and key it presents none. Those two are read for each new connection, so they can be
// renewed while the client runs.
func LoadTLS(caFile, certFile, keyFile string) (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if caFile != "" {
		bundle, err := os.ReadFile(caFile)
		if err != nil {
			return nil, fmt.Errorf("cannot read the CA: %w", err)
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(bundle) {
			return nil, fmt.Errorf("%s holds no certificate; give the CA's, in PEM", caFile)
		}
	}
	if certFile == "" && keyFile == "" {
		return config, nil
	}
	config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
		pair, err := tls.LoadX509KeyPair(certFile, keyFile)
		if err != nil {
			return nil, fmt.Errorf("cannot use the client certificate %q with the key %q: %w; give a certificate and its own key, both in PEM", certFile, keyFile, err)
		}
		return &pair, nil
	}
	if _, err := config.GetClientCertificate(nil); err != nil {
		return nil, err
	}
	return config, nil
}

func (c *config) connect(address string) (*grpc.ClientConn, error) {
	conn, err := grpc.NewClient(address, c.dial...)
	if err != nil {
		return nil, fmt.Errorf("cannot use the server address %q: %w", address, err)
	}
	if c.token == "" {
		return conn, nil
	}
	// Only gRPC knows whether its options encrypt. They are good without the token, so a refusal now is about that.
	_ = conn.Close()
	if strings.ContainsFunc(c.token, func(c rune) bool { return c <= ' ' || c > '~' }) {
		return nil, errors.New("the token has a space or a sign that no token has; give it alone, as it was made")
	}
	if conn, err = grpc.NewClient(address, append(c.dial, grpc.WithPerRPCCredentials(bearer{c.token, isLoopback(address)}))...); err != nil {
		return nil, fmt.Errorf("%s: %w", address, ErrTokenInClear)
	}
	return conn, nil
}

type bearer struct {
	token    string
	loopback bool
}

func (b bearer) GetRequestMetadata(context.Context, ...string) (map[string]string, error) {
	return map[string]string{"authorization": "Bearer " + b.token}, nil
}

func (b bearer) RequireTransportSecurity() bool { return !b.loopback }

// isLoopback looks no name up, since the answer could differ by the time of the connection.
func isLoopback(address string) bool {
	host, _, err := net.SplitHostPort(address)
	return err == nil && (host == "localhost" || net.ParseIP(host).IsLoopback())
}
