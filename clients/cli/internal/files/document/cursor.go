package document

import (
	"bytes"
	"hash/maphash"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
)

// trusting leaves repeated keys to the readers, which can say more about them.
var trusting = jsontext.AllowDuplicateNames(true)

// A cursor steps through a value, and the values inside it.
type cursor struct {
	whole   Value
	input   bytes.Buffer // the decoder reads a Buffer in place
	decoder jsontext.Decoder
	recent  [256]string // keys and many values repeat from item to item, and so need only one copy
}

var cursors = sync.Pool{New: func() any { return new(cursor) }}

func newCursor(whole Value) *cursor {
	c := cursors.Get().(*cursor)
	c.whole, c.input = whole, *bytes.NewBuffer(whole.JSON())
	c.decoder.Reset(&c.input, trusting)
	return c
}

// close lets go of the file, which the pool would otherwise keep in memory.
func (c *cursor) close() {
	c.whole, c.input = Value{}, bytes.Buffer{}
	c.decoder.Reset(&c.input)
	cursors.Put(c)
}

// peek returns the kind of the next value.
func (c *cursor) peek() Kind { return kindOf(byte(c.decoder.PeekKind())) }

// enter steps into the list or map that is next.
func (c *cursor) enter() { _, _ = c.decoder.ReadToken() }

// more reports whether the list or map that was last entered goes on, and steps out of it if not.
func (c *cursor) more() bool {
	if kind := c.decoder.PeekKind(); kind != ']' && kind != '}' {
		return true
	}
	_, _ = c.decoder.ReadToken()
	return false
}

// next steps over a value or a key.
func (c *cursor) next() Value {
	text, err := c.decoder.ReadValue()
	if err != nil {
		panic("document: text that was checked does not parse: " + err.Error())
	}
	end := c.whole.start + int(c.decoder.InputOffset())
	return Value{c.whole.file, end - len(text), end}
}

// text is v.Text(), without a new copy of a text that was seen lately.
func (c *cursor) text(v Value) string {
	plain := v.plain()
	slot := &c.recent[maphash.Bytes(seed, plain)%uint64(len(c.recent))]
	if *slot != string(plain) {
		*slot = string(plain)
	}
	return *slot
}
