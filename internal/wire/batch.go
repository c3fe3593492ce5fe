package wire

import (
	"iter"

	"google.golang.org/protobuf/proto"
)

// batchBytes leaves room in a request for the fields beside its items.
const batchBytes = MaxRequestBytes - 4<<10

// Batches splits items, in order, into runs that each fit one call. An item that is too large for
// any call gets a run of its own.
func Batches[M proto.Message](items []M) iter.Seq[[]M] {
	return func(yield func([]M) bool) {
		start, bytes := 0, 0
		for i, item := range items {
			size := proto.Size(item) + framingBytes
			if i > start && (i-start == MaxBatchItems || bytes+size > batchBytes) {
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
