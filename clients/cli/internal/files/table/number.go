package table

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"github.com/berth-scheduler/berth/clients/cli/internal/files/document"
)

// quantity returns a cell in Kubernetes' notation. The unit is the one that the column's title states.
func (r *row) quantity(cell, unit string) (string, error) {
	digits := strings.TrimRightFunc(cell, unicode.IsLetter)
	suffix := cell[len(digits):]
	// Thousandths, KiB and MiB are small enough to be counted whole and to need thousands separators.
	number, err := r.number(strings.TrimSpace(digits), unit != "" && unit[0] != 'G' && unit[0] != 'T')
	switch {
	case err != nil:
		return "", err
	case number == "" || strings.Trim(number, "+-.0123456789eE") != "":
		return "", fmt.Errorf("%.40q is not a number; write one, or leave the cell empty", cell)
	case unit != "" && suffix != "":
		return "", fmt.Errorf("%.40q has a unit, but so has the column's title; write the number alone", cell)
	case strings.HasSuffix(suffix, "iB"): // unlike GB, GiB has one meaning
		suffix = strings.TrimSuffix(suffix, "B")
	}
	return number + suffix + unit, nil
}

var (
	oneGroup    = regexp.MustCompile(`^[+-]?[1-9]\d{0,2}[.,]\d{3}$`)
	commaGroups = regexp.MustCompile(`^[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?$`)
	pointGroups = regexp.MustCompile(`^[+-]?[1-9]\d{0,2}(\.\d{3})+(,\d+)?$`)
	spaceGroups = regexp.MustCompile(`^[+-]?[1-9]\d{0,2}(['’\p{Zs}]\d{3})+([.,]\d+)?$`)
)

// number removes thousands separators and writes a decimal comma as a point.
func (r *row) number(cell string, usuallyWhole bool) (string, error) {
	if strings.Trim(cell, "0123456789") == "" {
		return cell, nil
	}
	switch cell = strings.Replace(cell, "\u2212", "-", 1); { // a typeset minus
	case oneGroup.MatchString(cell):
		return r.oneGroup(cell, usuallyWhole)
	case commaGroups.MatchString(cell):
		cell = strings.ReplaceAll(cell, ",", "")
	case pointGroups.MatchString(cell):
		cell = strings.ReplaceAll(cell, ".", "")
	case spaceGroups.MatchString(cell):
		cell = strings.Join(strings.FieldsFunc(cell, func(r rune) bool { return r == '\'' || r == '’' || unicode.IsSpace(r) }), "")
	}
	// A quantity has an exponent or a unit, and the unit may be in the title.
	return document.WithoutExponent(strings.Replace(cell, ",", ".", 1)), nil
}

// oneGroup reads 1,024 or 1.024, each of which can be thousands or a fraction. It takes the English
// reading only where both the column and the file's separator point to it.
func (r *row) oneGroup(cell string, usuallyWhole bool) (string, error) {
	thousands := strings.NewReplacer(",", "", ".", "").Replace(cell)
	switch hasComma := strings.Contains(cell, ","); {
	case hasComma && usuallyWhole && r.separator == ',':
		return thousands, nil
	case !hasComma && !usuallyWhole && r.separator != ';':
		return cell, nil
	}
	return "", fmt.Errorf("%q could be thousands or a fraction; write %s, or a fraction with a point and other than three decimals", cell, thousands)
}
