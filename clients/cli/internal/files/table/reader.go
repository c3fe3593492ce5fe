// Package table reads nodes and pods from CSV, as scripts and spreadsheets write it.
package table

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/berth-scheduler/berth/clients/cli/internal/files/document"
	"github.com/berth-scheduler/berth/clients/cli/internal/files/intake"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// Read takes one file, which is called name.
func Read(out *intake.Collector, name string, text []byte) {
	text = withLineFeeds(text)
	h := findHeader(text)
	if h == nil {
		out.Fail(fmt.Errorf("%s: no header in the first %d lines; it needs a name column, as in name,cpu,memory,gpu", name, maxTitleLines))
		return
	}
	t := &table{out: out, name: name, header: h}
	if err := t.settle(); err != nil {
		out.Failf(t.origin(0), "%v", err)
		return
	}
	body := text[h.end:]
	t.warnOfHiddenRows(body)
	records, rows := newRecords(body, h.separator), 0
	for !out.Stopped() {
		cells, err := records.Read()
		if malformed, ok := errors.AsType[*csv.ParseError](err); ok {
			out.Failf(t.origin(malformed.StartLine), `%v; put the whole cell in quotes, and write a quote inside it as ""`, malformed.Err)
			return
		} else if errors.Is(err, io.EOF) {
			break
		}
		if line, _ := records.FieldPos(0); t.isRow(cells) {
			rows++
			t.readRow(t.origin(line), cells)
		}
		out.Progress(float64(records.InputOffset()) / float64(len(body)))
	}
	if rows == 0 && !out.Stopped() {
		out.Failf(t.origin(0), "there is a header but no rows; add a row for each node or pod")
	}
}

// withLineFeeds mends the line ends of a file that Excel for Mac saved.
func withLineFeeds(text []byte) []byte {
	if bytes.IndexByte(text, '\n') >= 0 {
		return text
	}
	return bytes.ReplaceAll(text, []byte("\r"), []byte("\n"))
}

func newRecords(text []byte, separator rune) *csv.Reader {
	records := csv.NewReader(bytes.NewReader(text))
	records.Comma, records.Comment = separator, '#'
	records.FieldsPerRecord, records.ReuseRecord = -1, true
	records.TrimLeadingSpace = separator != '\t' // which would swallow an empty cell
	return records
}

type table struct {
	out  *intake.Collector
	name string
	*header
	kind kind // of the rows that state none
}

// origin returns the place that is so many lines below the header.
func (t *table) origin(below int) intake.Origin {
	return intake.Origin{Place: t.name + ":" + strconv.Itoa(t.line+below)}
}

// warnOfHiddenRows names the remarks that have the shape of a row, since a name may be #1 or #N/A.
func (t *table) warnOfHiddenRows(body []byte) {
	below := 0
	for line := range bytes.Lines(body) {
		if below++; line[0] == '#' && t.width > 1 && bytes.Count(line, []byte{byte(t.separator)}) >= t.width-1 {
			t.out.Warn(t.origin(below), "the row starts with #, so it is skipped as a remark; to have it read, put its first cell in quotes")
		}
	}
}

// isRow trims the cells. It is false for a blank row, and for the header of a file that was appended.
func (t *table) isRow(cells []string) bool {
	for i := range cells {
		cells[i] = strings.TrimSpace(cells[i])
	}
	return slices.ContainsFunc(cells, func(cell string) bool { return cell != "" }) && !slices.Equal(cells, t.titles)
}

func (t *table) readRow(origin intake.Origin, cells []string) {
	r := row{separator: t.separator}
	if t.nameAt < len(cells) {
		r.name = cells[t.nameAt]
	}
	k, err := t.kindOf(cells)
	if err != nil {
		t.out.Failf(origin, "%v", err)
		return
	}
	origin.Kind, origin.Name = k.String(), r.name
	if err := t.checkShape(origin, cells); err != nil {
		t.out.Failf(origin, "%v", err)
		return
	}
	r.begin(k)
	for i, cell := range cells[:min(len(cells), len(t.columns))] {
		switch c := t.columns[i]; {
		case cell == "" && (c.field == model.CPU || c.field == model.Memory):
			t.out.Warn(origin, c.field+" is empty, and is taken as none; write 0 if that is meant")
		case cell == "" || c.read == nil:
		case c.of&k == 0:
			t.out.Failf(origin, "%s: a %s has no such field; leave the cell empty, or remove the column", t.titles[i], k)
			return
		default:
			if err := c.read(&r, cell); err != nil {
				t.out.Failf(origin, "%s: %v", t.titles[i], err)
				return
			}
		}
	}
	if err := r.add(t.out, origin); err != nil {
		t.out.FailField(origin, err)
	}
}

// checkShape catches the lines that are not rows, and rows whose cells have slipped.
func (t *table) checkShape(origin intake.Origin, cells []string) error {
	switch {
	case len(cells) > t.width && slices.ContainsFunc(cells[t.width:], func(cell string) bool { return cell != "" }):
		return fmt.Errorf("the row has %d cells and the header %d; name every column, and put a cell that holds %q in quotes", len(cells), t.width, t.separator)
	case strings.HasPrefix(cells[0], "```"):
		return errors.New("this is Markdown; remove the ``` lines around the table")
	case len(cells) == 1 && t.width > 1:
		return fmt.Errorf("the row has 1 cell and the header %d; separate cells with %q, or start a remark with #", t.width, t.separator)
	case len(origin.Name) < 16 && slices.Contains([]string{"total", "totals", "grandtotal", "sum"}, document.Fold(origin.Name)):
		return errors.New("this looks like a row of totals; remove it, or use another name")
	case len(cells) < t.width:
		t.out.Warn(origin, "the row has fewer cells than the header, and the last are taken as empty; check that the file is complete")
	}
	return nil
}
