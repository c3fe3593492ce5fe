package syntax

import (
	"strings"
	"time"
)

// ParseTime reads RFC 3339, also as databases and date(1) write it. A time without a zone could be any of many.
func ParseTime(text string) (time.Time, bool) {
	for _, zone := range []string{"Z07:00", "Z0700", "Z07"} {
		if t, err := time.Parse("2006-01-02T15:04:05"+zone, strings.Replace(text, " ", "T", 1)); err == nil {
			return t, true
		}
	}
	return time.Time{}, false
}
