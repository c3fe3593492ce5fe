// Package yamlfile reads a server's YAML files strictly, and says where they are wrong.
package yamlfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/berth-scheduler/berth/internal/syntax"
)

// Value is a part of a file, or the lack of one. After a mistake its methods return zero values, so a
// reader can go on to the end and then ask Err.
type Value struct {
	node  *yaml.Node // nil if the file lacks it
	field string
	line  int
	file  *file
}

type file struct {
	path string
	err  error
}

// Decode returns the one document in a file.
func Decode(path string, data []byte) (*yaml.Node, error) {
	var document yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	switch err := decoder.Decode(&document); {
	case errors.Is(err, io.EOF):
		return nil, fmt.Errorf("%s: the file is empty; docs/security.md shows what it should hold", path)
	case err != nil:
		return nil, syntax.YAMLError(path, data, err)
	case !errors.Is(decoder.Decode(new(yaml.Node)), io.EOF):
		return nil, fmt.Errorf("%s: the file has more than one document; join them, and remove the ---", path)
	}
	return &document, nil
}

// Root returns all of a document.
func Root(path string, document *yaml.Node) Value {
	return Value{file: &file{path: path}}.child("", document.Content[0])
}

func (v Value) child(field string, node *yaml.Node) Value {
	child := Value{node: node, field: field, line: node.Line, file: v.file}
	if node.Kind == yaml.AliasNode {
		child.Failf("aliases are not read; write the value out")
	}
	return child
}

// Err returns the first mistake in the file.
func (v Value) Err() error { return v.file.err }

// Failf notes a mistake in this value.
func (v Value) Failf(format string, args ...any) {
	if v.file.err == nil {
		v.file.err = fmt.Errorf("%s:%d: %s: %s", v.file.path, v.line, cmp.Or(v.field, "the file"), fmt.Sprintf(format, args...))
	}
}

// Given reports whether the file has this value.
func (v Value) Given() bool { return v.node != nil }

// Node returns the value for editing.
func (v Value) Node() *yaml.Node { return v.node }

// Required fails if the value is missing.
func (v Value) Required(remedy string) Value {
	if !v.Given() {
		v.Failf("is missing; %s", remedy)
	}
	return v
}

// Fields returns a value for each of the keys that a mapping may have.
func (v Value) Fields(keys ...string) map[string]Value {
	fields := map[string]Value{}
	for _, key := range keys {
		fields[key] = Value{field: strings.TrimPrefix(v.field+"."+key, "."), line: v.line, file: v.file}
	}
	if v.node.Kind != yaml.MappingNode {
		v.Failf("is not a mapping; write one with the keys %s", strings.Join(keys, ", "))
		return fields
	}
	for pair := range slices.Chunk(v.node.Content, 2) {
		key := pair[0].Value
		switch field, known := fields[key]; {
		case !known:
			v.child(v.field, pair[0]).Failf("has the unknown key %.16q; the keys here are %s", key, strings.Join(keys, ", "))
		case field.Given():
			v.child(field.field, pair[0]).Failf("is given twice; remove one")
		default:
			fields[key] = v.child(field.field, pair[1])
		}
	}
	return fields
}

// List returns the items of a list, and none if it is missing.
func (v Value) List() []Value {
	if !v.Given() || v.node.ShortTag() == "!!null" {
		return nil
	}
	if v.node.Kind != yaml.SequenceNode {
		v.Failf("is not a list; put it in [brackets], or start each item with a dash")
		return nil
	}
	items := make([]Value, len(v.node.Content))
	for i, item := range v.node.Content {
		items[i] = v.child(fmt.Sprintf("%s[%d]", v.field, i), item)
	}
	return items
}

// Text returns a word, and nothing if it is missing.
func (v Value) Text() string {
	if !v.Given() {
		return ""
	}
	if v.node.Kind != yaml.ScalarNode || v.node.Value == "" || v.node.ShortTag() == "!!null" {
		v.Failf("is empty, or is not one word; write one, in quotes if it starts with a sign")
		return ""
	}
	return v.node.Value
}
