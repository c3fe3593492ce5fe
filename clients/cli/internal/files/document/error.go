package document

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"github.com/agnivade/levenshtein"
)

// Error is a fault in one field.
type Error struct {
	At      Value
	Path    string // such as spec.containers[0].image; filled in from the inside out
	Message string
}

// Error returns the message, after the path if there is one.
func (e *Error) Error() string {
	if e.Path == "" {
		return e.Message
	}
	return e.Path + ": " + e.Message
}

// Errorf returns an error at the value.
func (v Value) Errorf(format string, args ...any) *Error {
	return &Error{At: v, Message: fmt.Sprintf(format, args...)}
}

// Expect returns an error unless the value is of this kind, or null.
func (v Value) Expect(want Kind) *Error {
	switch have := v.Kind(); have {
	case want, Null:
		return nil
	case Scalar:
		return v.Errorf("write %s here, not %.40q", want, v.Text())
	default:
		return v.Errorf("write %s here, not %s", want, have)
	}
}

// In puts a field's name before the path. A nil error stays nil.
func (e *Error) In(field string) *Error {
	if e != nil {
		if e.Path != "" && e.Path[0] != '[' {
			field += "."
		}
		e.Path = field + e.Path
	}
	return e
}

// InElement puts a list's index before the path. A nil error stays nil.
func (e *Error) InElement(i int) *Error {
	if e == nil {
		return nil
	}
	return e.In("[" + strconv.Itoa(i) + "]")
}

// Fold drops case and punctuation, so that max_skew, maxSkew and "Max skew" are one name.
func Fold(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
}

// Closest returns the name that word is most likely a misspelling of, or "".
func Closest(word string, names []string) string {
	const longestName = 100
	if word = Fold(word); len(word) > longestName {
		return ""
	}
	best, least := "", len(word)/4+2
	for _, name := range names {
		if distance := levenshtein.ComputeDistance(word, Fold(name)); distance < min(least, len(word)) {
			best, least = name, distance
		}
	}
	return best
}
