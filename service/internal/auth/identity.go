package auth

import (
	"crypto/tls"
	"crypto/x509"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc/codes"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/service/internal/rpc"
)

// A credential is what a call came with. A token, if there is one, decides alone: falling back on the
// certificate would hide that it has been revoked.
type credential struct {
	token     *tokenHash
	malformed bool
	chains    [][]*x509.Certificate // verified, each with the caller's own first
}

func newCredential(authorization []string, connection *tls.ConnectionState) credential {
	if len(authorization) > 0 {
		scheme, token, _ := strings.Cut(authorization[0], " ")
		if token = strings.TrimSpace(token); len(authorization) > 1 || !strings.EqualFold(scheme, "Bearer") || token == "" {
			return credential{malformed: true}
		}
		return credential{token: new(hashToken(token))}
	}
	if connection != nil {
		return credential{chains: connection.VerifiedChains}
	}
	return credential{}
}

// An identity is a caller, and how it is known.
type identity struct {
	*caller
	// proof is the token's id or the certificate's name. It may be set for a credential that is refused.
	proof string
	// starred is what the * of a pattern matched in the certificate's name.
	starred string
}

func (a *Access) identify(c credential, authorities *Authorities, now time.Time) (identity, error) {
	switch {
	case c.malformed:
		return identity{}, unauthenticated("the authorization header is malformed; send one, as: Bearer TOKEN")
	case c.token != nil:
		return a.identifyToken(*c.token, now)
	case len(c.chains) == 0:
		return identity{}, unauthenticated("the call has no credential; send a token, or a client certificate")
	}
	names := certificateNames(c.chains[0][0])
	who := a.identifyCertificate(names)
	if !slices.ContainsFunc(c.chains, func(chain []*x509.Certificate) bool { return authorities.stillTrust(chain, now) }) {
		return identity{proof: who.proof}, unauthenticated("the client certificate has expired, or its CA is no longer trusted; connect with a new one")
	}
	if who.caller == nil {
		return who, unauthenticated("no caller has this client certificate; have one of its names added to the server's access file")
	}
	return who, nil
}

func (a *Access) identifyToken(hash tokenHash, now time.Time) (identity, error) {
	who := identity{proof: "token " + hash.id()}
	// The time that this lookup takes tells only of hashes, which lead to no token.
	holder, known := a.tokens[hash]
	switch {
	case !known:
		return who, unauthenticated("the token is unknown, or has been revoked; ask for a new one")
	case !holder.expires.IsZero() && !now.Before(holder.expires):
		return who, unauthenticated("the token has expired; ask for a new one")
	}
	who.caller = holder.caller
	return who, nil
}

// identifyCertificate prefers a name that is listed to one that only matches a pattern.
func (a *Access) identifyCertificate(names []string) identity {
	const proof = "certificate "
	for _, name := range names {
		if c := a.certificates[name]; c != nil {
			return identity{caller: c, proof: proof + name}
		}
	}
	for _, p := range a.patterns {
		for _, name := range names {
			if starred, ok := p.match(name); ok {
				return identity{p.caller, proof + name, starred}
			}
		}
	}
	return identity{proof: proof + strings.Join(names, ", ")}
}

// certificateNames leaves out wildcard names, which name nobody in particular.
func certificateNames(certificate *x509.Certificate) []string {
	var names []string
	for _, uri := range certificate.URIs {
		names = append(names, uri.String())
	}
	names = append(append(names, certificate.DNSNames...), certificate.Subject.CommonName)
	return slices.DeleteFunc(names, func(name string) bool { return name == "" || strings.Contains(name, "*") })
}

func (who identity) holdsEverywhere(wanted ...role) bool {
	return slices.ContainsFunc(who.grants, func(g grant) bool { return g.everywhere() && slices.Contains(wanted, g.role) })
}

func (who identity) hasRoleIn(cluster string) bool {
	return slices.ContainsFunc(who.grants, func(g grant) bool { return g.covers(cluster) })
}

// scope returns how far the caller's grants of a role reach in a cluster, or nil if it has none there.
func (who identity) scope(r role, cluster string) *scope {
	var s *scope
	for i := range who.grants {
		if g := &who.grants[i]; g.role == r && g.covers(cluster) {
			if s == nil {
				s = &scope{node: strings.Replace(g.node, "*", who.starred, 1)}
			}
			s.grants = append(s.grants, g)
		}
	}
	return s
}

func unauthenticated(message string) error {
	return rpc.Error(codes.Unauthenticated, pb.ErrorReason_ERROR_REASON_UNAUTHENTICATED, message)
}
