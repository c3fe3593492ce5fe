package store

import (
	"context"
	"errors"
	"iter"
)

var (
	// ErrNotFound means that there is no such cluster, and ErrExists that there is one already.
	ErrNotFound = errors.New("there is no such cluster")
	ErrExists   = errors.New("there is such a cluster already")
	// ErrFenced is returned by a Log whose cluster has since been loaded again, replaced or deleted.
	ErrFenced = errors.New("the cluster has been loaded again, replaced or deleted since")
	// ErrDamaged is wrapped by errors about stored data that is missing or unreadable.
	ErrDamaged = errors.New("damaged")
)

// Store holds the logs of clusters.
type Store interface {
	// Clusters returns the name of every cluster, in order.
	Clusters(ctx context.Context) ([]string, error)
	// Create stores a cluster's first checkpoint under a new log id, whole or not at all. An error from
	// chunks abandons it. If the name is taken it fails with ErrExists, unless it may replace that
	// cluster, whose Logs it then fences.
	Create(ctx context.Context, cluster string, revision int64, chunks iter.Seq2[[]byte, error], replace bool) error
	// Delete removes all of a cluster, and fences its Logs. It fails with ErrNotFound.
	Delete(ctx context.Context, cluster string) error
	// Load fences the cluster's earlier Logs, gives all that is stored of it to the reader, and
	// returns the Log that may add to it. It fails with ErrNotFound.
	Load(cluster string, into Reader) (Log, error)
}

// Reader receives a checkpoint's chunks and then the later records, each in order. The data is
// valid only during the call. An error means that the data is damaged.
type Reader interface {
	ReadChunk(data []byte) error
	ReadRecord(revision int64, data []byte) error
}

// Log is the right to write to one cluster. One Append and one Checkpoint may run at a time. A
// write that failed may have happened all the same, and only a new Load tells.
type Log interface {
	// ID tells this log from every other, those of the same cluster's earlier lives included.
	ID() uint64
	// Confirm returns nil only if this Log was still the cluster's author at some instant during the
	// call. It may run beside a Checkpoint.
	Confirm() error
	// Append stores the records of consecutive revisions, and returns once they are durable. The
	// first must follow the latest one stored.
	Append(first int64, records [][]byte) error
	// Checkpoint stores the whole state as of a revision that is durable and later than the last
	// checkpoint's, and trims the log up to it. An error from chunks abandons it.
	Checkpoint(revision int64, chunks iter.Seq2[[]byte, error]) error
}
