// Package document reads JSON and YAML as values that know their place in the file.
//
// There is one representation, JSON text. YAML is rewritten as JSON in which every value stays on the
// line that it came from, so a line number means the same for both. The text is checked once, when it
// is parsed; after that a Value is only a span of it, walking it cannot fail, and what nobody asks
// for is never decoded.
package document

import (
	"bytes"
	"iter"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
)

// Past this column, a line number alone does not help to find a value.
const longLine = 500

// A file may be read by several goroutines at once.
type file struct {
	name     string
	text     []byte
	fromYAML bool
	texts    Memo[map[string]string]

	findLines  sync.Once
	lineStarts []int
}

func (f *file) place(offset int) string {
	f.findLines.Do(func() {
		start := 0
		for line := range bytes.Lines(f.text) {
			f.lineStarts = append(f.lineStarts, start)
			start += len(line)
		}
	})
	line, _ := slices.BinarySearch(f.lineStarts, offset+1)
	numbers := strconv.AppendInt(make([]byte, 0, 32), int64(line), 10)
	if column := offset - f.lineStarts[line-1] + 1; column > longLine && !f.fromYAML {
		numbers = strconv.AppendInt(append(numbers, ':'), int64(column), 10)
	}
	return f.name + ":" + string(numbers)
}

// Kind is the shape of a value.
type Kind uint8

// The kinds. Text, numbers and booleans are all scalars: the field that reads one decides its type.
const (
	Null Kind = iota
	Scalar
	List
	Map
)

// String names the kind for a message.
func (k Kind) String() string { return [...]string{"nothing", "a single value", "a list", "a map"}[k] }

// Value is a part of a file. The zero Value is null, and has no place.
type Value struct {
	file       *file
	start, end int
}

// Kind returns the value's shape.
func (v Value) Kind() Kind {
	if v.file == nil {
		return Null
	}
	return kindOf(v.file.text[v.start])
}

func kindOf(first byte) Kind {
	switch first {
	case 'n':
		return Null
	case '[':
		return List
	case '{':
		return Map
	}
	return Scalar
}

// Place says where the value starts, as file:line, or as "" for the zero Value.
func (v Value) Place() string {
	if v.file == nil {
		return ""
	}
	return v.file.place(v.start)
}

// Progress returns the share of its file that ends with the value.
func (v Value) Progress() float64 { return float64(v.end) / float64(len(v.file.text)) }

// JSON returns the value's text, which must not be changed.
func (v Value) JSON() []byte {
	if v.file == nil {
		return nil
	}
	return v.file.text[v.start:v.end]
}

// Canonical returns the value's text in a form that does not depend on layout or the order of keys.
func (v Value) Canonical() []byte {
	text := jsontext.Value(bytes.Clone(v.JSON()))
	if err := text.Canonicalize(trusting); err != nil {
		return v.JSON()
	}
	return text
}

// Text returns a scalar as it was written, so that 1.10 stays 1.10. It is empty for other kinds.
func (v Value) Text() string { return string(v.plain()) }

func (v Value) plain() []byte {
	switch text := v.JSON(); {
	case v.Kind() != Scalar:
		return nil
	case text[0] != '"':
		return text
	case bytes.IndexByte(text, '\\') < 0:
		return text[1 : len(text)-1]
	default:
		unquoted, _ := jsontext.AppendUnquote(nil, text) // checked by the parser
		return unquoted
	}
}

// Elements yields the elements of a list, and nothing for other kinds.
func (v Value) Elements() iter.Seq2[int, Value] {
	return func(yield func(int, Value) bool) {
		if v.Kind() != List {
			return
		}
		c := newCursor(v)
		defer c.close()
		c.enter()
		for i := 0; c.more(); i++ {
			if !yield(i, c.next()) {
				return
			}
		}
	}
}

// Members yields the entries of a map, repeated keys included, and nothing for other kinds.
func (v Value) Members() iter.Seq2[string, Value] {
	return func(yield func(string, Value) bool) {
		if v.Kind() != Map {
			return
		}
		c := newCursor(v)
		defer c.close()
		for c.enter(); c.more(); {
			if key := c.text(c.next()); !yield(key, c.next()) {
				return
			}
		}
	}
}

// Member returns the first entry of a map with this key, or the zero Value.
func (v Value) Member(key string) Value {
	for have, member := range v.Members() {
		if have == key {
			return member
		}
	}
	return Value{}
}

// Find follows a path such as spread[0].max_skew, whatever the keys' case and punctuation. It returns
// the last value that it reached, and whether that is the path's end.
func (v Value) Find(path string) (Value, bool) {
	for step := range strings.FieldsFuncSeq(path, func(r rune) bool { return strings.ContainsRune(".[]", r) }) {
		next := v.child(step)
		if next.file == nil {
			return v, false
		}
		v = next
	}
	return v, true
}

func (v Value) child(step string) Value {
	for key, member := range v.Members() {
		if Fold(key) == Fold(step) {
			return member
		}
	}
	for i, element := range v.Elements() {
		if strconv.Itoa(i) == step {
			return element
		}
	}
	return Value{}
}
