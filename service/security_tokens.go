package service

import (
	"time"

	"github.com/berth-scheduler/berth/service/internal/auth"
)

// Token describes a token in an access file, without its secret.
type Token = auth.Token

// Role is one of a caller's roles in an access file.
type Role = auth.Role

// CreateToken gives a caller a new token, and returns its secret, which is stored nowhere, and its id. A
// role is needed for a new caller, and must be nil for one that exists. A zero time means that the
// token never expires. A missing file is made.
func CreateToken(accessFile, caller string, role *Role, expires time.Time) (secret, id string, err error) {
	return auth.CreateToken(accessFile, caller, role, expires)
}

// ListTokens returns the tokens in an access file.
func ListTokens(accessFile string) ([]Token, error) { return auth.ListTokens(accessFile) }

// RevokeTokens removes tokens from an access file by their ids: all of them, or none.
func RevokeTokens(accessFile string, ids ...string) error {
	return auth.RevokeTokens(accessFile, ids...)
}
