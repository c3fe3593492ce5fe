package backup

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"slices"
	"strings"
	"testing"
)

func write(t testing.TB, chunks ...string) []byte {
	t.Helper()
	var file bytes.Buffer
	err := Write(&file, func(yield func([]byte, error) bool) {
		for _, chunk := range chunks {
			yield([]byte(chunk), nil)
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func read(file []byte) (chunks []string, _ error) {
	for chunk, err := range Read(bytes.NewReader(file)) {
		if err != nil {
			return nil, err
		}
		chunks = append(chunks, string(chunk))
	}
	return chunks, nil
}

func TestEveryCutAndEveryFlippedBitIsFound(t *testing.T) {
	file := write(t, "one", "two")
	if got, err := read(file); !slices.Equal(got, []string{"one", "two"}) {
		t.Fatalf("got %q, %v", got, err)
	}
	for i := range file {
		if _, err := read(file[:i]); i > 0 && !errors.Is(err, ErrCutShort) {
			t.Errorf("the first %d bytes: got %v, want ErrCutShort", i, err)
		}
		for bit := range 8 {
			flipped := slices.Clone(file)
			flipped[i] ^= 1 << bit
			if _, err := read(flipped); err == nil || i > bytes.IndexByte(file, '\n') && !errors.Is(err, ErrDamaged) {
				t.Errorf("bit %d of byte %d: got %v", bit, i, err)
			}
		}
	}
}

func TestUnfitFiles(t *testing.T) {
	const header, frame = "berth backup, format 1\n", 4 + 4 + len("one") + 4
	file := string(write(t, "one", "two"))
	huge := binary.BigEndian.AppendUint32([]byte(header), maxChunkBytes+1)
	for name, c := range map[string]struct {
		file string
		want error
	}{
		"empty":              {"", ErrNotABackup},
		"other text":         {"kind: Pod\n", ErrNotABackup},
		"one long line":      {strings.Repeat("x", 1<<16), ErrNotABackup},
		"a newer format":     {"berth backup, format 2\nanything", ErrNewer},
		"a chunk dropped":    {header + file[len(header)+frame:], ErrDamaged},
		"more after the end": {file + file, ErrDamaged},
		"a huge chunk":       {string(binary.BigEndian.AppendUint32(huge, crc32.Checksum(huge, castagnoli))), ErrTooLarge},
	} {
		if _, err := read([]byte(c.file)); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
	}
}

func TestAFileThatCouldNotBeReadIsNotWritten(t *testing.T) {
	chunk := make([]byte, 1<<20)
	err := Write(io.Discard, func(yield func([]byte, error) bool) {
		for written := 0; written <= MaxBytes && yield(chunk, nil); {
			written += len(chunk)
		}
	})
	if !errors.Is(err, ErrTooLarge) {
		t.Errorf("got %v, want ErrTooLarge", err)
	}
}
