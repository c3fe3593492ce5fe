package watch

import (
	"encoding/binary"

	"github.com/berth-scheduler/berth/service/internal/token"
)

// Cursor says that a watcher has seen all that one filter picks from one log, up to a revision.
type Cursor struct {
	Log      uint64
	Revision int64
	Epoch    int64  // in which that revision was made
	Filter   uint64 // its digest
}

const cursorBytes = 4 * 8

// String returns the opaque form that callers get.
func (c Cursor) String() string {
	data := binary.BigEndian.AppendUint64(make([]byte, 0, cursorBytes), c.Log)
	data = binary.BigEndian.AppendUint64(data, uint64(c.Revision))
	data = binary.BigEndian.AppendUint64(data, uint64(c.Epoch))
	return token.Encode(token.Cursor, binary.BigEndian.AppendUint64(data, c.Filter))
}

// ParseCursor reads what String wrote, and reports whether the text was such.
func ParseCursor(text string) (Cursor, bool) {
	data, ok := token.Decode(token.Cursor, text)
	if !ok || len(data) != cursorBytes {
		return Cursor{}, false
	}
	return Cursor{
		Log:      binary.BigEndian.Uint64(data),
		Revision: int64(binary.BigEndian.Uint64(data[8:])),
		Epoch:    int64(binary.BigEndian.Uint64(data[16:])),
		Filter:   binary.BigEndian.Uint64(data[24:]),
	}, true
}
