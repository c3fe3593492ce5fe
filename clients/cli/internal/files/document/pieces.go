package document

import (
	"bytes"
	"errors"
	"iter"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/berth-scheduler/berth/clients/cli/internal/files/parallel"
)

// A long YAML file is parsed in pieces, on all cores, and so never as one tree. It is cut between documents,
// and between the elements of a list at the top of one, such as kubectl's items. The cuts are only guesses
// from how lines start: the parser has to bear each out, or else the file is parsed whole, as it is for any error.

const pieceBytes = 64 << 10

// A piece that starts inside a list is parsed under this key, and then joined to the list's earlier part.
const (
	standInKey = "_:\n"
	listStart  = `{"_":[`
	listEnd    = "]} "
)

var errNeedsWhole = errors.New("the file cannot be parsed in pieces")

type piece struct {
	text []byte
	line int // its first
	// The column of the list's dashes, if it starts or ends inside one, and otherwise zero.
	startsIn, endsIn int
}

// rewriteInPieces returns what rewriting the whole text would, or nil.
func rewriteInPieces(text []byte, size int) []byte {
	if len(text) <= size || hasOddLineBreaks(text) {
		return nil
	}
	type result struct {
		piece
		json     []byte // nil if it failed
		lastLine int
	}
	rewrite := func(p piece, r *result) {
		r.piece = p
		r.json, r.lastLine = p.rewrite()
	}
	whole := rewriter{json: make([]byte, 0, len(text)), line: 1}
	for r := range parallel.Map(cut(text, size), 1, rewrite) {
		if r.json == nil {
			return nil
		}
		whole.moveToLine(r.line)
		whole.json, whole.line = append(whole.json, r.json...), r.lastLine
	}
	return whole.json
}

// hasOddLineBreaks looks for those that the parser counts, and cut does not.
func hasOddLineBreaks(text []byte) bool {
	return bytes.Count(text, []byte("\r")) != bytes.Count(text, []byte("\r\n")) ||
		slices.ContainsFunc([]string{"\u0085", "\u2028", "\u2029"}, func(odd string) bool { return bytes.Contains(text, []byte(odd)) })
}

func cut(text []byte, size int) iter.Seq[piece] {
	return func(yield func(piece) bool) {
		p, start, offset, number := piece{line: 1}, 0, 0, 1
		listColumn, afterKey := 0, false
		for line := range bytes.Lines(text) {
			column := dashColumn(line)
			inList := column != 0 && column == listColumn
			if offset-start >= size && (inList || startsWithMark(line, "---")) {
				if p.text, p.endsIn = text[start:offset], column; !yield(p) {
					return
				}
				p, start = piece{line: number, startsIn: column}, offset
			}
			if afterKey {
				listColumn, afterKey = column, false
			}
			if column == 0 && line[0] > ' ' && line[0] != '#' {
				listColumn, afterKey = 0, bytes.HasSuffix(bytes.TrimSpace(line), []byte(":"))
			}
			offset, number = offset+len(line), number+1
		}
		p.text = text[start:]
		yield(p)
	}
}

// dashColumn returns where a line has the dash of a list's element, from 1, or else zero.
func dashColumn(line []byte) int {
	if rest := bytes.TrimLeft(line, " "); startsWithMark(rest, "-") {
		return len(line) - len(rest) + 1
	}
	return 0
}

func startsWithMark(line []byte, mark string) bool {
	rest, found := bytes.CutPrefix(line, []byte(mark))
	return found && len(rest) > 0 && (rest[0] == ' ' || rest[0] == '\r' || rest[0] == '\n')
}

func (p piece) rewrite() (json []byte, lastLine int) {
	text, first := p.text, 1
	if p.startsIn != 0 {
		text, first = slices.Concat([]byte(standInKey), text), 2
	}
	w := newRewriter("", text)
	w.line, w.inPiece = first, true
	last, err := w.writeDocuments(text)
	if err != nil || p.endsIn != 0 && !endsInList(last, p.endsIn) {
		return nil, 0
	}
	if json = w.json; p.startsIn != 0 {
		json = json[len(listStart):]
	}
	if p.endsIn != 0 {
		json = append(json[:len(json)-len(listEnd)], ',')
	}
	return json, p.line + w.line - first
}

// endsInList reports whether the document is a map that ends with a list whose dashes are in this column.
func endsInList(root *yaml.Node, column int) bool {
	if root == nil || root.Kind != yaml.MappingNode || root.Style != 0 || root.Column != 1 {
		return false
	}
	list := root.Content[len(root.Content)-1]
	return list.Kind == yaml.SequenceNode && list.Style == 0 && list.Column == column
}
