package watch_test

import (
	"testing"

	"github.com/berth-scheduler/berth/service/internal/token"
	"github.com/berth-scheduler/berth/service/internal/watch"
)

func FuzzCursor(f *testing.F) {
	sound := watch.Cursor{Log: 1, Revision: 2, Epoch: 3, Filter: 4}.String()
	payload, _ := token.Decode(token.Cursor, sound)
	for _, text := range []string{"", sound, sound[1:], string(payload), string(payload[1:]), string(payload) + "x"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if cursor, ok := watch.ParseCursor(text); ok {
			if again, ok := watch.ParseCursor(cursor.String()); !ok || again != cursor {
				t.Errorf("%+v comes back as %+v, %v", cursor, again, ok)
			}
		}
		summed := token.Encode(token.Cursor, []byte(text))
		if cursor, ok := watch.ParseCursor(summed); ok != (len(text) == len(payload)) || ok && cursor.String() != summed {
			t.Errorf("%q reads as %+v, %v", summed, cursor, ok)
		}
		if _, ok := watch.ParseCursor(token.Encode(token.PodPage, []byte(text))); ok {
			t.Errorf("a page token of %q passes for a cursor", text)
		}
	})
}
