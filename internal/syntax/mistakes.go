// Package syntax is how the command and the server alike take text that people wrote: what a time may
// look like, and what to say of a file that cannot be parsed.
package syntax

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"
)

// RenderFirst is the remedy for a file that still has a template's braces.
const RenderFirst = "if this is a Helm template, render it first with helm template"

var (
	yamlMessage   = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)`)
	unknownAnchor = regexp.MustCompile(`^unknown anchor '(.*)' referenced`)
)

// YAMLError gives a place and a remedy to what the parser said of a file. It finds the line where the parser gives none.
func YAMLError(name string, text []byte, err error) error {
	parts := yamlMessage.FindStringSubmatch(err.Error())
	line, cause := cmp.Or(parts[1], "1"), parts[2]
	remedy := LikelyRemedy(text)
	switch anchor := unknownAnchor.FindStringSubmatch(cause); {
	case anchor != nil:
		line = lineAt(text, bytes.Index(text, []byte("*"+anchor[1])))
		remedy = "define the anchor above with &, or put the value in quotes"
	case strings.HasPrefix(cause, "control characters"):
		line = lineAt(text, bytes.IndexFunc(text, func(r rune) bool { return unicode.IsControl(r) && !strings.ContainsRune("\t\r\n", r) }))
		remedy = "remove them; if they are a terminal's colours, save the output again without colour"
	case remedy != "":
	case bytes.Contains(text, []byte("\n\t")):
		remedy = "indent with spaces, not tabs"
	default:
		remedy = "check the indentation and quotes on and just after that line"
	}
	return fmt.Errorf("%s:%s: not valid YAML: %s; %s", name, line, cause, remedy)
}

// lineAt takes a negative offset, as from a failed search, for the start.
func lineAt(text []byte, offset int) string {
	return strconv.Itoa(1 + bytes.Count(text[:max(0, offset)], []byte("\n")))
}

var templateAction = regexp.MustCompile(`\{\{[-. ]`)

// LikelyRemedy recognizes text that is not yet a file of data, and returns "" for any other.
func LikelyRemedy(text []byte) string {
	switch {
	case bytes.HasPrefix(text, []byte("```")):
		return "remove the ``` lines around it"
	case templateAction.Match(text):
		return RenderFirst
	case bytes.ContainsRune(text, '\u00a0'):
		return "it has no-break spaces, as text from a web page does; replace them with plain ones"
	}
	return ""
}
