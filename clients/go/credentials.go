package berth

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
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

// WithToken sends a bearer token with every call. It needs TLS, unless every address is a loopback one.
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

// newChannel returns a channel to a target, which may lead to any of the addresses.
func newChannel(target string, addresses []string, token string, options []grpc.DialOption) (*grpc.ClientConn, error) {
	channel, err := grpc.NewClient(target, options...)
	if err != nil {
		return nil, fmt.Errorf("cannot use the server address %q: %w", target, err)
	}
	if token == "" {
		return channel, nil
	}
	// Only gRPC knows whether its options encrypt. They are good without the token, so a refusal now is about that.
	_ = channel.Close()
	if strings.ContainsFunc(token, func(c rune) bool { return c <= ' ' || c > '~' }) {
		return nil, errors.New("the token has a space or a sign that no token has; give it alone, as it was made")
	}
	remote := slices.DeleteFunc(slices.Clone(addresses), isLoopback)
	if channel, err = grpc.NewClient(target, append(options, grpc.WithPerRPCCredentials(bearer{token, len(remote) == 0}))...); err != nil {
		return nil, fmt.Errorf("%s: %w", strings.Join(remote, ", "), ErrTokenInClear)
	}
	return channel, nil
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
