package display

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// active reports whether a terminal may act on the character instead of showing it.
func active(r rune) bool {
	if r < utf8.RuneSelf {
		return r < ' ' || r == 0x7f
	}
	return unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// Escape spells out control characters and bytes that are not UTF-8, as Go would.
func Escape(text string) string {
	if utf8.ValidString(text) && !strings.ContainsFunc(text, active) {
		return text
	}
	var out strings.Builder
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		if active(r) || r == utf8.RuneError && size == 1 {
			out.WriteString(strings.Trim(strconv.Quote(text[:size]), `"`))
		} else {
			out.WriteString(text[:size])
		}
		text = text[size:]
	}
	return out.String()
}

// escapeQuoted escapes the active characters that the JSON and YAML encoders let through. They must
// all be between double quotes, where the value stays the same.
func escapeQuoted(data []byte) []byte {
	missed := func(r rune) bool { return r > ' ' && active(r) }
	var out []byte
	for {
		at := bytes.IndexFunc(data, missed)
		if at < 0 && out == nil {
			return data
		}
		if at < 0 {
			return append(out, data...)
		}
		r, size := utf8.DecodeRune(data[at:])
		out = fmt.Appendf(append(out, data[:at]...), `\u%04x`, r)
		data = data[at+size:]
	}
}
