// Package bridge lends the berth command the few parts of the server that it uses without running one.
//
// Go lets nothing outside service import service/internal, and whatever service exports must be kept for
// ever. So service sets these functions as it is loaded, and a program that calls them must import it.
package bridge

import (
	"io"
	"time"

	"github.com/berth-scheduler/berth/internal/core"
)

var (
	// ReadBackup returns the state that a backup holds. It checks the file's sums, but takes its records on trust.
	ReadBackup func(from io.Reader) (core.Snapshot, error)

	// CreateToken gives a caller a new token. Only a new caller takes a role, and a zero time means never.
	CreateToken func(accessFile, caller string, role *Role, expires time.Time) (secret, id string, err error)
	// ListTokens returns the tokens in an access file.
	ListTokens func(accessFile string) ([]Token, error)
	// RevokeTokens removes tokens by their ids: all of them, or none.
	RevokeTokens func(accessFile string, ids ...string) error

	// CheckTraceEndpoint refuses what a server would as the URL of a collector.
	CheckTraceEndpoint func(endpoint string) error
)

// Token describes a token, without its secret.
type Token struct {
	ID      string    `json:"id"`
	Caller  string    `json:"caller"`
	Roles   []Role    `json:"roles"`
	Expires time.Time `json:"expires,omitzero"`
}

// Role is one of a caller's roles, as an access file has it.
type Role struct {
	Role        string   `json:"role" yaml:"role"`
	Clusters    []string `json:"clusters" yaml:"clusters,flow"`
	Namespaces  []string `json:"namespaces,omitempty" yaml:"namespaces,flow,omitempty"`
	MaxPriority int32    `json:"maxPriority,omitempty" yaml:"max_priority,omitempty"`
	Queues      []string `json:"queues,omitempty" yaml:"queues,flow,omitempty"`
	Node        string   `json:"node,omitempty" yaml:"node,omitempty"`
}
