package document

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
)

// ParseBool reads a truth value in any of the ways that YAML and spreadsheets write one.
func ParseBool(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "true", "yes", "y", "on", "1":
		return true, nil
	case "false", "no", "n", "off", "0":
		return false, nil
	}
	return false, fmt.Errorf("%.40q is not a truth value; write true or false", text)
}

// ParseInt reads a decimal whole number that fits in so many bits. Exports often write 3 as 3.0, and
// Helm writes a million as 1e+06.
func ParseInt(text string, bits int) (int64, error) {
	digits, fraction, _ := strings.Cut(WithoutExponent(text), ".")
	n, err := strconv.ParseInt(digits, 10, bits)
	switch {
	case errors.Is(err, strconv.ErrRange):
		return 0, fmt.Errorf("%.40q is out of range; the limit is %d", text, n)
	case err != nil || strings.Trim(fraction, "0") != "":
		return 0, fmt.Errorf("%.40q is not a whole number; write one such as 3", text)
	}
	return n, nil
}

// ParseFloat reads a finite decimal number.
func ParseFloat(text string) (float64, error) {
	x, err := strconv.ParseFloat(text, 64)
	if err != nil || strings.Trim(text, "+-.0123456789eE") != "" {
		return 0, fmt.Errorf("%.40q is not a number; write one such as 4 or 0.25", text)
	}
	return x, nil
}

// WithoutExponent writes 5.00E+02 as 500. It leaves alone what is too large or small to come out exact.
func WithoutExponent(number string) string {
	if !strings.ContainsAny(number, "eE") {
		return number
	}
	x, err := strconv.ParseFloat(number, 64)
	if err != nil || math.Abs(x) > 1e15 || math.Abs(x) < 1e-9 {
		return number
	}
	return strconv.FormatFloat(x, 'f', -1, 64)
}
