package table

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/clients/cli/internal/files/document"
)

const (
	maxTitleLines  = 50
	maxHeaderBytes = 64 << 10
)

type header struct {
	line, end int // its line number, and the offset just past it
	separator rune
	titles    []string
	columns   []column // one for each title
	width     int      // without the untitled columns at the end
	nameAt    int
	kindAt    int // -1 if there is no such column
}

// Resembles reports whether text starts like a table of nodes or pods.
func Resembles(text []byte) bool {
	return findHeader(withLineFeeds(text[:min(len(text), maxHeaderBytes)])) != nil
}

// findHeader returns the line near the top with the most known titles, a name among them. That settles
// the separator too, and passes over a title and Excel's sep= line.
func findHeader(text []byte) *header {
	var best *header
	number, end, most := 0, 0, 0
	for line := range bytes.Lines(text) {
		if number, end = number+1, end+len(line); number > maxTitleLines || len(line) > maxHeaderBytes {
			break
		}
		for _, separator := range ",;\t|" {
			if h, known := parseHeader(line, separator); known > most {
				best, most = h, known
				h.line, h.end = number, end
			}
		}
		if most > 1 {
			break
		}
	}
	return best
}

func parseHeader(line []byte, separator rune) (h *header, known int) {
	if bytes.HasPrefix(line, []byte{'#', byte(separator)}) { // a column of row numbers, not a remark
		line = line[1:]
	}
	titles, err := newRecords(line, separator).Read()
	// Fold drops punctuation, so YAML's "- name:" would pass for a header of one column.
	if err != nil || len(titles) == 1 && strings.ContainsAny(titles[0], ":-") {
		return nil, 0
	}
	h = &header{separator: separator}
	for i, title := range titles {
		title = strings.TrimSpace(title)
		c := columnTitled(title)
		h.titles, h.columns = append(h.titles, title), append(h.columns, c)
		if c.field != "" {
			known++
		}
		if title != "" {
			h.width = i + 1
		}
	}
	h.kindAt = h.find("kind")
	if h.nameAt = h.find("name"); h.nameAt < 0 {
		if h.nameAt = max(h.find("node"), h.find("node_name")); h.nameAt < 0 {
			return nil, 0
		}
		h.columns[h.nameAt] = column{field: "name", of: nodes} // with no other name, it is the node's own
		if slices.ContainsFunc(h.columns, func(c column) bool { return c.marks(pods) }) {
			return nil, 0
		}
	}
	return h, known
}

func (h *header) find(field string) int {
	return slices.IndexFunc(h.columns, func(c column) bool { return c.field == field })
}

// settle checks the columns, decides what the rows are, and warns of the columns that are not read.
func (t *table) settle() error {
	for i, c := range t.columns {
		if first := t.find(c.field); c.field != "" && first != i {
			return fmt.Errorf("the columns %q and %q both give the %s; keep one of the two", t.titles[first], t.titles[i], c.field)
		}
	}
	if t.kindAt < 0 {
		var err error
		if t.kind, err = t.inferKind(); err != nil {
			return err
		}
	}
	var unknown []string
	for i, title := range t.titles[:t.width] {
		// A node's model is its GPUs', but a pod's may be the one that it trains.
		if t.kind == pods && document.Fold(title) == "model" || t.kind == nodes && t.columns[i].of == pods {
			t.columns[i] = column{}
		}
		if t.columns[i].field != "" || title == "" && i < t.nameAt || isTraceDetail(title) {
			continue
		}
		if meant := document.Closest(title, plainTitles); meant != "" && meant != document.Fold(title) {
			unknown = append(unknown, fmt.Sprintf("%.40q (did you mean %q?)", title, meant))
		} else {
			unknown = append(unknown, fmt.Sprintf("%.40q", title))
		}
	}
	if len(unknown) > 0 {
		t.out.Warn(t.origin(0), "unknown columns are ignored: "+strings.Join(unknown, ", ")+"; to read one, title it label:KEY or resource:NAME")
	}
	return nil
}
