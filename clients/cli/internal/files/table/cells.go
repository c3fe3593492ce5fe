package table

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"github.com/berth-scheduler/berth/clients/cli/internal/files/document"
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

// quantity returns a cell in Kubernetes' notation. The unit is the one that the column's title states.
func (r *row) quantity(cell, unit string) (string, error) {
	digits := strings.TrimRightFunc(cell, unicode.IsLetter)
	suffix := cell[len(digits):]
	switch {
	case digits == "":
		return "", fmt.Errorf("%.40q is not a number; write one, or leave the cell empty", cell)
	case unit != "" && suffix != "":
		return "", fmt.Errorf("%.40q has a unit, but so has the column's title; write the number alone", cell)
	}
	// Thousandths, KiB and MiB are small enough to be counted whole and to need thousands separators.
	number, err := r.number(strings.TrimSpace(digits), unit != "" && unit[0] != 'G' && unit[0] != 'T')
	if strings.HasSuffix(suffix, "iB") { // unlike GB, GiB has one meaning
		suffix = strings.TrimSuffix(suffix, "B")
	}
	return number + suffix + unit, err
}

var (
	oneGroup    = regexp.MustCompile(`^[+-]?[1-9]\d{0,2}[.,]\d{3}$`)
	commaGroups = regexp.MustCompile(`^[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?$`)
	pointGroups = regexp.MustCompile(`^[+-]?[1-9]\d{0,2}(\.\d{3})+(,\d+)?$`)
	spaceGroups = regexp.MustCompile(`^[+-]?[1-9]\d{0,2}(['’\p{Zs}]\d{3})+([.,]\d+)?$`)
)

// number removes thousands separators and writes a decimal comma as a point. 1,024 and 1.024 can be
// either, so they are refused, except that a point is decimal where fractions are usual and the file
// shows no sign of decimal commas.
func (r *row) number(cell string, usuallyWhole bool) (string, error) {
	if strings.Trim(cell, "0123456789") == "" {
		return cell, nil
	}
	switch {
	case oneGroup.MatchString(cell):
		if usuallyWhole || r.decimalComma || strings.Contains(cell, ",") {
			return "", fmt.Errorf("%q could be thousands or a fraction; write %s, or a fraction with a point and other than three decimals",
				cell, strings.NewReplacer(",", "", ".", "").Replace(cell))
		}
	case commaGroups.MatchString(cell):
		cell = strings.ReplaceAll(cell, ",", "")
	case pointGroups.MatchString(cell):
		cell = strings.ReplaceAll(cell, ".", "")
	case spaceGroups.MatchString(cell):
		cell = strings.Join(strings.FieldsFunc(cell, func(r rune) bool { return r == '\'' || r == '’' || unicode.IsSpace(r) }), "")
	}
	return strings.Replace(cell, ",", ".", 1), nil
}
