package table

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"unicode"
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
	return withoutExponent(strings.Replace(cell, ",", ".", 1)), nil
}

// withoutExponent writes a spreadsheet's 5.00E+02 as 500, since a quantity has an exponent or a unit.
func withoutExponent(number string) string {
	x, err := strconv.ParseFloat(number, 64)
	if err != nil || !strings.ContainsAny(number, "eE") || math.Abs(x) > 1e15 || math.Abs(x) < 1e-9 {
		return number
	}
	return strconv.FormatFloat(x, 'f', -1, 64)
}
