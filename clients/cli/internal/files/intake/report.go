package intake

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/berth-scheduler/berth/clients/cli/internal/files/document"
)

// Bounds on what is reported.
const (
	MaxErrors     = 20
	MaxWarnings   = 50
	maxLineLength = 600
)

// Origin is an item as messages name it.
type Origin struct {
	Place string // pods.yaml:14
	Kind  string // pod, Deployment; empty for a whole file
	Name  string
	// Locate, if set, returns the place of one of the item's fields, or "".
	Locate func(field string) string
	// Times is set for a pod of a trace. Its replicas share them.
	Times *Times
}

// String writes the origin as `pods.yaml:14: pod "web"`.
func (o Origin) String() string {
	switch {
	case o.Kind == "":
		return o.Place
	case o.Name == "":
		return o.Place + ": " + o.Kind
	}
	return fmt.Sprintf("%s: %s %.80q", o.Place, o.Kind, o.Name)
}

// At returns the origin with the place of a value inside it, if that has one.
func (o Origin) At(v document.Value) Origin {
	if place := v.Place(); place != "" {
		o.Place = place
	}
	return o
}

// Repeats is the error of an item that has the name of the one at this place.
func Repeats(place string) *document.Error {
	return &document.Error{Message: "is also at " + place + "; remove or rename one of the two"}
}

// report gathers errors and warnings.
type report struct {
	errors        []string
	stopped       bool
	warnings      []warning
	extraWarnings bool
}

// A warning is one message, for the first item that it applied to and all the later ones.
type warning struct {
	message string
	first   Origin
	others  int
}

// Fail records an error whose message starts with its place.
func (r *report) Fail(err error) {
	if len(r.errors) < MaxErrors && !r.stopped {
		r.errors = append(r.errors, printable(err.Error()))
	} else {
		r.stopped = true
	}
}

// Failf records an error in an item.
func (r *report) Failf(o Origin, format string, args ...any) {
	r.Fail(fmt.Errorf("%s: %s", o, fmt.Sprintf(format, args...)))
}

// FailField records an error in a field of an item.
func (r *report) FailField(o Origin, err *document.Error) {
	if err.At.Place() == "" && o.Locate != nil {
		if place := o.Locate(err.Path); place != "" {
			o.Place = place
		}
	}
	r.Failf(o.At(err.At), "%v", err)
}

// Failed reports whether there has been an error.
func (r *report) Failed() bool { return len(r.errors) > 0 }

// Stopped reports whether reading on is pointless, since no further error would be shown.
func (r *report) Stopped() bool { return r.stopped }

// Warn records a warning. Items with the same message share one line.
func (r *report) Warn(o Origin, message string) {
	switch i := slices.IndexFunc(r.warnings, func(w warning) bool { return w.message == message }); {
	case i >= 0:
		r.warnings[i].others++
	case len(r.warnings) < MaxWarnings:
		r.warnings = append(r.warnings, warning{message: message, first: o})
	default:
		r.extraWarnings = true
	}
}

func (r *report) err() error {
	if !r.Failed() {
		return nil
	}
	text := strings.Join(r.errors, "\n")
	if r.stopped {
		text += "\nstopped reading there; there may be more errors"
	}
	return errors.New(text)
}

func (r *report) warningLines() []string {
	var lines []string
	for _, w := range r.warnings {
		line := w.first.String()
		if w.others > 0 {
			line += " and " + strconv.Itoa(w.others) + " more"
		}
		lines = append(lines, printable(line+": "+w.message))
	}
	if r.extraWarnings {
		lines = append(lines, fmt.Sprintf("only the first %d warnings are shown", MaxWarnings))
	}
	return lines
}

// printable makes one short line of text that may quote a file, and that a terminal will not obey.
func printable(text string) string {
	if runes := []rune(text); len(runes) > maxLineLength {
		// The place is at the start and the remedy at the end.
		text = string(runes[:maxLineLength/2]) + "..." + string(runes[len(runes)-maxLineLength/2:])
	}
	var line strings.Builder
	for _, r := range text {
		if unicode.IsPrint(r) {
			line.WriteRune(r)
		} else {
			line.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return line.String()
}
