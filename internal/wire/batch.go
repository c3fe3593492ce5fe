package wire

import (
	"iter"

	"google.golang.org/protobuf/proto"

	"github.com/berth-scheduler/berth/internal/batches"
)

// Limits on a call that the Go client knows too.
const (
	MaxBatchItems   = batches.MaxItems
	MaxRequestBytes = batches.MaxRequestBytes
)

// Batches splits items, in order, into runs that each fit one call.
func Batches[M proto.Message](items []M) iter.Seq[[]M] { return batches.Of(items) }
