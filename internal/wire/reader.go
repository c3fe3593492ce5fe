package wire

import (
	"fmt"
	"strconv"

	"google.golang.org/protobuf/proto"

	"github.com/berth-scheduler/berth/internal/core"
)

// A reader converts one item and keeps the first fault that it meets, so that a message's
// conversion reads as a plain list of its fields. A fault's path is built on the way out, and valid
// input pays nothing for it. After a fault, what the reader returns means nothing.
type reader struct {
	err *core.Error
	// bytes is at least the encoded size of the strings and list entries read so far.
	bytes int
	// spareBytes is how far the item may exceed the limit on its size.
	spareBytes int
}

// framingBytes is more than the tags, lengths and numbers around any one string or list entry.
const framingBytes = 32

// read converts a whole item.
func read[P, M any](item P, convert func(*reader, P) M) (M, *core.Error) {
	var r reader
	converted := convert(&r, item)
	if r.err != nil {
		var none M
		return none, r.err
	}
	return converted, nil
}

func (r *reader) fail(field, format string, args ...any) {
	if r.err == nil {
		r.err = &core.Error{Reason: core.InvalidField, Field: field, Message: fmt.Sprintf(format, args...)}
	}
}

// nested converts the message in a field.
func nested[P, M any](r *reader, field string, message P, convert func(*reader, P) M) (converted M) {
	if r.err != nil {
		return converted
	}
	converted = convert(r, message)
	if r.err != nil {
		r.err.Field = join(field, r.err.Field)
	}
	return converted
}

// list converts the entries of a repeated field.
func list[P, M any](r *reader, field string, entries []P, limit int, convert func(*reader, P) M) []M {
	if !r.hasEntries(field, len(entries), limit) {
		return nil
	}
	converted := make([]M, len(entries))
	for i, entry := range entries {
		converted[i] = convert(r, entry)
		if r.err != nil {
			r.err.Field = join(index(field, i), r.err.Field)
			return nil
		}
	}
	return converted
}

// hasEntries reports whether a list or a map of this length is allowed, and has anything to read.
func (r *reader) hasEntries(field string, length, limit int) bool {
	if length > limit {
		r.fail(field, "has %d entries; give at most %d", length, limit)
	}
	r.bytes += length * framingBytes
	return length > 0 && r.err == nil
}

// distinct refuses an entry with the key of an earlier one. what names that key.
func distinct[M any, K comparable](r *reader, field, what string, entries []M, key func(M) K) {
	if len(entries) < 2 {
		return
	}
	seen := make(map[K]int, len(entries))
	for i, entry := range entries {
		if first, repeated := seen[key(entry)]; repeated {
			r.fail(index(field, i), "has the same %s as %s; change or remove one of them", what, index(field, first))
			return
		}
		seen[key(entry)] = i
	}
}

// checkSize refuses an item, once it has been read, that is too large as a whole. Measuring costs as
// much as reading, so it is spared for the items that are plainly small.
func (r *reader) checkSize(what string, item proto.Message, limit int) {
	if r.err != nil || r.bytes < limit/2 {
		return
	}
	if size := proto.Size(item); size > limit+r.spareBytes {
		r.fail("", "the %s takes %d bytes; shorten its longest lists and texts to fit in %d", what, size, limit)
	}
}

func join(parent, child string) string {
	if child == "" {
		return parent
	}
	return parent + "." + child
}

func index(field string, i int) string { return field + "[" + strconv.Itoa(i) + "]" }

// each converts a list of the model's for the API.
func each[M, P any](entries []M, convert func(M) P) []P {
	if len(entries) == 0 {
		return nil
	}
	converted := make([]P, len(entries))
	for i := range entries {
		converted[i] = convert(entries[i])
	}
	return converted
}
