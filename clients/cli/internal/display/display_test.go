package display

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"
)

const hostile = "a\x1b[2J\tb\nc\x7f\u009b\u202eé"

func TestTextStaysText(t *testing.T) {
	const escaped = `a\x1b[2J\tb\nc\x7f\u009b\u202eé`
	var text bytes.Buffer
	out := NewPrinter(&text)
	out.Linef("%s\xff", hostile)
	out.Table(Table{{hostile, "x"}})
	out.Feed(0).Add(Table{{hostile, "x"}})
	if want := escaped + `\xff` + "\n" + strings.Repeat(escaped+"   x\n", 2); text.String() != want {
		t.Errorf("got %q, want %q", &text, want)
	}
}

func TestJSONKeepsTheValue(t *testing.T) {
	value := slices.Repeat([]string{hostile}, 10_000) // long enough to be written in parts
	for _, write := range []func(Printer, any) error{Printer.JSON, Printer.JSONLine} {
		var text bytes.Buffer
		if err := write(NewPrinter(&text), value); err != nil {
			t.Fatal(err)
		}
		if strings.ContainsFunc(strings.ReplaceAll(text.String(), "\n", ""), active) {
			t.Errorf("%.100q has active characters", &text)
		}
		var back []string
		if err := json.Unmarshal(text.Bytes(), &back); err != nil || !slices.Equal(back, value) {
			t.Errorf("%.100q is read back as another value, or as the error %v", &text, err)
		}
	}
}

func TestYAMLKeepsTheValue(t *testing.T) {
	var text bytes.Buffer
	if err := NewPrinter(&text).YAML(map[string]any{"id": int64(1<<60 + 1), "text": hostile, "turned": "a\u202eb", "word": "no"}); err != nil {
		t.Fatal(err)
	}
	const want = `id: 1152921504606846977
text: "a\e[2J\tb\nc\x7F\x9B\u202eé"
turned: "a\u202eb"
word: "no"
`
	if text.String() != want {
		t.Errorf("got %q, want %q", &text, want)
	}
}

func TestWords(t *testing.T) {
	for _, test := range [][2]string{
		{Count(1, "pod"), "1 pod"},
		{Count(8152, "pod"), "8,152 pods"},
		{Some([]string{"a", "b", "c"}, 2), "a, b and 1 more"},
		{Amount("cpu", 2.5), "2.5"},
		{Amount("memory", 1536<<20), "1.5Gi"},
		{Amount("memory", 1<<72), "4096Ei"},
		{Amount("example.com/dongle", 2048), "2048"},
		{Duration(12345678 * time.Nanosecond), "12.3ms"},
	} {
		if test[0] != test[1] {
			t.Errorf("got %q, want %q", test[0], test[1])
		}
	}
}
