package wire

import (
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/berth-scheduler/berth/internal/core"
)

// quotedBytes is how much of a user's text an error repeats.
const quotedBytes = 64

// CheckName refuses a name that is empty, too long, or not one printable word.
func CheckName(field, name string) *core.Error {
	var r reader
	r.name(field, name)
	return r.err
}

func (r *reader) name(field, name string) string {
	if name == "" {
		r.fail(field, "is empty; give it a value")
	}
	return r.optionalName(field, name)
}

func (r *reader) optionalName(field, name string) string {
	r.bytes += len(name) + framingBytes
	if len(name) > MaxNameBytes || !isASCIIFrom('!', name) {
		r.line(field, name, MaxNameBytes)
		if strings.ContainsFunc(name, unicode.IsSpace) {
			r.fail(field, "%s has white space; remove it, or write - in its place", quote(name))
		}
	}
	return name
}

// keyPart reads a pod's name or a namespace, which are written together as namespace/name.
func (r *reader) keyPart(field, name string) string {
	r.name(field, name)
	if strings.Contains(name, "/") {
		r.fail(field, "%s has a slash, which separates a namespace from a name; write - in its place", quote(name))
	}
	return name
}

func (r *reader) value(field, value string) string {
	r.line(field, value, MaxValueBytes)
	return value
}

// line reads text that is safe to print, and may be empty.
func (r *reader) line(field, line string, limit int) {
	r.text(field, line, limit)
	if r.err == nil && !isASCIIFrom(' ', line) && strings.ContainsFunc(line, isControl) {
		r.fail(field, "%s has a control character; remove it", quote(line))
	}
}

// text reads any UTF-8.
func (r *reader) text(field, text string, limit int) {
	r.bytes += len(text) + framingBytes
	if len(text) > limit {
		r.fail(field, "%s has %d bytes; shorten it to %d", quote(text), len(text), limit)
	} else if !utf8.ValidString(text) {
		r.fail(field, "%s is not valid UTF-8; convert it", quote(text))
	}
}

// nameSet reads a list of names in which order and repeats mean nothing.
func (r *reader) nameSet(field string, names []string, limit int) []string {
	set := list(r, field, names, limit, readName)
	slices.Sort(set)
	return slices.Compact(set)
}

// These read the entries of lists of strings.
func readName(r *reader, name string) string         { return r.name("", name) }
func readOptionalName(r *reader, name string) string { return r.optionalName("", name) }
func readKeyPart(r *reader, name string) string      { return r.keyPart("", name) }
func readValue(r *reader, value string) string       { return r.value("", value) }

// isASCIIFrom reports whether text is all printable ASCII from lowest on, as nearly all text is.
func isASCIIFrom(lowest byte, text string) bool {
	for i := range len(text) {
		if text[i] < lowest || text[i] > '~' {
			return false
		}
	}
	return true
}

// isControl includes what breaks a line or reverses its direction without being a C0 or C1 code.
func isControl(c rune) bool {
	return unicode.In(c, unicode.Cc, unicode.Zl, unicode.Zp, unicode.Bidi_Control)
}

// oneLine makes any text fit for a sentence or a log.
func oneLine(text string) string {
	return strings.Map(func(c rune) rune {
		if isControl(c) {
			return ' '
		}
		return c
	}, clip(strings.ToValidUTF8(text, "\uFFFD"), MaxMessageBytes))
}

func quote(text string) string { return strconv.Quote(clip(text, quotedBytes)) }

// clip shortens text to limit bytes, between two characters, and marks the cut.
func clip(text string, limit int) string {
	const mark = "..."
	if len(text) <= limit {
		return text
	}
	end := limit - len(mark)
	for end > 0 && !utf8.RuneStart(text[end]) {
		end--
	}
	return text[:end] + mark
}
