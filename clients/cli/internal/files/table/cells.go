package table

import (
	"fmt"
	"strings"
	"unicode"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/berth-scheduler/berth/clients/cli/internal/files/document"
	"github.com/berth-scheduler/berth/clients/cli/internal/files/short"
)

// These return readers of a cell into one of the row's fields.

func text(field func(*row) *string) func(*row, string) error {
	return func(r *row, cell string) error {
		*field(r) = cell
		return nil
	}
}

func quantity(field func(*row) *string, unit string) func(*row, string) error {
	return func(r *row, cell string) (err error) {
		*field(r), err = r.quantity(cell, unit)
		return err
	}
}

func whole(field func(*row) *string) func(*row, string) error {
	return func(r *row, cell string) (err error) {
		if *field(r), err = r.number(cell, true); err == nil {
			_, err = document.ParseInt(*field(r), 32)
		}
		return err
	}
}

func count(field func(*row) *int32) func(*row, string) error {
	return func(r *row, cell string) error {
		digits, err := r.number(cell, true)
		if err != nil {
			return err
		}
		n, err := document.ParseInt(digits, 32)
		*field(r) = int32(n)
		return err
	}
}

func truth(field func(*row) *bool) func(*row, string) error {
	return func(r *row, cell string) (err error) {
		*field(r), err = document.ParseBool(cell)
		return err
	}
}

func duration(field func(*row) **durationpb.Duration) func(*row, string) error {
	return func(r *row, cell string) error {
		*field(r) = &durationpb.Duration{}
		return short.ParseDuration(cell, *field(r))
	}
}

func words(field func(*row) *[]string) func(*row, string) error {
	return func(r *row, cell string) error {
		entries := field(r)
		for word := range strings.FieldsFuncSeq(cell, endsWord) {
			if *entries = append(*entries, word); len(*entries) > maxListLength {
				return errLongList
			}
		}
		return nil
	}
}

func pairs(field func(*row) *map[string]string) func(*row, string) error {
	return func(r *row, cell string) error {
		for entry := range strings.FieldsFuncSeq(cell, endsWord) {
			key, value, ok := strings.Cut(entry, "=")
			if !ok {
				return fmt.Errorf("%.60q has no value; write key=value", entry)
			}
			if err := put(field(r), key, value); err != nil {
				return err
			}
		}
		return nil
	}
}

const maxListLength = 1024

var errLongList = fmt.Errorf("a cell may list at most %d entries", maxListLength)

func isListSeparator(r rune) bool { return r == '|' || r == ';' || r == ',' }

func endsWord(r rune) bool { return isListSeparator(r) || unicode.IsSpace(r) }

func list[T any](cell string, entries *[]*T, parse func(string, *T) error) error {
	for word := range strings.FieldsFuncSeq(cell, endsWord) {
		entry := new(T)
		if err := parse(word, entry); err != nil {
			return err
		}
		if *entries = append(*entries, entry); len(*entries) > maxListLength {
			return errLongList
		}
	}
	return nil
}

func put(entries *map[string]string, key, value string) error {
	if have, set := (*entries)[key]; set && have != value {
		return fmt.Errorf("%.60q is given twice; keep one of the two", key)
	} else if len(*entries) >= maxListLength {
		return errLongList
	}
	if *entries == nil {
		*entries = map[string]string{}
	}
	(*entries)[key] = value
	return nil
}
