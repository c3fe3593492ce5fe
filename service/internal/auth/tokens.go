package auth

import (
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"slices"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/berth-scheduler/berth/internal/bridge"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// tokenPrefix lets people and secret scanners tell what a token is.
const tokenPrefix = "berth_"

// CreateToken gives a caller a new token, and returns its secret and its id. A role is needed for a
// caller that the file lacks, and refused for one that it has. A missing file is made.
func CreateToken(path, name string, first *bridge.Role, expires time.Time) (secret, id string, err error) {
	secret = tokenPrefix + rand.Text()
	hash := hashToken(secret)
	token := struct {
		SHA256  string    `yaml:"sha256"`
		Expires time.Time `yaml:"expires,omitempty"`
	}{hex.EncodeToString(hash[:]), expires.UTC().Truncate(time.Second)}

	err = editAccess(path, "callers: []", func(f *accessFile) error {
		entry := f.entries[name]
		switch {
		case entry == nil && first == nil:
			return fmt.Errorf("%s has no caller %q; give a role to add one", path, name)
		case entry != nil && first != nil:
			return fmt.Errorf("%s has the caller %q already; give no role to add a token, or edit the file to change its roles", path, name)
		case entry == nil:
			return appendTo(f.callers, struct {
				Name          string
				Roles, Tokens []any
			}{name, []any{first}, []any{token}})
		}
		return appendTo(valueOf(entry, "tokens"), token)
	})
	if err != nil {
		return "", "", err
	}
	return secret, hash.id(), nil
}

// ListTokens returns the tokens in an access file, in its order.
func ListTokens(path string) ([]bridge.Token, error) {
	_, f, err := loadAccess(path, "")
	if err != nil {
		return nil, err
	}
	tokens := []bridge.Token{}
	for _, written := range f.tokens {
		holder := f.access.tokens[written.hash]
		token := bridge.Token{ID: written.hash.id(), Caller: holder.name, Expires: holder.expires}
		for _, g := range holder.grants {
			token.Roles = append(token.Roles, bridge.Role{
				Role: string(g.role), Clusters: g.clusters, Namespaces: g.namespaces,
				MaxPriority: g.maxPriority, Queues: namedQueues(g.queues), Node: g.node,
			})
		}
		tokens = append(tokens, token)
	}
	return tokens, nil
}

// RevokeTokens removes the tokens with these ids: all of them, or none. Their callers stay.
func RevokeTokens(path string, ids ...string) error {
	return editAccess(path, "", func(f *accessFile) error {
		for _, id := range ids {
			at := slices.IndexFunc(f.tokens, func(t writtenToken) bool { return t.hash.id() == id })
			if at < 0 {
				// The text is cut to an id's length, as it may be a token.
				return fmt.Errorf("%s has no token with the id %.12q; 'berth token list' shows the ids", path, id)
			}
			token := f.tokens[at]
			token.list.Content = slices.DeleteFunc(token.list.Content, func(n *yaml.Node) bool { return n == token.node })
		}
		return nil
	})
}

// valueOf returns a mapping's value for a key, which it adds if need be.
func valueOf(mapping *yaml.Node, key string) *yaml.Node {
	for pair := range slices.Chunk(mapping.Content, 2) {
		if pair[0].Value == key {
			return pair[1]
		}
	}
	value := new(yaml.Node)
	mapping.Content = append(mapping.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: key}, value)
	return value
}

// appendTo adds an item to a list, which may have been left blank.
func appendTo(list *yaml.Node, item any) error {
	if len(list.Content) == 0 {
		list.Kind, list.Tag, list.Value, list.Style = yaml.SequenceNode, "", "", 0
	}
	node := new(yaml.Node)
	list.Content = append(list.Content, node)
	return node.Encode(item)
}

// namedQueues leaves out the default queue if that is all, as an access file may.
func namedQueues(queues []pattern) (names []string) {
	for _, queue := range queues {
		if len(queues) > 1 || queue != model.DefaultQueue {
			names = append(names, string(queue))
		}
	}
	return names
}
