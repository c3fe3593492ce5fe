// Package pinned lets a test hold something to a committed list, to which lines may only be added.
// docs/compatibility.md says what is pinned.
package pinned

import (
	"flag"
	"os"
	"slices"
	"strings"
	"testing"
)

var pin = flag.Bool("pin", false, "add what is new to the pinned lists")

// Check fails for each line of the file that is not among those present. With -pin, it adds the new ones.
func Check(t *testing.T, path string, present []string) {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	present = slices.Compact(slices.Sorted(slices.Values(present)))
	for line := range strings.Lines(string(text)) {
		line = strings.TrimRight(line, "\r\n")
		if _, found := slices.BinarySearch(present, line); !found {
			t.Errorf("%s pins this, which is gone or has changed; keep it, and add the new beside it:\n\t%s", path, line)
		}
	}
	if *pin && !t.Failed() {
		if err := os.WriteFile(path, []byte(strings.Join(present, "\n")+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}
