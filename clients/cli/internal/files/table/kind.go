package table

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
)

// A kind is what a row describes, or the set of what it might.
type kind uint8

const (
	nodes kind = 1 << iota
	pods
	either = nodes | pods
)

func (k kind) String() string {
	if k == nodes {
		return "node"
	}
	return "pod"
}

func (t *table) kindOf(cells []string) (kind, error) {
	if t.kindAt < 0 {
		return t.kind, nil
	}
	var cell string
	if t.kindAt < len(cells) {
		cell = cells[t.kindAt]
	}
	switch strings.ToLower(cell) {
	case "node":
		return nodes, nil
	case "pod":
		return pods, nil
	}
	return 0, fmt.Errorf("kind: %.40q is not known; write node or pod", cell)
}

// inferKind goes by the columns that only nodes or only pods have, and by the file's name. It refuses
// to choose when they disagree, since pods read as nodes would add room that does not exist.
func (t *table) inferKind() (kind, error) {
	evidence := map[kind]string{}
	if named := kindNamed(filepath.Base(t.name)); named != either {
		evidence[named] = "the file's name"
	}
	for i, c := range slices.Backward(t.columns) {
		if c.marks(nodes) || c.marks(pods) {
			evidence[c.of] = fmt.Sprintf("the column %q", t.titles[i])
		}
	}
	switch {
	case len(evidence) == 0:
		return 0, errors.New(`these rows could be nodes or pods; put "nodes" or "pods" in the file's name, title the name column "node" or "pod", or add a column "kind" that says node or pod`)
	case len(evidence) == 2:
		return 0, fmt.Errorf(`%s suggests nodes, but %s suggests pods; change one of them, or add a column "kind" that says node or pod`, evidence[nodes], evidence[pods])
	case evidence[nodes] != "":
		return nodes, nil
	}
	return pods, nil
}

// kindNamed returns either unless the name's words point one way.
func kindNamed(file string) kind {
	var named kind
	for word := range strings.FieldsFuncSeq(strings.ToLower(file), func(r rune) bool { return !unicode.IsLetter(r) }) {
		switch strings.TrimSuffix(strings.TrimSuffix(word, "list"), "s") {
		case "node", "machine", "host", "fleet":
			named |= nodes
		case "pod", "job", "task", "workload":
			named |= pods
		}
	}
	if named == 0 {
		return either
	}
	return named
}
