package document

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json/jsontext"
)

const renderFirst = "if this is a Helm template, render it first with helm template"

func jsonError(f *file, err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("%s: the JSON stops in the middle; check that the file is complete", f.place(len(f.text)-1))
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		remedy := cmp.Or(likelyRemedy(f.text), "check the quotes and brackets, and remove comments and trailing commas")
		return fmt.Errorf("%s: not valid JSON: %w; %s", f.place(int(syntax.ByteOffset)), syntax.Err, remedy)
	}
	return fmt.Errorf("%s: not valid JSON: %w", f.name, err)
}

var (
	yamlMessage   = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)`)
	unknownAnchor = regexp.MustCompile(`^unknown anchor '(.*)' referenced`)
)

// yamlError also finds the line where the parser gives none.
func yamlError(f *file, err error) error {
	parts := yamlMessage.FindStringSubmatch(err.Error())
	place, cause := f.name+":"+cmp.Or(parts[1], "1"), parts[2]
	remedy := likelyRemedy(f.text)
	switch anchor := unknownAnchor.FindStringSubmatch(cause); {
	case anchor != nil:
		place = f.place(max(0, bytes.Index(f.text, []byte("*"+anchor[1]))))
		remedy = "define the anchor above with &, or put the value in quotes"
	case strings.HasPrefix(cause, "control characters"):
		place = f.place(max(0, bytes.IndexFunc(f.text, func(r rune) bool { return unicode.IsControl(r) && !strings.ContainsRune("\t\r\n", r) })))
		remedy = "remove them; if they are a terminal's colours, save the output again without colour"
	case remedy != "":
	case bytes.Contains(f.text, []byte("\n\t")):
		remedy = "indent with spaces, not tabs"
	default:
		remedy = "check the indentation and quotes on and just after that line"
	}
	return fmt.Errorf("%s: not valid YAML: %s; %s", place, cause, remedy)
}

var templateAction = regexp.MustCompile(`\{\{[-. ]`)

// likelyRemedy recognizes text that is not yet a file of data, and returns "" for any other.
func likelyRemedy(text []byte) string {
	switch {
	case bytes.HasPrefix(text, []byte("```")):
		return "remove the ``` lines around it"
	case templateAction.Match(text):
		return renderFirst
	case bytes.ContainsRune(text, '\u00a0'):
		return "it has no-break spaces, as text from a web page does; replace them with plain ones"
	}
	return ""
}
