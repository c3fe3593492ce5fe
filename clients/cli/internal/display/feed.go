package display

import (
	"bytes"
	"strings"
	"unicode/utf8"
)

// Feed is a table whose rows arrive over time. Its columns widen as they must, and never narrow.
type Feed struct {
	printer Printer
	widths  []int
}

// Feed starts a table whose columns have at least these widths. One more column may follow them.
func (p Printer) Feed(widths ...int) *Feed { return &Feed{p, widths} }

// Add writes more rows.
func (f *Feed) Add(rows Table) {
	for _, row := range rows {
		for i, cell := range row[:len(row)-1] {
			f.widths[i] = max(f.widths[i], utf8.RuneCountInString(Escape(cell)))
		}
	}
	var text bytes.Buffer
	for _, row := range rows {
		var line strings.Builder
		for i, cell := range row {
			cell = Escape(cell)
			line.WriteString(cell)
			if i < len(row)-1 {
				line.WriteString(strings.Repeat(" ", f.widths[i]+columnGap-utf8.RuneCountInString(cell)))
			}
		}
		text.WriteString(strings.TrimRight(line.String(), " ") + "\n")
	}
	f.printer.write(text.Bytes())
}
