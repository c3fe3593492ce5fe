package display

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// Cell returns the text, or a dash for none, so that every row of a table has as many words.
func Cell(text string) string { return cmp.Or(text, "-") }

// Number writes n with its thousands apart.
func Number[N int | int32 | int64](n N) string { return humanize.Comma(int64(n)) }

// Rate writes a measured rate, with a fraction only where that matters.
func Rate(perSecond float64) string {
	if perSecond < 100 {
		return decimal(perSecond, 2)
	}
	return Number(int64(math.Round(perSecond)))
}

// Count writes "1 pod" or "8,152 pods".
func Count[N int | int32 | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Number(n) + " " + noun
}

// Some lists the first few names, and counts the rest.
func Some(names []string, few int) string {
	if len(names) <= few {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %s more", strings.Join(names[:few], ", "), Number(len(names)-few))
}

// Pairs returns key=value for each entry, in order.
func Pairs[V any](entries map[string]V) []string {
	pairs := make([]string, 0, len(entries))
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		pairs = append(pairs, fmt.Sprintf("%s=%v", key, entries[key]))
	}
	return pairs
}

// Amount rounds an amount of a resource for reading. It takes cores, bytes or pieces, and a float,
// because a sum over a cluster can pass what an int64 holds.
func Amount(resource string, amount float64) string {
	if !countsBytes(resource) {
		return decimal(amount, 3)
	}
	units := []string{"", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"}
	for amount >= 1024 && len(units) > 1 {
		amount, units = amount/1024, units[1:]
	}
	return decimal(amount, 1) + units[0]
}

func countsBytes(resource string) bool { return model.FormatAmount(resource, 1<<10) == "1Ki" }

// decimal writes a number with at most so many decimal places.
func decimal(number float64, places int) string {
	scale := math.Pow10(places)
	return strconv.FormatFloat(math.Round(number*scale)/scale, 'f', -1, 64)
}

// Duration writes a measured time to three or four digits.
func Duration(d time.Duration) string {
	step := time.Nanosecond
	for d/step >= 1000 {
		step *= 10
	}
	return d.Round(step).String()
}

// Age writes how long ago something was, in its largest unit.
func Age(then time.Time) string {
	switch age := max(time.Since(then), 0); {
	case age < 2*time.Minute:
		return fmt.Sprintf("%ds", age/time.Second)
	case age < 2*time.Hour:
		return fmt.Sprintf("%dm", age/time.Minute)
	case age < 48*time.Hour:
		return fmt.Sprintf("%dh", age/time.Hour)
	default:
		return fmt.Sprintf("%dd", age/(24*time.Hour))
	}
}
