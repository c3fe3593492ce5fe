package document

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"

	"github.com/berth-scheduler/berth/internal/syntax"
)

const (
	// maxYAMLBytes is lower than the limit for JSON, since the parser holds a whole document as a tree.
	maxYAMLBytes = 256 << 20
	// maxYAMLDepth is how deep lists, maps and aliases may nest.
	maxYAMLDepth = 500
	// Aliases may make a file this many times its size, plus the allowance, up to a ceiling.
	maxExpansion       = 32
	expansionAllowance = 16 << 20
	maxExpandedBytes   = 1 << 30
)

// CheckYAMLSize refuses a file of more bytes than ParseYAML takes.
func CheckYAMLSize(name string, size int64) error {
	if size > maxYAMLBytes {
		return fmt.Errorf("%s: a YAML file may have at most %d MiB; split it, or use JSON or CSV", name, maxYAMLBytes>>20)
	}
	return nil
}

// ParseYAML returns the documents in text, without the empty ones.
func ParseYAML(name string, text []byte) ([]Value, error) {
	if err := CheckYAMLSize(name, int64(len(text))); err != nil {
		return nil, err
	}
	json := rewriteInPieces(text, pieceBytes)
	if json == nil {
		w := newRewriter(name, text)
		if _, err := w.writeDocuments(text); err != nil {
			return nil, err
		}
		json = w.json
	}
	return split(&file{name: name, text: json, fromYAML: true})
}

// A rewriter turns YAML into JSON, line for line. What an alias stands for lands on the alias's line.
type rewriter struct {
	name    string
	json    []byte
	line    int
	budget  int64 // the work left, roughly in bytes written
	inPiece bool  // then anchors, aliases and merges, which reach further, are refused
}

func newRewriter(name string, text []byte) *rewriter {
	budget := min(maxExpansion*int64(len(text))+expansionAllowance, maxExpandedBytes)
	return &rewriter{name: name, json: make([]byte, 0, len(text)), line: 1, budget: budget}
}

// writeDocuments returns the root of the last one.
func (w *rewriter) writeDocuments(text []byte) (last *yaml.Node, err error) {
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return last, nil
		} else if err != nil {
			return nil, syntax.YAMLError(w.name, text, err)
		}
		for _, last = range document.Content {
			w.moveTo(last)
			if err := w.write(last, 0); err != nil {
				return nil, err
			}
			w.json = append(w.json, ' ')
		}
	}
}

func (w *rewriter) errorf(format string, args ...any) error {
	return fmt.Errorf("%s:%d: %s", w.name, w.line, fmt.Sprintf(format, args...))
}

func (w *rewriter) moveTo(n *yaml.Node) { w.moveToLine(n.Line) }

func (w *rewriter) moveToLine(line int) {
	for ; w.line < line; w.line++ {
		w.json = append(w.json, '\n')
	}
}

func (w *rewriter) spend(n *yaml.Node, depth int) error {
	if w.inPiece && (n.Kind == yaml.AliasNode || n.Anchor != "" || n.Tag == "!!merge") {
		return errNeedsWhole
	}
	if depth > maxYAMLDepth {
		return w.errorf("nested more than %d deep; flatten it, and check that no alias contains itself", maxYAMLDepth)
	}
	if w.budget -= int64(len(n.Value)) + 4; w.budget < 0 {
		return w.errorf("aliases make the file more than %d times its size, or larger than %d GiB; use replicas instead", maxExpansion, maxExpandedBytes>>30)
	}
	return nil
}

func (w *rewriter) write(n *yaml.Node, depth int) error {
	if err := w.spend(n, depth); err != nil {
		return err
	}
	switch n.Kind {
	case yaml.AliasNode:
		return w.write(n.Alias, depth+1)
	case yaml.SequenceNode:
		return w.writeList(n, depth)
	case yaml.MappingNode:
		return w.writeMap(n, depth)
	}
	switch tag := n.ShortTag(); {
	case tag == "!!null":
		w.json = append(w.json, "null"...)
	case tag != "!!str" && isLiteral(n.Value):
		w.json = append(w.json, n.Value...)
	default:
		w.writeText(n.Value)
	}
	return nil
}

// isLiteral reports whether JSON would write the number or boolean in the same way.
func isLiteral(text string) bool {
	value := jsontext.Value(text)
	return slices.Contains([]jsontext.Kind{'0', 't', 'f'}, value.Kind()) && value.IsValid()
}

func (w *rewriter) writeText(text string) {
	w.json, _ = jsontext.AppendQuote(w.json, text) // fails only on invalid UTF-8, which it replaces
}

func (w *rewriter) writeList(n *yaml.Node, depth int) error {
	w.json = append(w.json, '[')
	for i, element := range n.Content {
		if i > 0 {
			w.json = append(w.json, ',')
		}
		w.moveTo(element)
		if err := w.write(element, depth+1); err != nil {
			return err
		}
	}
	w.json = append(w.json, ']')
	return nil
}

func (w *rewriter) writeMap(n *yaml.Node, depth int) error {
	entries, err := w.entries(n, depth)
	if err != nil {
		return err
	}
	w.json = append(w.json, '{')
	for i, e := range entries {
		if i > 0 {
			w.json = append(w.json, ',')
		}
		w.moveTo(e.key)
		w.writeText(e.key.Value)
		w.json = append(w.json, ':')
		if err := w.write(e.value, depth+1); err != nil {
			return err
		}
	}
	w.json = append(w.json, '}')
	return nil
}

type entry struct{ key, value *yaml.Node }

// entries returns a map's own entries, and then those that it merges in with << and lacks.
func (w *rewriter) entries(n *yaml.Node, depth int) ([]entry, error) {
	var own []entry
	var merged []*yaml.Node
	for pair := range slices.Chunk(n.Content, 2) {
		key, value := resolve(pair[0]), pair[1]
		if err := w.spend(key, depth); err != nil {
			return nil, err
		}
		switch {
		case key.Kind != yaml.ScalarNode:
			w.moveTo(key)
			return nil, w.errorf("a key must be plain text; %s", syntax.RenderFirst)
		case key.Tag != "!!merge":
			own = append(own, entry{key, value})
		case resolve(value).Kind == yaml.SequenceNode:
			merged = append(merged, resolve(value).Content...)
		default:
			merged = append(merged, value)
		}
	}
	if len(merged) == 0 {
		return own, nil
	}
	return w.merge(own, merged, depth)
}

func (w *rewriter) merge(entries []entry, sources []*yaml.Node, depth int) ([]entry, error) {
	have := make(map[string]bool, len(entries))
	for _, e := range entries {
		have[e.key.Value] = true
	}
	for _, source := range sources {
		if resolve(source).Kind != yaml.MappingNode {
			w.moveTo(source)
			return nil, w.errorf("only maps can be merged with <<")
		}
		inherited, err := w.entries(resolve(source), depth+1)
		if err != nil {
			return nil, err
		}
		// Merging writes nothing, but it takes time.
		w.budget -= 16 * int64(1+len(inherited))
		for _, e := range inherited {
			if !have[e.key.Value] {
				have[e.key.Value] = true
				entries = append(entries, e)
			}
		}
	}
	return entries, nil
}

func resolve(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}
