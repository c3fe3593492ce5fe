package document

import (
	"strings"
	"testing"
)

// inPieces says whether each text can be parsed in pieces, cut wherever there is a chance.
var inPieces = map[string]bool{
	"a: 1\n---\nb: 2\n--- c\n---\n---\n# note\nd:\n":                                             true,
	"apiVersion: v1\nitems:\n- a: 1\n  b:\n  - c\n\n# note\n- |+\n  - d\n\n-\n  e\nkind: List\n": true,
	"nodes:\r\n  - a\r\n  - b\r\npods:\r\n  - c\r\n  - d\r\n---\r\nx:\r\n- e\r\n- f":             true,
	"items:\n- \"a\n- b\"\n- c\n":                                                                false,
	"items:\n- [a,\n- b]\n":                                                                      false,
	"a: \"\nitems:\n- b\"\n- c\n":                                                                false,
	"items:\n- &a b\n- *a\n":                                                                     false,
	"items:\n- a\n- b\n<<: {items: c}\n":                                                         false,
	"items:\n- \"a\u2028b\"\n- c\n":                                                              false,
	"a\n...\n%YAML 1.1\n---\nb\n":                                                                false,
	"items:\n- a\n- b: c: d\n":                                                                   false,
}

func TestWhatCanBeParsedInPieces(t *testing.T) {
	for text, want := range inPieces {
		if got := rewriteInPieces([]byte(text), 1) != nil; got != want {
			t.Errorf("%q in pieces: %v, want %v", text, got, want)
		}
	}
}

// Pieces come to the same text as the whole does, line for line.
func FuzzPieces(f *testing.F) {
	for text := range inPieces {
		f.Add(text, uint8(0))
		f.Add(text, uint8(9))
	}
	f.Fuzz(func(t *testing.T, text string, size uint8) {
		got := rewriteInPieces([]byte(text), 1+int(size))
		if got == nil || strings.HasPrefix(text, "\xff\xfe") || strings.HasPrefix(text, "\xfe\xff") { // UTF-16 is decoded before
			return
		}
		whole := newRewriter("f", []byte(text))
		if _, err := whole.writeDocuments([]byte(text)); err != nil || string(got) != string(whole.json) {
			t.Errorf("%q\nin pieces: %q\n    whole: %q, %v", text, got, whole.json, err)
		}
	})
}
