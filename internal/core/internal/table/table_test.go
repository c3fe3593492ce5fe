package table

import "testing"

type thing struct{ number int }

func (t *thing) Key() int { return t.number }

func TestKeysThatShareAHashAreKeptApart(t *testing.T) {
	// About 29 of so many share a hash of 32 bits.
	things := make([]thing, 500_000)
	table := New[int, *thing](0)
	for i := range things {
		things[i].number = i
		if table.Add(&things[i]); i == 1000 {
			table.Grow(len(things) / 2)
		}
	}
	if len(table.clashes) == 0 {
		t.Fatal("no hashes clashed, so this shows nothing")
	}
	for i := 0; i < len(things); i += 2 {
		table.Remove(&things[i])
	}
	for i := range things {
		if got, kept := table.Get(i), i%2 == 1; kept && got != &things[i] || !kept && got != nil {
			t.Fatalf("Get(%d) = %v", i, got)
		}
	}
	listed := 0
	for range table.All() {
		listed++
	}
	if want := len(things) / 2; listed != want || table.Len() != want {
		t.Errorf("it lists %d and counts %d, want %d", listed, table.Len(), want)
	}
}
