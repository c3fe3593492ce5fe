// Package display writes lines, tables, JSON, YAML and progress bars. Whatever it is given stays
// text: no character that a terminal would act on gets through.
package display

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
)

const columnGap = 3

// Printer writes to a stream. It leaves failed writes for the stream's owner to notice.
type Printer struct {
	w    io.Writer
	bold bool
}

// NewPrinter returns a printer that writes to w.
func NewPrinter(w io.Writer) Printer { return Printer{w: w} }

// StyledFor returns a printer whose headings are bold, if the stream behind it is a terminal that
// allows that.
func (p Printer) StyledFor(stream any) Printer {
	p.bold = Terminal(stream) != nil && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
	return p
}

func (p Printer) write(data []byte) { _, _ = p.w.Write(data) }

// Linef writes exactly one line, whatever its arguments hold.
func (p Printer) Linef(format string, args ...any) {
	p.write([]byte(Escape(fmt.Sprintf(format, args...)) + "\n"))
}

// Heading writes a line that stands out, after an empty one.
func (p Printer) Heading(text string) {
	if text = Escape(text); p.bold {
		text = "\x1b[1m" + text + "\x1b[0m"
	}
	p.write([]byte("\n" + text + "\n"))
}

// Blank writes an empty line.
func (p Printer) Blank() { p.write([]byte{'\n'}) }

// Table is rows of cells. The header, if there is one, is the first row.
type Table [][]string

// Add appends a row.
func (t *Table) Add(cells ...string) { *t = append(*t, cells) }

// Table writes aligned columns.
func (p Printer) Table(table Table) { p.IndentedTable("", table) }

// IndentedTable writes aligned columns, each row after the indent.
func (p Printer) IndentedTable(indent string, table Table) {
	var text bytes.Buffer
	columns := tabwriter.NewWriter(&text, 0, 0, columnGap, ' ', 0)
	for _, row := range table {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = Escape(cell)
		}
		_, _ = io.WriteString(columns, indent+strings.Join(cells, "\t")+"\n")
	}
	_ = columns.Flush() // into memory, so it cannot fail
	p.write(text.Bytes())
}

// JSON writes the value, indented.
func (p Printer) JSON(value any) error {
	if err := json.MarshalWrite(jsonStream{p}, value, jsonOptions, jsontext.WithIndent("  ")); err != nil {
		return err
	}
	p.Blank()
	return nil
}

// A jsonStream passes on what an encoder writes, which is whole tokens, so that a long result is never all in memory.
type jsonStream struct{ Printer }

func (s jsonStream) Write(tokens []byte) (int, error) {
	s.write(escapeQuoted(tokens))
	return len(tokens), nil
}

// JSONLine writes the value on one line.
func (p Printer) JSONLine(value any) error {
	data, err := marshal(value)
	p.write(data)
	return err
}

// YAML writes what JSON would, as YAML.
func (p Printer) YAML(value any) error {
	data, err := ToYAML(value)
	p.write(data)
	return err
}

// jsonOptions are encoding/json's rules, without its escapes for HTML.
var jsonOptions = json.JoinOptions(jsonv1.DefaultOptionsV1(), jsontext.EscapeForHTML(false))

func marshal(value any) ([]byte, error) {
	data, err := json.Marshal(value, jsonOptions)
	if err != nil {
		return nil, err
	}
	return append(escapeQuoted(data), '\n'), nil
}
