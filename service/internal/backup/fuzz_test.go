package backup

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"testing"
)

// Sums keep a mutated file from getting far, so each input is also written as chunks, and then harmed.
func FuzzBackup(f *testing.F) {
	f.Add(write(f, "one", "two"), uint(30), byte(1))
	f.Add(write(f), uint(21), byte(3))
	f.Add([]byte("berth backup, format 2\n"), uint(0), byte(0))
	known := []error{ErrNotABackup, ErrNewer, ErrCutShort, ErrDamaged, ErrTooLarge}
	f.Fuzz(func(t *testing.T, data []byte, at uint, flips byte) {
		chunks, err := read(data)
		if err != nil && !slices.Contains(known, err) {
			t.Errorf("the error %q says nothing of what to do", err)
		}
		if err == nil && !bytes.Equal(write(t, chunks...), data) {
			t.Errorf("%q is accepted, but is not what Write makes of %q", data, chunks)
		}

		chunks = strings.Fields(string(data))
		file := write(t, chunks...)
		if got, err := read(file); err != nil || !slices.Equal(got, chunks) {
			t.Fatalf("%q comes back as %q, %v", chunks, got, err)
		}
		at %= uint(len(file))
		if _, err := read(file[:at]); at > 0 && !errors.Is(err, ErrCutShort) {
			t.Errorf("the first %d bytes: got %v, want ErrCutShort", at, err)
		}
		file[at] ^= flips
		if _, err := read(file); err == nil && flips != 0 {
			t.Errorf("a change to byte %d goes unnoticed", at)
		}
	})
}
