package view

import (
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/clients/cli/internal/display"
)

type visibility int

const (
	never visibility = iota
	always
	ifAny // only if some row has a value
)

func when(shown bool) visibility {
	if shown {
		return always
	}
	return never
}

func ifAnyWhen(shown bool) visibility {
	if shown {
		return ifAny
	}
	return never
}

// status is the words that apply to an object, written as one cell.
type status []string

func (s *status) add(word string, applies bool) {
	if applies {
		*s = append(*s, word)
	}
}

func (s *status) String() string { return strings.Join(*s, ",") }

type column[T any] struct {
	title string
	shown visibility
	cell  func(*T) string
}

func table[T any](entries []T, columns []column[T]) display.Table {
	columns = slices.DeleteFunc(columns, func(c column[T]) bool {
		return c.shown == never || c.shown == ifAny && !slices.ContainsFunc(entries, func(e T) bool { return c.cell(&e) != "" })
	})
	rows := make(display.Table, 1+len(entries))
	for _, c := range columns {
		rows[0] = append(rows[0], c.title)
		for i := range entries {
			rows[1+i] = append(rows[1+i], display.Cell(c.cell(&entries[i])))
		}
	}
	return rows
}
