package auth

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"
	"time"
)

// everyCluster in a grant stands for all clusters, present and future.
const everyCluster = "*"

// Access is what an access file says. It never changes once it is read.
type Access struct {
	tokens       map[tokenHash]tokenHolder
	certificates map[string]*caller
	patterns     []certificatePattern // in the file's order
}

type caller struct {
	name   string
	grants []grant
}

// A grant is one role in some clusters.
type grant struct {
	role     role
	clusters []string

	// A submitter's.
	namespaces  []string
	maxPriority int32
	volumes     []pattern
	queues      []pattern

	// A node's. A * stands for what it matched in the name of the caller's certificate.
	node string
}

func (g *grant) everywhere() bool { return slices.Contains(g.clusters, everyCluster) }

func (g *grant) covers(cluster string) bool {
	return g.everywhere() || slices.Contains(g.clusters, cluster)
}

type role string

const (
	admin        role = "admin"
	orchestrator role = "orchestrator"
	submitter    role = "submitter"
	viewer       role = "viewer"
	node         role = "node"
)

// roles has those that are told more before those that are told less.
var roles = []role{admin, orchestrator, viewer, submitter, node}

// A tokenHash needs no salt or stretching, since a token is random and has 130 bits.
type tokenHash [sha256.Size]byte

func hashToken(token string) tokenHash { return sha256.Sum256([]byte(token)) }

// id names a token in lists and logs.
func (h tokenHash) id() string { return hex.EncodeToString(h[:6]) }

type tokenHolder struct {
	*caller
	expires time.Time // zero for never
}

type certificatePattern struct {
	pattern
	*caller
}

// A pattern is a name in which one * stands for any text that is not empty.
type pattern string

func (p pattern) match(name string) (starred string, ok bool) {
	prefix, suffix, wild := strings.Cut(string(p), "*")
	if !wild {
		return "", name == prefix
	}
	rest, hasPrefix := strings.CutPrefix(name, prefix)
	starred, hasSuffix := strings.CutSuffix(rest, suffix)
	return starred, hasPrefix && hasSuffix && starred != ""
}

func matchesAny(patterns []pattern, name string) bool {
	return slices.ContainsFunc(patterns, func(p pattern) bool { _, ok := p.match(name); return ok })
}
