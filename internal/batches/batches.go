// Package batches splits a write into calls that the server takes. It stands apart from package wire so
// that the Go client compiles none of the scheduler.
package batches

import (
	"iter"

	"google.golang.org/protobuf/proto"

	"github.com/berth-scheduler/berth/internal/codec"
)

// Limits on a call.
const (
	MaxItems        = 5000
	MaxRequestBytes = 16 << 20
)

const (
	// maxBytes leaves room in a request for the fields beside its items.
	maxBytes = MaxRequestBytes - 4<<10
	// framingBytes covers an item's tag and length.
	framingBytes = 32
)

// Of splits items, in order, into runs that each fit one call. An item that is too large for any call
// gets a run of its own.
func Of[M proto.Message](items []M) iter.Seq[[]M] {
	return func(yield func([]M) bool) {
		start, bytes := 0, 0
		for i, item := range items {
			size := codec.Size(item) + framingBytes
			if i > start && (i-start == MaxItems || bytes+size > maxBytes) {
				if !yield(items[start:i:i]) {
					return
				}
				start, bytes = i, 0
			}
			bytes += size
		}
		if start < len(items) {
			yield(items[start:])
		}
	}
}
