package token_test

import (
	"bytes"
	"testing"

	"github.com/berth-scheduler/berth/service/internal/token"
)

// Checksums keep mutated text from getting far, so each input is tried as a payload too.
func FuzzToken(f *testing.F) {
	sound := token.Encode(token.PodPage, []byte("default\x00web"))
	for _, text := range []string{"", "web", sound, sound[1:], sound + "=", sound + "\n"} {
		f.Add(byte(token.PodPage), text, uint(3))
	}
	f.Fuzz(func(t *testing.T, kindByte byte, text string, at uint) {
		kind := token.Kind(kindByte)
		if payload, ok := token.Decode(kind, text); ok {
			if again, _ := token.Decode(kind, token.Encode(kind, payload)); !bytes.Equal(again, payload) {
				t.Errorf("%q holds %q, which comes back as %q", text, payload, again)
			}
		}

		const longestPosition = 1500
		payload := []byte(text[:min(len(text), longestPosition)])
		written := token.Encode(kind, payload)
		if got, ok := token.Decode(kind, written); !ok || !bytes.Equal(got, payload) {
			t.Fatalf("%q comes back as %q, %v", payload, got, ok)
		}
		if _, ok := token.Decode(kind+1, written); ok {
			t.Errorf("%q passes for another kind", written)
		}
		mistyped := []byte(written)
		mistyped[at%uint(len(mistyped))]++
		if got, ok := token.Decode(kind, string(mistyped)); ok && !bytes.Equal(got, payload) {
			t.Errorf("%q, mistyped as %q, gives %q", written, mistyped, got)
		}
	})
}
